//! The table of contracts by recorded releases.

use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::row::{Cell, LedgerRow, MissingReason};
use crate::snapshot::Snapshot;

/// Identifies the install on which a release was recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// The npm package, for a release that was published under another name than Pi's current one.
    pub package: Option<String>,
    pub integrity: Option<String>,
    /// How the install differed from the published release.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inexact: Vec<String>,
}

/// Every row has exactly one cell for each release.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    releases: BTreeMap<Version, Release>,
    rows: BTreeMap<String, LedgerRow>,
}

impl Ledger {
    pub fn releases(&self) -> &BTreeMap<Version, Release> {
        &self.releases
    }

    pub fn newest(&self) -> Option<&Version> {
        self.releases.keys().next_back()
    }

    /// By contract id.
    pub fn rows(&self) -> &BTreeMap<String, LedgerRow> {
        &self.rows
    }

    /// None if the contract has no row, the release is not recorded, or the cell is missing.
    pub fn get_snapshot(&self, id: &str, release: &Version) -> Option<&Snapshot> {
        self.rows.get(id)?.get_snapshot(release, None)
    }

    /// Every row gets a missing cell for it. A release that is already recorded stays as it is.
    pub fn add_release(&mut self, version: Version, release: Release) {
        for row in self.rows.values_mut() {
            row.cells.entry(version.clone()).or_insert(Cell::Missing(MissingReason::NotRecorded));
        }
        self.releases.entry(version).or_insert(release);
    }

    /// Describes another install of a recorded release. Its cells become missing, because they are of the old one.
    pub fn replace_release(&mut self, version: Version, release: Release) {
        for row in self.rows.values_mut() {
            row.cells.remove(&version);
            row.variants.retain(|(variant_release, _), _| *variant_release != version);
        }
        self.releases.remove(&version);
        self.add_release(version, release);
    }

    /// Replaces the row of `id`. A release for which `row` has no cell gets a missing one.
    pub fn set_row(&mut self, id: &str, mut row: LedgerRow) {
        row.cells.retain(|release, _| self.releases.contains_key(release));
        for release in self.releases.keys() {
            row.cells.entry(release.clone()).or_insert(Cell::Missing(MissingReason::NotRecorded));
        }
        row.variants.retain(|(release, _), variant| {
            row.cells.get(release).and_then(Cell::snapshot).is_some_and(|snapshot| snapshot != variant)
        });
        self.rows.insert(id.to_owned(), row);
    }

    /// Returns the ids of the removed rows.
    pub fn remove_rows(&mut self, should_remove: impl Fn(&str) -> bool) -> Vec<String> {
        self.rows.extract_if(.., |id, _| should_remove(id)).map(|(id, _)| id).collect()
    }

    pub fn mark_stale_rows(&mut self, is_stale: impl Fn(&str, &LedgerRow) -> bool) {
        for (id, row) in &mut self.rows {
            if is_stale(id, row) {
                row.mark_stale();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::STANDALONE_VARIANT;
    use crate::test_support::{build_ledger, build_snapshot, build_version};

    #[rstest::rstest]
    fn added_release_inherits_no_snapshot(#[values(1, 3, 7)] minor: usize) {
        let before = build_ledger(&["hhf"]);
        let mut after = before.clone();
        after.add_release(build_version(minor), Release::default());

        let mut row = after.rows()["a::c0"].clone();
        assert_eq!(row.cells.remove(&build_version(minor)), Some(Cell::Missing(MissingReason::NotRecorded)));
        assert_eq!(row, before.rows()["a::c0"]);
    }

    #[test]
    fn replaced_release_loses_only_its_own_cells() {
        let mut ledger = build_ledger(&["hfh"]);
        ledger.replace_release(build_version(4), Release { inexact: vec!["Newer.".into()], ..Release::default() });

        assert_eq!(ledger.releases()[&build_version(4)].inexact, ["Newer."]);
        assert_eq!(ledger.rows()["a::c0"].cells, build_ledger(&["h-h"]).rows()["a::c0"].cells);
    }

    #[test]
    fn variant_applies_to_one_release_and_is_kept_only_if_it_differs() {
        let mut ledger = build_ledger(&["hh"]);
        let mut row = ledger.rows()["a::c0"].clone();
        row.variants.insert((build_version(2), STANDALONE_VARIANT.into()), build_snapshot('f'));
        row.variants.insert((build_version(4), STANDALONE_VARIANT.into()), build_snapshot('h'));
        ledger.set_row("a::c0", row);

        let row = &ledger.rows()["a::c0"];
        assert_eq!(row.variants.len(), 1);
        assert_eq!(row.get_snapshot(&build_version(2), Some(STANDALONE_VARIANT)), Some(&build_snapshot('f')));
        assert_eq!(row.get_snapshot(&build_version(2), None), Some(&build_snapshot('h')));
        assert_eq!(row.get_snapshot(&build_version(4), Some(STANDALONE_VARIANT)), Some(&build_snapshot('h')));
    }

    #[test]
    fn history_names_missing_cells() {
        let history = build_ledger(&["ff-h"]).rows()["a::c0"].describe_history();
        assert_eq!(history, "does not hold on 1.2.0 to 1.4.0; missing (not recorded) on 1.6.0; holds on 1.8.0");
    }
}
