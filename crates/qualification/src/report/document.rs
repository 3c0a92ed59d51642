//! The report as it is saved and printed.

use pi_conformance_runner::exit::ExitStatus;
use serde::Serialize;

use super::check_result::CheckResult;
use super::facts::ReportFacts;
use super::gate_result::GateResult;
use crate::gate::GateStatus;

#[derive(Serialize)]
pub struct QualificationReport {
    pub conclusion: &'static str,
    /// A filter excluded some checks.
    pub(super) partial: bool,
    /// The run has not reached its end.
    pub(super) interrupted: bool,
    #[serde(flatten)]
    pub(super) facts: ReportFacts,
    pub(super) real_provider: Option<GateStatus>,
    pub gates: Vec<GateResult>,
    #[serde(rename = "contracts")]
    pub checks: Vec<CheckResult>,
    #[serde(skip)]
    pub exit_status: ExitStatus,
}

impl QualificationReport {
    /// One line for each fact about the platform, the target and the measurements, escaped for a terminal.
    pub fn format_fact_lines(&self) -> Vec<String> {
        self.facts.format_lines()
    }
}
