//! What one contract did on each recorded release.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use semver::Version;

use crate::snapshot::{Finding, Snapshot};

/// The variant for the standalone executable of a release.
pub const STANDALONE_VARIANT: &str = "standalone";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingReason {
    NotRecorded,
    /// Two runs were inconclusive.
    Inconclusive,
    /// Two runs gave different snapshots.
    Flaky,
    /// The contract was edited after the row was recorded.
    Stale,
}

impl MissingReason {
    pub(crate) const ALL: [Self; 4] = [Self::NotRecorded, Self::Inconclusive, Self::Flaky, Self::Stale];
}

impl fmt::Display for MissingReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::NotRecorded => "not recorded",
            Self::Inconclusive => "inconclusive",
            Self::Flaky => "flaky",
            Self::Stale => "stale",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Consecutive releases usually share one snapshot.
    Recorded(Arc<Snapshot>),
    Missing(MissingReason),
}

impl Cell {
    pub fn snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::Recorded(snapshot) => Some(snapshot),
            Self::Missing(_) => None,
        }
    }

    /// Whether it has a failed check of format 1, which no run produces any more.
    pub fn is_outdated(&self) -> bool {
        let lacks_values = |finding: &Finding| matches!(finding, Finding::FailedCheckWithoutValues { .. });
        self.snapshot().is_some_and(|snapshot| snapshot.findings.iter().any(lacks_values))
    }
}

impl From<Snapshot> for Cell {
    fn from(snapshot: Snapshot) -> Self {
        Self::Recorded(Arc::new(snapshot))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LedgerRow {
    /// The hash of the contract's code and of `fixtures`. None for a row that was migrated from format 1.
    pub fingerprint: Option<String>,
    /// The paths below `fixtures/` that the recorded runs loaded.
    pub fixtures: BTreeSet<String>,
    /// In a ledger, one for every release.
    pub cells: BTreeMap<Version, Cell>,
    /// By release and variant name: the snapshots that differ from the cell of that release.
    pub variants: BTreeMap<(Version, String), Snapshot>,
}

impl LedgerRow {
    pub fn get_snapshot(&self, release: &Version, variant: Option<&str>) -> Option<&Snapshot> {
        let variant_snapshot = variant.and_then(|name| self.variants.get(&(release.clone(), name.to_owned())));
        variant_snapshot.or_else(|| self.cells.get(release)?.snapshot())
    }

    /// The cells that are not missing, oldest first.
    pub fn snapshots(&self) -> impl DoubleEndedIterator<Item = (&Version, &Snapshot)> {
        self.cells.iter().filter_map(|(release, cell)| Some((release, cell.snapshot()?)))
    }

    /// The snapshot of `version`, or else of the nearest recorded release on each side of it.
    pub fn find_nearest_snapshots(&self, version: &Version) -> Vec<&Snapshot> {
        let older = self.snapshots().rfind(|(release, _)| *release <= version);
        let newer = self.snapshots().find(|(release, _)| *release >= version);
        let mut snapshots: Vec<&Snapshot> = older.into_iter().chain(newer).map(|(_, snapshot)| snapshot).collect();
        snapshots.dedup();
        snapshots
    }

    /// Groups consecutive releases with equal cells, as `(first release, last release, cell)`.
    pub fn list_ranges(&self) -> Vec<(&Version, &Version, &Cell)> {
        let mut ranges: Vec<(&Version, &Version, &Cell)> = Vec::new();
        for (release, cell) in &self.cells {
            match ranges.last_mut() {
                Some((_, last_release, previous_cell)) if *previous_cell == cell => *last_release = release,
                _ => ranges.push((release, release, cell)),
            }
        }
        ranges
    }

    /// For example "does not hold on 0.84.0 to 1.0.3; holds on 1.3.0".
    pub fn describe_history(&self) -> String {
        let describe_range = |(first, last, cell): (&Version, &Version, &Cell)| {
            let state = match cell {
                Cell::Recorded(snapshot) => snapshot.outcome.to_string(),
                Cell::Missing(reason) => format!("missing ({reason})"),
            };
            if first == last { format!("{state} on {first}") } else { format!("{state} on {first} to {last}") }
        };
        self.list_ranges().into_iter().map(describe_range).collect::<Vec<_>>().join("; ")
    }

    /// Withdraws every snapshot, because it describes an earlier version of the contract.
    pub fn mark_stale(&mut self) {
        self.variants.clear();
        for cell in self.cells.values_mut() {
            *cell = Cell::Missing(MissingReason::Stale);
        }
    }
}
