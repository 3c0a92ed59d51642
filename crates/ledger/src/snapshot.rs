//! The record of one run of a contract, and its text form.
//!
//! ```text
//! does not hold
//!   stop reason: expected "aborted", got "error"
//!
//! pi
//!   agent_start
//! ```

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const INDENT: &str = "  ";
const SCHEMA_PREFIX: &str = "shape of ";
const VALUES_TITLE: &str = "notes";
const VIOLATIONS_TITLE: &str = "violated invariants";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Holds,
    DoesNotHold,
    Absent,
    NotRun,
    Inconclusive,
}

impl Outcome {
    /// The outcomes that describe Pi. A snapshot has one of these.
    pub const RECORDABLE: [Self; 3] = [Self::Holds, Self::DoesNotHold, Self::Absent];
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::DoesNotHold => "does not hold",
            Self::Absent => "absent",
            Self::NotRun => "not run",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// Two snapshots are equal if their text is, because only the text is stored. A value such as `"a, got b"` can
/// parse back into other fields than it was printed from.
#[derive(Clone, Debug, Eq)]
pub struct Snapshot {
    pub outcome: Outcome,
    /// The reasons for an outcome other than `Holds`.
    pub findings: Vec<Finding>,
    pub sections: Vec<Section>,
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.outcome == other.outcome && self.to_string() == other.to_string())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// `actual` is None where it differs between machines.
    FailedCheck {
        label: String,
        expected: String,
        actual: Option<String>,
    },
    /// A failed check of ledger format 1, which stored no values.
    FailedCheckWithoutValues {
        label: String,
    },
    /// A wait ended without its event.
    MissingEvent {
        wait_label: String,
    },
    MissingFeature {
        feature: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub kind: SectionKind,
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SectionKind {
    /// The selected transcript entries of the process with this name.
    Events(String),
    /// The fields of the record with this label, as `path: type [= value]`.
    Schema(String),
    /// Values that are not in a transcript, as `label: value`.
    Values,
    /// One line for each violated invariant. They do not affect the outcome.
    Violations,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SnapshotParseError {
    #[error("the first line is not `holds`, `does not hold` or `absent`")]
    InvalidOutcome,
    #[error("`{0}` is not a failed check, a missing event or a missing feature")]
    InvalidFinding(String),
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::FailedCheck { label, expected, actual: None } => write!(f, "{label}: expected {expected}"),
            Self::FailedCheck { label, expected, actual: Some(actual) } => {
                write!(f, "{label}: expected {expected}, got {actual}")
            }
            Self::FailedCheckWithoutValues { label } => write!(f, "failed: {label}"),
            Self::MissingEvent { wait_label } => write!(f, "never: {wait_label}"),
            Self::MissingFeature { feature } => write!(f, "lacks: {feature}"),
        }
    }
}

impl FromStr for Finding {
    type Err = SnapshotParseError;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        match (line.split_once(": "), line.split_once(": expected ")) {
            (Some(("failed", label)), _) => Ok(Self::FailedCheckWithoutValues { label: label.into() }),
            (Some(("never", wait_label)), _) => Ok(Self::MissingEvent { wait_label: wait_label.into() }),
            (Some(("lacks", feature)), _) => Ok(Self::MissingFeature { feature: feature.into() }),
            (_, Some((label, values))) => {
                let (expected, actual) = match values.split_once(", got ") {
                    Some((expected, actual)) => (expected, Some(actual.to_owned())),
                    None => (values, None),
                };
                Ok(Self::FailedCheck { label: label.into(), expected: expected.into(), actual })
            }
            _ => Err(SnapshotParseError::InvalidFinding(line.into())),
        }
    }
}

impl fmt::Display for SectionKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Events(process_name) => f.write_str(process_name),
            Self::Schema(label) => write!(f, "{SCHEMA_PREFIX}{label}"),
            Self::Values => f.write_str(VALUES_TITLE),
            Self::Violations => f.write_str(VIOLATIONS_TITLE),
        }
    }
}

