//! The one way in which `record`, `diff` and the boundary search confirm a result.

use semver::Version;

use crate::row::{Cell, LedgerRow, MissingReason};
use crate::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq)]
pub enum Confirmation<T, E> {
    Confirmed,
    /// The second run gave this other result.
    Contradicted(T),
    /// The second run gave no result, for this reason.
    Failed(E),
}

/// Calls `rerun` once. `first_result` is confirmed only if the second result is equal to it.
pub fn confirm_result<T: PartialEq, E>(first_result: &T, rerun: impl FnOnce() -> Result<T, E>) -> Confirmation<T, E> {
    match rerun() {
        Ok(second_result) if second_result == *first_result => Confirmation::Confirmed,
        Ok(second_result) => Confirmation::Contradicted(second_result),
        Err(error) => Confirmation::Failed(error),
    }
}

/// The releases whose snapshot in `updated` needs a second run before it replaces `stored`.
///
/// A snapshot that was already stored needs none. A new one needs none if its neighbours corroborate it: the previous
/// release, and the next one if there is one.
pub fn list_releases_to_confirm(stored: &LedgerRow, updated: &LedgerRow) -> Vec<Version> {
    let snapshots: Vec<(&Version, &Snapshot)> = updated.snapshots().collect();
    let is_new = |release: &Version| stored.get_snapshot(release, None) != updated.get_snapshot(release, None);
    let mut releases = Vec::new();
    for (index, &(release, snapshot)) in snapshots.iter().enumerate() {
        if !is_new(release) {
            continue;
        }
        // A neighbour that has not changed cannot corroborate that a stored snapshot has.
        let replaces_snapshot = stored.get_snapshot(release, None).is_some();
        let corroborates = |&(neighbour, neighbour_snapshot): &(&Version, &Snapshot)| {
            neighbour_snapshot == snapshot && (is_new(neighbour) || !replaces_snapshot)
        };
        let previous = snapshots[..index].last();
        let next = snapshots.get(index + 1);
        let is_corroborated = previous.is_some_and(corroborates) && next.is_none_or(corroborates);
        let was_flaky = stored.cells.get(release) == Some(&Cell::Missing(MissingReason::Flaky));
        if !is_corroborated || was_flaky {
            releases.push(release.clone());
        }
    }
    releases
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{build_row, build_version};

    #[rstest::rstest]
    #[case::unchanged("hhff", "hhff", &[])]
    #[case::new_contract("", "hhhfff", &[2, 6, 8])]
    #[case::one_cell_changes("hhh", "hfh", &[4])]
    #[case::one_cell_changes_back("hfh", "hhh", &[4])]
    #[case::new_release_like_the_previous("hh", "hhh", &[])]
    #[case::new_release_differs("hh", "hhf", &[6])]
    fn confirms_new_snapshots_that_no_neighbour_corroborates(
        #[case] stored: &str,
        #[case] updated: &str,
        #[case] expected_minors: &[usize],
    ) {
        let expected: Vec<Version> = expected_minors.iter().copied().map(build_version).collect();
        assert_eq!(list_releases_to_confirm(&build_row(stored), &build_row(updated)), expected);
    }
}
