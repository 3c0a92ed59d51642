//! The table of contracts by releases that `report` writes. This is also its JSON.

use pi_conformance_harness::install::Version;
use pi_conformance_harness::{Contract, Outcome, Snapshot};
use pi_conformance_ledger::{ChangeKind, Ledger};
use serde::Serialize;

use crate::catalogue::ContractSelection;
use crate::output::format_unified_diff;
use crate::sources::{SourceLink, list_source_links};

#[derive(Serialize)]
pub struct Matrix<'a> {
    pub releases: Vec<MatrixColumn<'a>>,
    pub contracts: Vec<MatrixRow<'a>>,
    #[serde(rename = "findings")]
    open_bugs: Vec<OpenBug<'a>>,
}

/// An undisputed rule that does not hold on the newest release.
#[derive(Serialize)]
struct OpenBug<'a> {
    id: &'a str,
    #[serde(rename = "reproduce")]
    reproduction_command: String,
}

#[derive(Serialize)]
pub struct MatrixColumn<'a> {
    version: &'a Version,
    inexact: &'a [String],
}

#[derive(Serialize)]
pub struct MatrixRow<'a> {
    id: &'a str,
    area: &'a str,
    rule: &'a str,
    sources: Vec<SourceLink>,
    file: &'a str,
    disputed: bool,
    /// One for each release.
    cells: Vec<MatrixCell>,
    snapshots: Vec<MatrixSnapshot<'a>>,
}

#[derive(Serialize)]
struct MatrixCell {
    status: CellStatus,
    /// An index into the row's snapshots. None for a missing cell.
    snapshot: Option<usize>,
}

#[derive(Serialize)]
struct MatrixSnapshot<'a> {
    since: &'a Version,
    outcome: Outcome,
    text: String,
    /// Against the previous snapshot.
    diff: Option<String>,
}

/// An outcome, classified by the outcomes of the older releases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum CellStatus {
    Holds,
    /// It holds, and did not on the previous release.
    Fixed,
    /// It held on an older release, and does not hold or is absent now.
    Regression,
    DoesNotHold,
    NotYetThere,
    /// Absent, after it was present and never held.
    Removed,
    Disputed,
    NotRun,
}

impl CellStatus {
    fn classify(outcome: Outcome, older_outcomes: &[Outcome], is_disputed: bool) -> Self {
        let classify_change = |older: &Outcome| ChangeKind::classify(*older, outcome, is_disputed);
        match outcome {
            Outcome::Absent if older_outcomes.iter().all(|older| *older == Outcome::Absent) => Self::NotYetThere,
            _ if older_outcomes.last().map(classify_change) == Some(ChangeKind::Fixed) => Self::Fixed,
            _ if older_outcomes.iter().any(|older| classify_change(older) == ChangeKind::Regressed) => Self::Regression,
            Outcome::Holds => Self::Holds,
            Outcome::Absent => Self::Removed,
            _ if is_disputed => Self::Disputed,
            _ => Self::DoesNotHold,
        }
    }
}

impl<'a> Matrix<'a> {
    pub fn new(contracts: &'a ContractSelection, ledger: &'a Ledger) -> Self {
        let releases = ledger.releases().iter();
        Self {
            releases: releases.map(|(version, release)| MatrixColumn { version, inexact: &release.inexact }).collect(),
            contracts: contracts.iter().map(|(id, contract)| MatrixRow::new(id, contract, ledger)).collect(),
            open_bugs: contracts.iter().filter_map(|(id, contract)| find_open_bug(id, contract, ledger)).collect(),
        }
    }
}

fn find_open_bug<'a>(id: &'a str, contract: &Contract, ledger: &Ledger) -> Option<OpenBug<'a>> {
    let newest = ledger.newest()?;
    let is_open = ledger.get_snapshot(id, newest)?.outcome == Outcome::DoesNotHold && !contract.is_disputed();
    is_open
        .then(|| OpenBug { id, reproduction_command: format!("pi-conformance run --pi {newest} --expect holds {id}") })
}

impl<'a> MatrixRow<'a> {
    fn new(id: &'a str, contract: &'a Contract, ledger: &'a Ledger) -> Self {
        let mut cells = Vec::new();
        let mut snapshots = Vec::new();
        let mut older_outcomes = Vec::new();
        let mut previous_snapshot: Option<&Snapshot> = None;
        for release in ledger.releases().keys() {
            let Some(snapshot) = ledger.get_snapshot(id, release) else {
                cells.push(MatrixCell { status: CellStatus::NotRun, snapshot: None });
                continue;
            };
            if previous_snapshot != Some(snapshot) {
                let title = release.to_string();
                let diff =
                    previous_snapshot.map(|previous| format_unified_diff(("before", previous), (&title, snapshot)));
                snapshots.push(MatrixSnapshot {
                    since: release,
                    outcome: snapshot.outcome,
                    text: snapshot.to_string(),
                    diff,
                });
            }
            let status = CellStatus::classify(snapshot.outcome, &older_outcomes, contract.is_disputed());
            cells.push(MatrixCell { status, snapshot: Some(snapshots.len() - 1) });
            older_outcomes.push(snapshot.outcome);
            previous_snapshot = Some(snapshot);
        }
        Self {
            id,
            area: id.split("::").next().unwrap_or(id),
            rule: contract.rule,
            sources: list_source_links(contract, ledger),
            file: contract.file,
            disputed: contract.is_disputed(),
            cells,
            snapshots,
        }
    }
}

#[cfg(test)]
mod tests {
    use pi_conformance_ledger::test_support::build_ledger;

    use super::CellStatus::*;
    use super::*;

    #[rstest::rstest]
    #[case::regressed_and_fixed("", "ahffhh", &[NotYetThere, Holds, Regression, Regression, Fixed, Holds])]
    #[case::never_held("", "afa", &[NotYetThere, DoesNotHold, Removed])]
    #[case::removed("", "ha", &[Holds, Regression])]
    #[case::disputed("declined", "fhf", &[Disputed, Holds, Disputed])]
    #[case::missing_cell("", "h-h", &[Holds, NotRun, Holds])]
    fn status_depends_on_older_releases(
        #[case] disputed: &'static str,
        #[case] codes: &str,
        #[case] expected: &[CellStatus],
    ) {
        let ledger = build_ledger(&[codes]);
        let contract = Contract { disputed, ..Contract::BLANK };
        let row = MatrixRow::new("a::c0", &contract, &ledger);
        assert_eq!(row.cells.iter().map(|cell| cell.status).collect::<Vec<_>>(), expected);
    }
}
