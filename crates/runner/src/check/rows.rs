//! Checks that the ledger describes the contracts as they are now.

use pi_conformance_harness::{Contract, Outcome};
use pi_conformance_ledger::{Cell, Ledger, LedgerRow, MissingReason};

use crate::catalogue::{Catalogue, ContractSelection};
use crate::fingerprint::Fingerprinter;

const REPAIR_ADVICE: &str = "run `cargo run -- record --missing`";

/// `stored_ledger` must be as stored, with its stale rows. Missing cells are allowed.
pub fn list_row_problems(
    contracts: &ContractSelection,
    stored_ledger: &Ledger,
    fingerprinter: &Fingerprinter,
) -> Vec<String> {
    let mut messages = Vec::new();
    for (id, contract) in contracts {
        let (problem, advice) = match stored_ledger.rows().get(id) {
            None => ("is not recorded", REPAIR_ADVICE),
            Some(row) if row.fingerprint.is_none() => ("has a row without a fingerprint", REPAIR_ADVICE),
            Some(row) if fingerprinter.is_stale(id, row) => {
                ("has a stale row, because its code or a fixture changed", REPAIR_ADVICE)
            }
            Some(row) if row.cells.values().any(Cell::is_outdated) => {
                ("has a failed check without values", REPAIR_ADVICE)
            }
            Some(row) if is_unsubstantiated(contract, row) => {
                ("holds on no release", "fix it, or cite what Pi violates in `contradicts`")
            }
            Some(_) => continue,
        };
        messages.push(format!("{id} {problem}: {advice}"));
    }
    messages
}

pub fn list_orphan_rows(catalogue: &Catalogue, ledger: &Ledger) -> Vec<String> {
    let orphan_ids = ledger.rows().keys().filter(|id| !catalogue.contracts().contains_key(*id));
    orphan_ids.map(|id| format!("{id} has a row but no contract: {REPAIR_ADVICE}")).collect()
}

/// A rule that never held may be the contract's mistake. That is not known until every release has been tried.
fn is_unsubstantiated(contract: &Contract, row: &LedgerRow) -> bool {
    let is_complete = !row.cells.values().any(|cell| *cell == Cell::Missing(MissingReason::NotRecorded));
    let has_held = row.snapshots().any(|(_, snapshot)| snapshot.outcome == Outcome::Holds);
    is_complete && !has_held && !contract.is_disputed() && contract.contradicts.is_empty()
}