impl SectionKind {
    fn from_title(title: &str) -> Self {
        match (title, title.strip_prefix(SCHEMA_PREFIX)) {
            (_, Some(label)) => Self::Schema(label.into()),
            (VALUES_TITLE, _) => Self::Values,
            (VIOLATIONS_TITLE, _) => Self::Violations,
            _ => Self::Events(title.into()),
        }
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.outcome)?;
        for finding in &self.findings {
            writeln!(f, "{INDENT}{}", escape_line_breaks(&finding.to_string()))?;
        }
        for section in &self.sections {
            writeln!(f, "\n{}", escape_line_breaks(&section.kind.to_string()))?;
            for line in &section.lines {
                writeln!(f, "{INDENT}{}", escape_line_breaks(line))?;
            }
        }
        Ok(())
    }
}

fn escape_line_breaks(text: &str) -> String {
    text.replace('\n', "\\n").replace('\r', "\\r")
}

impl FromStr for Snapshot {
    type Err = SnapshotParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let first_line = text.lines().next().unwrap_or_default();
        let outcome = Outcome::RECORDABLE.into_iter().find(|outcome| outcome.to_string() == first_line);
        let outcome = outcome.ok_or(SnapshotParseError::InvalidOutcome)?;
        let mut snapshot = Self { outcome, findings: Vec::new(), sections: Vec::new() };
        for line in text.lines().skip(1).filter(|line| !line.is_empty()) {
            match (line.strip_prefix(INDENT), snapshot.sections.last_mut()) {
                (None, _) => snapshot.sections.push(Section { kind: SectionKind::from_title(line), lines: Vec::new() }),
                (Some(content), Some(section)) => section.lines.push(content.into()),
                (Some(content), None) => snapshot.findings.push(content.parse()?),
            }
        }
        Ok(snapshot)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PLAIN_TEXT: &str = "x[a-z\"é{}]{0,8}( [a-z]{1,4})?";
    const TEXT_WITH_SEPARATORS: &str = "x(failed|notes|shape of |: |: expected |, got |\n|\r|  |é){0,5}";

    fn generate_snapshots(text: &'static str) -> impl Strategy<Value = Snapshot> {
        let finding = prop_oneof![
            (text, text, prop::option::of(text)).prop_map(|(label, expected, actual)| Finding::FailedCheck {
                label,
                expected,
                actual
            }),
            text.prop_map(|label| Finding::FailedCheckWithoutValues { label }),
            text.prop_map(|wait_label| Finding::MissingEvent { wait_label }),
            text.prop_map(|feature| Finding::MissingFeature { feature }),
        ];
        let kind = prop_oneof![
            text.prop_map(SectionKind::Events),
            text.prop_map(SectionKind::Schema),
            Just(SectionKind::Values),
            Just(SectionKind::Violations),
        ];
        let section = (kind, prop::collection::vec(text, 0..4)).prop_map(|(kind, lines)| Section { kind, lines });
        let outcome = prop::sample::select(Outcome::RECORDABLE.to_vec());
        (outcome, prop::collection::vec(finding, 0..4), prop::collection::vec(section, 0..4))
            .prop_map(|(outcome, findings, sections)| Snapshot { outcome, findings, sections })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn round_trip_preserves_every_field(snapshot in generate_snapshots(PLAIN_TEXT)) {
            let parsed: Snapshot = snapshot.to_string().parse().unwrap();
            prop_assert_eq!(parsed.outcome, snapshot.outcome);
            prop_assert_eq!(parsed.findings, snapshot.findings);
            prop_assert_eq!(parsed.sections, snapshot.sections);
        }

        #[test]
        fn round_trip_preserves_equality_despite_separators(snapshot in generate_snapshots(TEXT_WITH_SEPARATORS)) {
            prop_assert_eq!(snapshot.to_string().parse(), Ok(snapshot));
        }
    }

    #[rstest::rstest]
    #[case("", SnapshotParseError::InvalidOutcome)]
    #[case("inconclusive\n", SnapshotParseError::InvalidOutcome)]
    #[case("absent\n  text\n", SnapshotParseError::InvalidFinding("text".into()))]
    fn rejects_malformed_text(#[case] text: &str, #[case] expected: SnapshotParseError) {
        assert_eq!(text.parse::<Snapshot>(), Err(expected));
    }
}
