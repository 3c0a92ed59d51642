//! Small ledgers for unit tests.

use semver::Version;

use crate::ledger::{Ledger, Release};
use crate::row::LedgerRow;
use crate::snapshot::Snapshot;

/// `1.<minor>.0`
pub fn build_version(minor: usize) -> Version {
    format!("1.{minor}.0").parse().unwrap()
}

/// `h` holds, `f` has a failed check, `o` has an outdated failed check, and `a` is absent.
pub fn build_snapshot(code: char) -> Snapshot {
    let text = match code {
        'h' => "holds\n\npi\n  agent_start\n",
        'f' => "does not hold\n  x: expected 1, got 2\n",
        'o' => "does not hold\n  failed: x\n",
        'a' => "absent\n  lacks: y\n",
        _ => panic!("`{code}` is not a snapshot code"),
    };
    text.parse().unwrap()
}

/// One code of [`build_snapshot`] for each of the releases 1.2.0, 1.4.0 and so on, or `-` for no cell.
pub fn build_row(codes: &str) -> LedgerRow {
    let codes = codes.char_indices().filter(|(_, code)| *code != '-');
    let cells = codes.map(|(index, code)| (build_version(2 * index + 2), build_snapshot(code).into())).collect();
    LedgerRow { cells, ..LedgerRow::default() }
}

/// The contracts are `a::c0`, `a::c1` and so on, each with a row of [`build_row`].
pub fn build_ledger(rows: &[&str]) -> Ledger {
    let mut ledger = Ledger::default();
    for index in 0..rows[0].len() {
        ledger.add_release(build_version(2 * index + 2), Release::default());
    }
    for (index, codes) in rows.iter().enumerate() {
        ledger.set_row(&format!("a::c{index}"), build_row(codes));
    }
    ledger
}
