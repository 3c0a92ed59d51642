//! Embeds the contracts, the fixtures and the ledger, so that the command needs no checkout.

use include_dir::include_dir;
use pi_conformance_runner::Suite;

pub static SUITE: Suite = Suite {
    fixtures: include_dir!("$CARGO_MANIFEST_DIR/fixtures"),
    snapshots: include_dir!("$CARGO_MANIFEST_DIR/snapshots"),
    sources: &pi_conformance_contracts::SOURCES,
    admission_scenario: pi_conformance_contracts::start_admission_scenario,
};
