//! Runs a contract on one target, compares the result with the ledger, and explains a failure.

use std::time::Duration;

use anyhow::Result;
use pi_conformance_harness::install::{Cache, TargetKind, Version};
use pi_conformance_harness::{Contract, ContractResult, Outcome, TestTarget};
use pi_conformance_ledger::{ChangeKind, Expectation, ExpectationOverride, KnownFailure, Ledger, STANDALONE_VARIANT};
use serde::{Serialize, Serializer};

use crate::evidence::save_evidence;
use crate::exit::{UsageError, Verdict};
use crate::output::{escape_control_characters, format_unified_diff, indent_lines, quote_for_shell};
use crate::timeout_streak::TimeoutStreaks;

#[derive(Serialize)]
pub struct ContractAssessment {
    pub id: String,
    pub outcome: Outcome,
    pub as_expected: bool,
    /// The reference releases whose snapshot this run has.
    #[serde(rename = "like")]
    pub matching_releases: Vec<Version>,
    pub change: Option<ChangeKind>,
    /// Why it was not run, or the whole explanation of a failure.
    pub message: Option<String>,
    #[serde(rename = "ms", serialize_with = "serialize_milliseconds")]
    pub duration: Duration,
    #[serde(rename = "pi_cpu_ms", serialize_with = "serialize_milliseconds")]
    pub pi_cpu_time: Duration,
    #[serde(skip)]
    pub verdict: Verdict,
}

impl ContractAssessment {
    fn not_run(id: &str, reason: String, verdict: Verdict) -> Self {
        Self {
            id: id.into(),
            outcome: Outcome::NotRun,
            as_expected: verdict == Verdict::Skipped,
            matching_releases: Vec::new(),
            change: None,
            message: Some(reason),
            duration: Duration::ZERO,
            pi_cpu_time: Duration::ZERO,
            verdict,
        }
    }

    /// Set for a pass whose outcome is not `Holds`.
    pub fn known_failure(&self) -> Option<KnownFailure> {
        match (self.verdict, self.outcome) {
            (Verdict::AsExpected, Outcome::Absent) => Some(KnownFailure::Absent),
            (Verdict::AsExpected, Outcome::DoesNotHold) => Some(KnownFailure::DoesNotHold),
            _ => None,
        }
    }
}

fn serialize_milliseconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u128(duration.as_millis())
}

/// One target, and the releases that it is compared with.
pub struct ContractRunner<'a> {
    test_target: &'a TestTarget,
    ledger: &'a Ledger,
    cache: &'a Cache,
    expectation_override: Option<&'a ExpectationOverride>,
    pub references: Vec<&'a Version>,
    pub timeout_streaks: TimeoutStreaks,
}

impl<'a> ContractRunner<'a> {
    pub fn new(
        test_target: &'a TestTarget,
        ledger: &'a Ledger,
        cache: &'a Cache,
        expectation_override: Option<&'a ExpectationOverride>,
    ) -> Result<Self> {
        let references = ledger
            .select_references(test_target.target.version.as_ref(), expectation_override)
            .map_err(|error| UsageError(error.to_string()))?;
        let timeout_streaks = TimeoutStreaks::default();
        Ok(Self { test_target, ledger, cache, expectation_override, references, timeout_streaks })
    }

    pub fn get_expectation(&self, id: &str) -> Expectation<'a> {
        let is_standalone = matches!(self.test_target.target.form, TargetKind::Standalone(_));
        self.ledger.get_expectation(id, &self.references, is_standalone.then_some(STANDALONE_VARIANT))
    }

    /// Why `contract` is skipped, and how to get it run.
    pub fn find_skip_reason(&self, contract: &Contract) -> Option<String> {
        let ledger_reason = || match self.get_expectation(&contract.id()) {
            Expectation::MustHold if contract.is_disputed() => {
                Some("upstream disputes the rule; `--expect VERSION` compares it with a release".into())
            }
            Expectation::MissingCell(release, reason) => Some(format!(
                "the ledger's cell for {release} is missing ({reason}); `record --missing` fills it, and \
                 `--expect holds` runs without it"
            )),
            _ => None,
        };
        contract.find_unmet_requirement(&self.test_target.target).or_else(ledger_reason)
    }

    /// What a pass must not hide: a known failure, and which of two reference releases the run matches.
    pub fn list_pass_remarks(&self, assessment: &ContractAssessment) -> Vec<String> {
        let mut remarks: Vec<String> = assessment.known_failure().iter().map(ToString::to_string).collect();
        if let ([release], [_, _]) = (&assessment.matching_releases[..], &self.references[..]) {
            remarks.push(format!("like {release}"));
        }
        remarks
    }

    pub fn run_and_assess(&self, id: &str, contract: &Contract) -> ContractAssessment {
        let expectation = self.get_expectation(id);
        if let Some(reason) = self.find_skip_reason(contract) {
            let as_expected = !matches!(expectation, Expectation::MissingCell(..));
            return ContractAssessment { as_expected, ..ContractAssessment::not_run(id, reason, Verdict::Skipped) };
        }
        let result = match self.timeout_streaks.run_contract(contract, self.test_target, &expectation.snapshots()) {
            Ok(result) => result,
            Err(error) => return ContractAssessment::not_run(id, error.to_string(), Verdict::Inconclusive),
        };
        if result.outcome == Outcome::NotRun {
            return ContractAssessment::not_run(id, result.details.join("\n"), Verdict::Skipped);
        }
        let mut assessment = assess_result(id, &result, &expectation, contract.is_disputed());
        if !assessment.as_expected {
            let explanation = self.explain_failure(id, contract, &result, &expectation);
            assessment.message = Some(escape_control_characters(&explanation));
        }
        assessment
    }

    fn explain_failure(
        &self,
        id: &str,
        contract: &Contract,
        result: &ContractResult,
        expected: &Expectation,
    ) -> String {
        let target = &self.test_target.target;
        let mut snapshot_blocks = Vec::new();
        let conclusion = match (&result.snapshot, expected) {
            (None, _) => "This says nothing about Pi".into(),
            (Some(_), Expectation::MustHold) => "It must hold".into(),
            (Some(snapshot), Expectation::Unrecorded | Expectation::MissingCell(..)) => {
                snapshot_blocks.push(indent_lines(&snapshot.to_string(), 2));
                "It has no snapshot yet".into()
            }
            (Some(snapshot), Expectation::OneOf(candidates)) => {
                let mut changes = Vec::new();
                for (release, recorded) in candidates {
                    let title = format!("recorded on {release}");
                    snapshot_blocks.push(format_unified_diff((&title, recorded), ("this run", snapshot)));
                    let change = ChangeKind::classify(recorded.outcome, snapshot.outcome, contract.is_disputed());
                    changes.push(format!("{change} against {release}"));
                }
                format!("Change: {}", changes.join(", and "))
            }
        };
        let heading = format!("{id}: {} on {target}. {conclusion}.", result.outcome);
        let context = format!(
            "rule:     {}\nsource:   {}\ncontract: {}\npi:       {}",
            contract.rule,
            contract.source,
            contract.file,
            target.describe_location()
        );
        let expect_flag = self.expectation_override.map_or(String::new(), |value| format!(" --expect {value}"));
        let next_steps = format!(
            "evidence: {}\nrerun:    pi-conformance run --pi {}{expect_flag} {id}\n\
             bisect:   pi-conformance bisect {id}\nrecord:   cargo run -- record {id}",
            save_evidence(self.cache, id, &result.evidence),
            quote_for_shell(&target.spec()),
        );
        [vec![heading, context], result.details.clone(), snapshot_blocks, vec![next_steps]].concat().join("\n\n")
    }
}

