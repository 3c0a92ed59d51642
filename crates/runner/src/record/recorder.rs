//! Runs the cells of a plan, and confirms and writes each row as soon as its last cell has run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use pi_conformance_harness::install::{Cache, Version};
use pi_conformance_harness::{Snapshot, TestTarget};
use pi_conformance_ledger::{
    Cell, Confirmation, Ledger, LedgerDirectory, LedgerRow, MissingReason, confirm_result, list_releases_to_confirm,
};

use crate::catalogue::ContractSelection;
use crate::execution::{MissingSnapshot, extract_snapshot};
use crate::exit::Verdict;
use crate::fingerprint::Fingerprinter;
use crate::output::{indent_lines, print_notice};
use crate::pool::ThreadPool;
use crate::record::journal::RecordJournal;
use crate::record::plan::RecordPlan;
use crate::record::summary::RecordSummary;
use crate::timeout_streak::TimeoutStreaks;

pub struct ReleaseTarget {
    pub test_target: TestTarget,
    pub timeout_streaks: TimeoutStreaks,
}

pub struct Recorder<'a> {
    pub contracts: &'a ContractSelection,
    pub targets: BTreeMap<Version, ReleaseTarget>,
    /// The ledger as it was before any cell was run.
    pub ledger: &'a Ledger,
    pub added_release: Option<&'a Version>,
    pub variant: Option<&'static str>,
    pub directory: &'a LedgerDirectory,
    pub fingerprinter: &'a Fingerprinter,
    pub journal: &'a RecordJournal,
    pub cache: &'a Cache,
}

/// The runs of one contract so far.
#[derive(Default)]
struct RowRuns {
    snapshots: BTreeMap<Version, Snapshot>,
    failures: BTreeMap<Version, (MissingReason, String)>,
    loaded_fixtures: BTreeSet<String>,
}

