//! The results of a run so far, from which an accurate report can be built after any check.

use pi_conformance_harness::{ContractResult, Outcome};
use pi_conformance_runner::exit::{ExitStatus, Verdict, decide_exit_status};

use super::check_result::CheckResult;
use super::document::QualificationReport;
use super::facts::ReportFacts;
use super::gate_result::{GateResult, evaluate_gates, get_real_provider_status};
use crate::gate::GateStatus;
use crate::gate_check::GateCheck;
use crate::waivers::Waiver;

pub(crate) struct QualificationState {
    pub facts: ReportFacts,
    pub is_finished: bool,
    checks: Vec<CheckResult>,
    waivers: Vec<Waiver>,
}

impl QualificationState {
    pub fn new(all_checks: &[GateCheck], selected_checks: &[&GateCheck], waivers: Vec<Waiver>) -> Self {
        let is_selected = |check: &GateCheck| selected_checks.iter().any(|selected| selected.id == check.id);
        let checks = all_checks.iter().map(|check| CheckResult::new(check, is_selected(check))).collect();
        Self { facts: ReportFacts::default(), is_finished: false, checks, waivers }
    }

    pub fn record_result(&mut self, check: &GateCheck, result: &ContractResult, evidence_directory: Option<String>) {
        if let Some(entry) = self.checks.iter_mut().find(|entry| entry.id == check.id) {
            *entry = CheckResult::from_run(check, result, evidence_directory);
        }
    }

    pub fn record_startup_failure(&mut self, error: &anyhow::Error) {
        self.checks.push(CheckResult::from_startup_error(error));
    }

    pub fn build_report(&self) -> QualificationReport {
        let gates = evaluate_gates(&self.checks, &self.waivers);
        let exit_status = self.compute_exit_status(&gates);
        QualificationReport {
            conclusion: self.select_conclusion(exit_status, &gates),
            partial: self.is_partial(),
            interrupted: !self.is_finished,
            facts: self.facts.clone(),
            real_provider: get_real_provider_status(&self.checks),
            gates,
            checks: self.checks.clone(),
            exit_status,
        }
    }

    fn is_partial(&self) -> bool {
        self.checks.iter().any(|check| !check.is_selected)
    }

    fn is_waived(&self, check: &CheckResult) -> bool {
        check.gate_ids.iter().all(|id| self.waivers.iter().any(|waiver| waiver.gate == *id))
    }

    fn compute_exit_status(&self, gates: &[GateResult]) -> ExitStatus {
        let mut verdicts: Vec<Verdict> = self.checks.iter().map(|check| self.classify_check(check)).collect();
        if !self.is_partial() && gates.iter().any(|gate| gate.status == GateStatus::NotRun) {
            verdicts.push(Verdict::Inconclusive);
        }
        decide_exit_status(verdicts)
    }

    fn classify_check(&self, check: &CheckResult) -> Verdict {
        if check.is_conclusive_failure() {
            Verdict::Differs
        } else if check.failed || check.is_selected && check.is_missing() && !self.is_waived(check) {
            Verdict::Inconclusive
        } else if check.outcome == Outcome::Holds {
            Verdict::AsExpected
        } else {
            Verdict::Skipped
        }
    }

    fn select_conclusion(&self, exit_status: ExitStatus, gates: &[GateResult]) -> &'static str {
        let has_waived_gate = gates.iter().any(|gate| gate.status == GateStatus::Waived);
        match exit_status {
            _ if !self.is_finished => "Not qualified: the run was interrupted.",
            ExitStatus::AsExpected if self.is_partial() => {
                "This run is partial, and qualifies nothing. What was run holds."
            }
            _ if self.is_partial() => "Not qualified. This run is partial.",
            ExitStatus::AsExpected if has_waived_gate => "No gate failed, but some are waived, which is not a pass.",
            ExitStatus::AsExpected => "Qualified.",
            ExitStatus::Differs => "Not qualified: a gate failed.",
            _ => "Not qualified: some evidence is missing or inconclusive.",
        }
    }
}