fn assess_result(
    id: &str,
    result: &ContractResult,
    expectation: &Expectation,
    is_disputed: bool,
) -> ContractAssessment {
    let mut matching_releases = Vec::new();
    let mut change = None;
    let verdict = match (&result.snapshot, expectation) {
        (None, _) => Verdict::Inconclusive,
        (Some(snapshot), Expectation::MustHold) if snapshot.outcome == Outcome::Holds => Verdict::AsExpected,
        (Some(snapshot), Expectation::OneOf(candidates)) => {
            let matches = candidates.iter().filter(|(_, recorded)| *recorded == snapshot);
            matching_releases.extend(matches.map(|(release, _)| (*release).clone()));
            if matching_releases.is_empty() {
                change = Some(ChangeKind::classify(candidates[0].1.outcome, snapshot.outcome, is_disputed));
                Verdict::Differs
            } else {
                Verdict::AsExpected
            }
        }
        (Some(_), _) => Verdict::Differs,
    };
    ContractAssessment {
        id: id.into(),
        outcome: result.outcome,
        as_expected: verdict == Verdict::AsExpected,
        matching_releases,
        change,
        message: None,
        duration: result.duration,
        pi_cpu_time: result.pi_cpu_time,
        verdict,
    }
}

#[cfg(test)]
mod tests {
    use pi_conformance_ledger::test_support::{build_snapshot, build_version};

    use super::*;

    /// `code` is that of [`build_snapshot`]; without one the run is inconclusive.
    fn assess_run(code: Option<char>, expectation: &Expectation) -> ContractAssessment {
        let snapshot = code.map(build_snapshot);
        let outcome = snapshot.as_ref().map_or(Outcome::Inconclusive, |snapshot| snapshot.outcome);
        let result = ContractResult { outcome, snapshot, ..ContractResult::not_run(String::new()) };
        assess_result("a::b", &result, expectation, false)
    }

    #[rstest::rstest]
    #[case::known_bug("f", Some('f'), Verdict::AsExpected, None)]
    #[case::regression("h", Some('f'), Verdict::Differs, Some(ChangeKind::Regressed))]
    #[case::fix("f", Some('h'), Verdict::Differs, Some(ChangeKind::Fixed))]
    #[case::new_feature("a", Some('h'), Verdict::Differs, Some(ChangeKind::New))]
    #[case::same_outcome("o", Some('f'), Verdict::Differs, Some(ChangeKind::Changed))]
    #[case::either_neighbour("fh", Some('h'), Verdict::AsExpected, None)]
    #[case::inconclusive("f", None, Verdict::Inconclusive, None)]
    fn only_an_equal_snapshot_passes(
        #[case] recorded: &str,
        #[case] actual: Option<char>,
        #[case] expected_verdict: Verdict,
        #[case] expected_change: Option<ChangeKind>,
    ) {
        let release = build_version(1);
        let snapshots: Vec<_> = recorded.chars().map(build_snapshot).collect();
        let expectation = Expectation::OneOf(snapshots.iter().map(|snapshot| (&release, snapshot)).collect());
        let assessment = assess_run(actual, &expectation);
        assert_eq!((assessment.verdict, assessment.change), (expected_verdict, expected_change));
    }

    #[test]
    fn holding_passes_without_a_snapshot_only_if_nothing_is_compared() {
        assert!(assess_run(Some('h'), &Expectation::MustHold).as_expected);
        assert!(!assess_run(Some('a'), &Expectation::MustHold).as_expected);
        assert!(!assess_run(Some('h'), &Expectation::Unrecorded).as_expected);
    }
}