impl Recorder<'_> {
    pub fn record_plan(&self, plan: &RecordPlan, pool: &ThreadPool) -> Result<RecordSummary> {
        // In row order, so that an interruption loses only the rows that are in progress.
        let cells: Vec<(&String, &Version)> =
            plan.iter().flat_map(|(id, releases)| releases.iter().map(move |release| (id, release))).collect();
        let unfinished_rows: Mutex<BTreeMap<&String, RowRuns>> = Mutex::default();
        let summary: Mutex<RecordSummary> = Mutex::default();
        let has_failed = AtomicBool::new(false);

        let record_cell = |id, release| -> Result<()> {
            let cell_runs = self.run_cell(String::as_str(id), release)?;
            let mut rows = unfinished_rows.lock().unwrap_or_else(PoisonError::into_inner);
            let mut runs = rows.remove(id).unwrap_or_default();
            runs.merge(cell_runs);
            if runs.snapshots.len() + runs.failures.len() < plan[id].len() {
                rows.insert(id, runs);
                return Ok(());
            }
            drop(rows);
            self.finish_row(id, runs, &summary)
        };
        let results = pool.map("recording", &cells, |&(id, release)| {
            if has_failed.load(Ordering::Relaxed) {
                return Ok(());
            }
            record_cell(id, release).inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
        });
        results
            .into_iter()
            .collect::<Result<()>>()
            .context("the finished rows are kept, and the same command resumes")?;
        Ok(summary.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// An inconclusive run is repeated once: the cell is missing only if the contract stays inconclusive.
    fn run_cell(&self, id: &str, release: &Version) -> Result<RowRuns> {
        let mut runs = RowRuns::default();
        let mut result = self.run_contract(id, release, &mut runs.loaded_fixtures)?;
        if result.is_err() {
            result = self.run_contract(id, release, &mut runs.loaded_fixtures)?;
        }
        match result {
            Ok(snapshot) => runs.snapshots.extend([(release.clone(), snapshot)]),
            Err(missing) => runs.add_failure(release, MissingReason::Inconclusive, &missing),
        }
        Ok(runs)
    }

    /// The outer error stops the recording.
    fn run_contract(
        &self,
        id: &str,
        release: &Version,
        loaded_fixtures: &mut BTreeSet<String>,
    ) -> Result<Result<Snapshot, MissingSnapshot>> {
        let ReleaseTarget { test_target, timeout_streaks } = &self.targets[release];
        let mut expected_snapshots = Vec::new();
        if let Some(row) = self.ledger.rows().get(id) {
            expected_snapshots.extend(row.get_snapshot(release, self.variant));
            expected_snapshots.extend(row.find_nearest_snapshots(release));
        }
        let result = timeout_streaks.run_contract(self.contracts[id], test_target, &expected_snapshots);
        let result = result.with_context(|| test_target.target.to_string())?;
        if result.snapshot.is_some() {
            loaded_fixtures.extend(result.loaded_fixtures.iter().cloned());
        }
        Ok(extract_snapshot(id, result, self.cache))
    }

    fn finish_row(&self, id: &str, mut runs: RowRuns, summary: &Mutex<RecordSummary>) -> Result<()> {
        let current_row = self.ledger.rows().get(id).filter(|row| !self.fingerprinter.is_stale(id, row));
        self.confirm_snapshots(id, current_row, &mut runs)?;
        let mut written_row = None;
        if current_row.is_some() || !runs.snapshots.is_empty() {
            written_row = Some(self.directory.update_row(id, |row| self.apply_runs(id, &runs, row))?);
        }
        if let Some(row) = written_row.as_ref().filter(|_| runs.failures.is_empty()) {
            self.journal.add_row(id, row)?;
        }

        let mut summary = summary.lock().unwrap_or_else(PoisonError::into_inner);
        summary.verdicts.extend(runs.snapshots.values().map(|_| Verdict::AsExpected));
        summary.verdicts.extend(runs.failures.keys().map(|release| self.judge_failure(current_row, release)));
        let changed_row = written_row.filter(|row| has_other_snapshots(self.ledger.rows().get(id), row));
        if let Some(row) = &changed_row {
            summary.changed.insert(id.into(), self.describe_change(row));
        }
        if !runs.failures.is_empty() {
            let messages: Vec<String> = runs.failures.into_values().map(|(_, message)| message).collect();
            let message = messages.join("\n");
            print_notice(&format!("\nnot recorded: {id}\n{}", indent_lines(&message, 2)));
            summary.not_recorded.insert(id.into(), message);
        } else if changed_row.is_none() {
            summary.unchanged_count += 1;
        }
        Ok(())
    }

    fn confirm_snapshots(&self, id: &str, current_row: Option<&LedgerRow>, runs: &mut RowRuns) -> Result<()> {
        let mut stored = current_row.cloned().unwrap_or_default();
        if self.variant.is_some() {
            // A variant has no neighbours.
            let get_cell =
                |release: &Version| Some((release.clone(), stored.get_snapshot(release, self.variant)?.clone().into()));
            stored.cells = runs.snapshots.keys().filter_map(get_cell).collect();
        }
        let mut updated = stored.clone();
        updated.cells.extend(runs.snapshots.iter().map(|(release, it)| (release.clone(), it.clone().into())));

        for release in list_releases_to_confirm(&stored, &updated) {
            let first = runs.snapshots[&release].clone();
            let second = self.run_contract(id, &release, &mut runs.loaded_fixtures)?;
            match confirm_result(&first, || second) {
                Confirmation::Confirmed => {}
                Confirmation::Contradicted(second) => {
                    runs.add_failure(
                        &release,
                        MissingReason::Flaky,
                        &MissingSnapshot::from_differing_runs(&first, &second),
                    );
                    // The other snapshots of a flaky contract are no evidence either.
                    runs.snapshots.clear();
                    break;
                }
                Confirmation::Failed(missing) => runs.add_failure(&release, MissingReason::Inconclusive, &missing),
            }
        }
        Ok(())
    }

    fn apply_runs(&self, id: &str, runs: &RowRuns, row: &mut LedgerRow) {
        if !runs.snapshots.is_empty() {
            if self.fingerprinter.is_stale(id, row) {
                *row = LedgerRow::default();
            }
            let replaces_all = row.snapshots().all(|(release, _)| runs.snapshots.contains_key(release));
            if replaces_all && self.variant.is_none() && row.variants.is_empty() {
                row.fixtures.clear();
            }
            row.fixtures.extend(runs.loaded_fixtures.iter().cloned());
            row.fingerprint = self.fingerprinter.compute_fingerprint(id, &row.fixtures).ok();
        }
        for (release, snapshot) in runs.snapshots.clone() {
            match self.variant {
                Some(variant) => row.variants.extend([((release, variant.to_owned()), snapshot)]),
                None => row.cells.extend([(release, snapshot.into())]),
            }
        }
        for (release, (reason, _)) in &runs.failures {
            if row.get_snapshot(release, None).is_none() {
                row.cells.insert(release.clone(), Cell::Missing(*reason));
            }
        }
    }

    fn judge_failure(&self, current_row: Option<&LedgerRow>, release: &Version) -> Verdict {
        match current_row.and_then(|row| row.cells.get(release)) {
            // One contract does not block a new release. Its cell says that it is missing.
            _ if self.added_release == Some(release) => Verdict::Skipped,
            Some(Cell::Missing(MissingReason::Inconclusive | MissingReason::Flaky)) => Verdict::AsExpected,
            _ => Verdict::Inconclusive,
        }
    }

    fn describe_change(&self, row: &LedgerRow) -> String {
        let (Some(variant), Some(release)) = (self.variant, self.targets.keys().next()) else {
            return row.describe_history();
        };
        let differs = row.get_snapshot(release, self.variant) != row.get_snapshot(release, None);
        format!("the {variant} {} the package of {release}", if differs { "differs from" } else { "is like" })
    }
}

impl RowRuns {
    fn merge(&mut self, other: Self) {
        self.snapshots.extend(other.snapshots);
        self.failures.extend(other.failures);
        self.loaded_fixtures.extend(other.loaded_fixtures);
    }

    fn add_failure(&mut self, release: &Version, reason: MissingReason, missing: &MissingSnapshot) {
        self.snapshots.remove(release);
        let message = format!("{} on {release}: {}", missing.outcome, missing.reason);
        self.failures.insert(release.clone(), (reason, message));
    }
}

/// A new release that behaves like the previous one is not a change.
fn has_other_snapshots(old_row: Option<&LedgerRow>, new_row: &LedgerRow) -> bool {
    fn list_changes(row: &LedgerRow) -> Vec<(&Version, &Snapshot)> {
        let mut changes: Vec<_> = row.snapshots().collect();
        changes.dedup_by_key(|(_, snapshot)| *snapshot);
        changes
    }
    old_row.is_none_or(|old_row| old_row.variants != new_row.variants || list_changes(old_row) != list_changes(new_row))
}
