//! Derives the status of each gate from the results of its checks.

use pi_conformance_harness::Outcome;
use pi_conformance_runner::output::format_outcome_counts;
use serde::Serialize;

use super::check_result::CheckResult;
use crate::gate::{GateStatus, MANDATORY_GATES, QualificationGate, RELEASE_BLOCK_GATE};
use crate::gate_check::BuiltinCheck;
use crate::waivers::Waiver;

#[derive(Serialize)]
pub struct GateResult {
    pub id: &'static str,
    pub title: &'static str,
    pub status: GateStatus,
    /// "loopback" if its contracts ran against the mock provider.
    #[serde(rename = "evidence")]
    provider_kind: Option<&'static str>,
    waiver: Option<Waiver>,
    pub summary: String,
}

/// The mandatory gates in order, then QG-007.
pub(super) fn evaluate_gates(checks: &[CheckResult], waivers: &[Waiver]) -> Vec<GateResult> {
    let mut results: Vec<GateResult> = MANDATORY_GATES
        .iter()
        .map(|gate| evaluate_gate(gate, checks, waivers.iter().find(|waiver| waiver.gate == gate.id)))
        .collect();
    let failed_ids: Vec<&str> =
        results.iter().filter(|gate| gate.status == GateStatus::Fail).map(|gate| gate.id).collect();
    let (status, summary) = if failed_ids.is_empty() {
        (GateStatus::NotTriggered, String::new())
    } else {
        (GateStatus::Triggered, format!("by {}", failed_ids.join(", ")))
    };
    let QualificationGate { id, title, .. } = RELEASE_BLOCK_GATE;
    results.push(GateResult { id, title, status, provider_kind: None, waiver: None, summary });
    results
}

/// None if `checks` does not include the real provider's.
pub(super) fn get_real_provider_status<'a>(checks: impl IntoIterator<Item = &'a CheckResult>) -> Option<GateStatus> {
    let check = checks.into_iter().find(|check| check.id == BuiltinCheck::RealProvider.id())?;
    Some(compute_status(&[check], false))
}

fn evaluate_gate(gate: &QualificationGate, all_checks: &[CheckResult], waiver: Option<&Waiver>) -> GateResult {
    let checks: Vec<&CheckResult> = all_checks.iter().filter(|check| check.gate_ids.contains(&gate.id)).collect();
    let mut status = compute_status(&checks, waiver.is_some());
    if status == GateStatus::Pass && all_checks.iter().any(CheckResult::is_startup_failure) {
        status = GateStatus::NotRun;
    }
    let provider_kind = gate.uses_mock_provider.then_some("loopback");

    let mut summary = vec![format_outcome_counts(checks.iter().map(|check| check.outcome))];
    if let Some(provider_kind) = provider_kind {
        summary.push(format!("{provider_kind} evidence"));
    }
    if let Some(provider_status) = get_real_provider_status(checks.iter().copied()) {
        summary.push(format!("real provider: {provider_status}"));
    }
    if status == GateStatus::NotRun {
        summary.extend(checks.iter().find(|check| check.is_missing()).and_then(|check| check.message.clone()));
    }
    if let Some(Waiver { who, when, why, .. }) = waiver {
        summary.push(format!("waiver by {who} on {when}: {why}"));
    }
    let (waiver, summary) = (waiver.cloned(), summary.join("; "));
    GateResult { id: gate.id, title: gate.title, status, provider_kind, waiver, summary }
}

fn compute_status(checks: &[&CheckResult], is_waived: bool) -> GateStatus {
    let has_evidence = checks.iter().any(|check| check.outcome == Outcome::Holds);
    if checks.iter().any(|check| check.is_conclusive_failure() || check.is_startup_failure()) {
        GateStatus::Fail
    } else if checks.iter().any(|check| check.failed) {
        GateStatus::Inconclusive
    } else if is_waived {
        GateStatus::Waived
    } else if has_evidence && !checks.iter().any(|check| check.is_missing()) {
        GateStatus::Pass
    } else {
        GateStatus::NotRun
    }
}

#[cfg(test)]
mod tests {
    use Outcome::*;

    use super::*;

    fn build_check_result(outcome: Outcome, is_optional: bool) -> CheckResult {
        CheckResult {
            id: "area::rule".into(),
            gate_ids: Vec::new(),
            outcome,
            failed: matches!(outcome, DoesNotHold | Inconclusive),
            message: None,
            evidence_directory: None,
            is_selected: true,
            is_optional,
        }
    }

    #[rstest::rstest]
    #[case(&[Holds, Absent], false, GateStatus::Pass)]
    #[case(&[], false, GateStatus::NotRun)]
    #[case(&[Absent], false, GateStatus::NotRun)]
    #[case(&[Holds, NotRun], false, GateStatus::NotRun)]
    #[case(&[Holds, Inconclusive], false, GateStatus::Inconclusive)]
    #[case(&[Holds, Inconclusive], true, GateStatus::Inconclusive)]
    #[case(&[DoesNotHold, Inconclusive], false, GateStatus::Fail)]
    #[case(&[Holds], true, GateStatus::Waived)]
    #[case(&[NotRun], true, GateStatus::Waived)]
    #[case(&[Holds, DoesNotHold], true, GateStatus::Fail)]
    fn passes_a_gate_only_on_evidence(
        #[case] outcomes: &[Outcome],
        #[case] is_waived: bool,
        #[case] expected: GateStatus,
    ) {
        let mut checks: Vec<CheckResult> = outcomes.iter().map(|outcome| build_check_result(*outcome, false)).collect();
        checks.push(build_check_result(NotRun, true));

        assert_eq!(compute_status(&Vec::from_iter(&checks), is_waived), expected);
    }
}
