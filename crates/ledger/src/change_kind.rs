//! The one classification of a difference between two snapshots.

use std::fmt;

use serde::Serialize;

use crate::snapshot::Outcome;

/// The variants are in the order of the sections of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Regressed,
    Changed,
    New,
    Fixed,
    /// Upstream has declined the rule, so it can neither regress nor be fixed.
    Disputed,
}

impl ChangeKind {
    /// Classifies two snapshots that differ, by their outcomes.
    pub fn classify(before: Outcome, after: Outcome, is_disputed: bool) -> Self {
        match (before, after) {
            _ if is_disputed => Self::Disputed,
            _ if before == after => Self::Changed,
            (Outcome::Holds, _) => Self::Regressed,
            (Outcome::Absent, _) => Self::New,
            (_, Outcome::Holds) => Self::Fixed,
            _ => Self::Changed,
        }
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Regressed => "regressed",
            Self::Changed => "changed",
            Self::New => "new",
            Self::Fixed => "fixed",
            Self::Disputed => "disputed",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Outcome::{Absent, DoesNotHold, Holds};

    #[rstest::rstest]
    #[case(Holds, DoesNotHold, false, ChangeKind::Regressed)]
    #[case(Holds, Absent, false, ChangeKind::Regressed)]
    #[case(Holds, Holds, false, ChangeKind::Changed)]
    #[case(DoesNotHold, Holds, false, ChangeKind::Fixed)]
    #[case(DoesNotHold, Absent, false, ChangeKind::Changed)]
    #[case(Absent, Holds, false, ChangeKind::New)]
    #[case(Absent, DoesNotHold, false, ChangeKind::New)]
    #[case(Holds, DoesNotHold, true, ChangeKind::Disputed)]
    #[case(DoesNotHold, Holds, true, ChangeKind::Disputed)]
    fn classifies_by_outcome(
        #[case] before: Outcome,
        #[case] after: Outcome,
        #[case] is_disputed: bool,
        #[case] expected: ChangeKind,
    ) {
        assert_eq!(ChangeKind::classify(before, after, is_disputed), expected);
    }
}
