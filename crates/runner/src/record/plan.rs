//! Decides which cells `record` runs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use pi_conformance_harness::install::{Range, TargetSpec, Version};
use pi_conformance_ledger::{Cell, Ledger, LedgerRow};

use crate::catalogue::ContractSelection;
use crate::exit::UsageError;

pub struct RecordRequest {
    pub contracts: ContractSelection,
    pub mode: RecordMode,
    /// Only recorded releases in one of these ranges are run. All are run if it is empty.
    pub release_ranges: Vec<Range>,
    pub wait_timeout: Duration,
}

#[derive(Debug)]
pub enum RecordMode {
    AllCells,
    /// Cells that are missing or outdated, and rows that are absent or stale.
    MissingCells,
    AddRelease(TargetSpec),
    /// The standalone variant of this recorded release.
    Standalone(Version),
}

/// The releases to run, by contract id.
pub type RecordPlan = BTreeMap<String, BTreeSet<Version>>;

pub fn select_releases(ranges: &[Range], ledger: &Ledger) -> Result<BTreeSet<Version>, UsageError> {
    let releases = ledger.releases().keys();
    if let Some(range) = ranges.iter().find(|range| !releases.clone().any(|release| range.satisfies(release))) {
        return Err(UsageError(format!("no recorded release is in `{range}`; `record --add VERSION` adds one")));
    }
    let is_selected = |release: &&Version| ranges.is_empty() || ranges.iter().any(|range| range.satisfies(release));
    Ok(releases.filter(is_selected).cloned().collect())
}

/// The releases to run for one contract, apart from one that is being added.
/// `current_row` is None if the contract has no row or a stale one.
pub fn plan_row(mode: &RecordMode, current_row: Option<&LedgerRow>, selected: &BTreeSet<Version>) -> BTreeSet<Version> {
    match (mode, current_row) {
        (RecordMode::Standalone(release), _) => [release.clone()].into(),
        (RecordMode::AllCells, _) | (_, None) => selected.clone(),
        (RecordMode::AddRelease(_), Some(_)) => BTreeSet::new(),
        (RecordMode::MissingCells, Some(row)) => list_releases_to_repair(row, selected),
    }
}

fn list_releases_to_repair(row: &LedgerRow, selected: &BTreeSet<Version>) -> BTreeSet<Version> {
    let needs_run = |cell: &Cell| cell.snapshot().is_none() || cell.is_outdated();
    let mut releases: BTreeSet<Version> =
        selected.iter().filter(|release| row.cells.get(*release).is_none_or(needs_run)).cloned().collect();
    // A row of format 1 gets its fingerprint from a conclusive run, which a missing cell may never give.
    let has_snapshot = |release: &&Version| row.get_snapshot(release, None).is_some();
    if row.fingerprint.is_none() && !releases.iter().any(|release| has_snapshot(&release)) {
        releases.extend(selected.iter().rfind(has_snapshot).cloned());
    }
    releases
}

#[cfg(test)]
mod tests {
    use pi_conformance_ledger::test_support::{build_row, build_version};

    use super::*;

    #[rstest::rstest]
    #[case::complete("hfa", true, &[])]
    #[case::missing_and_outdated("o-h", true, &[2, 4])]
    #[case::migrated_and_outdated("ohh", false, &[2])]
    #[case::migrated("hh-", false, &[4, 6])]
    fn missing_mode_runs_only_what_needs_repair(
        #[case] codes: &str,
        #[case] has_fingerprint: bool,
        #[case] expected_minors: &[usize],
    ) {
        let row = LedgerRow { fingerprint: has_fingerprint.then(String::new), ..build_row(codes) };
        let releases = plan_row(&RecordMode::MissingCells, Some(&row), &[2, 4, 6].map(build_version).into());
        assert_eq!(releases, expected_minors.iter().copied().map(build_version).collect());
    }
}
