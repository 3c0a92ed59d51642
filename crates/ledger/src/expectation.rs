//! What a run on some target is compared with.

use std::fmt;
use std::str::FromStr;

use semver::Version;

use crate::ledger::Ledger;
use crate::row::{Cell, MissingReason};
use crate::snapshot::{Outcome, Snapshot};

/// The value of `--expect`.
#[derive(Clone, Debug, PartialEq)]
pub enum ExpectationOverride {
    Holds,
    Like(Version),
}

#[derive(Debug, thiserror::Error)]
pub enum ExpectationError {
    #[error("`{0}` is neither `holds` nor a release")]
    InvalidOverride(String),
    #[error("cannot expect {0}: it is outside the range of recorded releases")]
    OutsideLedger(Version),
}

impl FromStr for ExpectationOverride {
    type Err = ExpectationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if text == "holds" {
            return Ok(Self::Holds);
        }
        let version = text.trim_start_matches('v').parse();
        version.map(Self::Like).map_err(|_| ExpectationError::InvalidOverride(text.into()))
    }
}

impl fmt::Display for ExpectationOverride {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Holds => f.write_str("holds"),
            Self::Like(version) => version.fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expectation<'a> {
    /// The outcome must be `Holds`, with any snapshot.
    MustHold,
    /// The snapshot of one release, or of either of two neighbours.
    OneOf(Vec<(&'a Version, &'a Snapshot)>),
    /// The cell of this reference release is missing, so a run can neither pass nor fail.
    MissingCell(&'a Version, MissingReason),
    /// The contract has no row.
    Unrecorded,
}

/// An expected outcome other than `Holds`, which a passing test must still show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KnownFailure {
    Absent,
    DoesNotHold,
    /// The rule holds on only one of the two reference releases.
    MayNotHold,
}

impl fmt::Display for KnownFailure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Absent => "known to be absent",
            Self::DoesNotHold => "known not to hold",
            Self::MayNotHold => "may not hold",
        })
    }
}

impl<'a> Expectation<'a> {
    /// The snapshots to pass to `Contract::run`.
    pub fn snapshots(&self) -> Vec<&'a Snapshot> {
        match self {
            Self::OneOf(candidates) => candidates.iter().map(|(_, snapshot)| *snapshot).collect(),
            _ => Vec::new(),
        }
    }

    pub fn known_failure(&self) -> Option<KnownFailure> {
        let snapshots = self.snapshots();
        match (snapshots.first()?.outcome, snapshots.last()?.outcome) {
            (Outcome::Holds, Outcome::Holds) => None,
            (Outcome::Absent, Outcome::Absent) => Some(KnownFailure::Absent),
            (Outcome::Holds, _) | (_, Outcome::Holds) => Some(KnownFailure::MayNotHold),
            _ => Some(KnownFailure::DoesNotHold),
        }
    }
}

impl Ledger {
    /// The releases whose snapshots a target of this version must match. With none, every contract must hold.
    pub fn select_references(
        &self,
        target_version: Option<&Version>,
        expectation_override: Option<&ExpectationOverride>,
    ) -> Result<Vec<&Version>, ExpectationError> {
        let version = match (expectation_override, target_version) {
            (Some(ExpectationOverride::Holds), _) | (None, None) => return Ok(Vec::new()),
            (Some(ExpectationOverride::Like(version)), _) | (None, Some(version)) => version,
        };
        let older = self.releases().keys().rfind(|release| *release <= version);
        let newer = self.releases().keys().find(|release| *release >= version);
        match (older, newer) {
            (Some(older), Some(newer)) if older == newer => Ok(vec![older]),
            (Some(older), Some(newer)) => Ok(vec![older, newer]),
            _ if expectation_override.is_some() => Err(ExpectationError::OutsideLedger(version.clone())),
            (newest, _) => Ok(newest.into_iter().collect()),
        }
    }

    pub fn get_expectation<'a>(
        &'a self,
        id: &str,
        references: &[&'a Version],
        variant: Option<&str>,
    ) -> Expectation<'a> {
        if references.is_empty() {
            return Expectation::MustHold;
        }
        let Some(row) = self.rows().get(id) else { return Expectation::Unrecorded };
        let mut candidates = Vec::new();
        for &release in references {
            match (row.get_snapshot(release, variant), row.cells.get(release)) {
                (Some(snapshot), _) => candidates.push((release, snapshot)),
                (None, Some(Cell::Missing(reason))) => return Expectation::MissingCell(release, *reason),
                (None, _) => return Expectation::Unrecorded,
            }
        }
        Expectation::OneOf(candidates)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{build_ledger, build_version};

    #[rstest::rstest]
    #[case::recorded(Some("1.4.0"), None, Some("1.4.0"))]
    #[case::between(Some("1.3.0"), None, Some("1.2.0 1.4.0"))]
    #[case::prerelease(Some("1.6.0-rc.1"), None, Some("1.4.0 1.6.0"))]
    #[case::above(Some("1.10.0"), None, Some("1.6.0"))]
    #[case::below(Some("0.9.0"), None, Some(""))]
    #[case::unknown(None, None, Some(""))]
    #[case::must_hold(Some("1.4.0"), Some("holds"), Some(""))]
    #[case::like_another(Some("1.6.0"), Some("v1.2.0"), Some("1.2.0"))]
    #[case::unknown_like_another(None, Some("1.2.0"), Some("1.2.0"))]
    #[case::like_an_unrecorded_release(Some("1.6.0"), Some("9.9.9"), None)]
    fn version_selects_the_references(
        #[case] target_version: Option<&str>,
        #[case] expectation_override: Option<&str>,
        #[case] expected: Option<&str>,
    ) {
        let ledger = build_ledger(&["hfa"]);
        let target_version = target_version.map(|text| text.parse().unwrap());
        let expectation_override = expectation_override.map(|text| text.parse().unwrap());
        let references = ledger.select_references(target_version.as_ref(), expectation_override.as_ref()).ok();
        let names = references.map(|releases| releases.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "));
        assert_eq!(names.as_deref(), expected);
    }

    #[rstest::rstest]
    #[case(2, None)]
    #[case(3, Some(KnownFailure::MayNotHold))]
    #[case(4, Some(KnownFailure::DoesNotHold))]
    #[case(6, Some(KnownFailure::Absent))]
    fn every_expected_outcome_but_holds_is_a_known_failure(
        #[case] minor: usize,
        #[case] expected: Option<KnownFailure>,
    ) {
        let ledger = build_ledger(&["hfa"]);
        let references = ledger.select_references(Some(&build_version(minor)), None).unwrap();
        assert_eq!(ledger.get_expectation("a::c0", &references, None).known_failure(), expected);
        assert_eq!(ledger.get_expectation("a::new", &references, None), Expectation::Unrecorded);
    }

    #[rstest::rstest]
    fn missing_cell_is_not_replaced_by_a_neighbour(#[values(3, 4, 5)] minor: usize) {
        let ledger = build_ledger(&["h-h"]);
        let references = ledger.select_references(Some(&build_version(minor)), None).unwrap();
        let expectation = ledger.get_expectation("a::c0", &references, None);
        assert_eq!(expectation, Expectation::MissingCell(&build_version(4), MissingReason::NotRecorded));
    }
}
