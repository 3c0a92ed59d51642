//! The result of one gate check.

use pi_conformance_harness::{ContractResult, Outcome};
use serde::Serialize;

use crate::gate::LIFECYCLE_GATE;
use crate::gate_check::GateCheck;

const STARTUP_CHECK_ID: &str = "qualify::starts";

#[derive(Clone, Serialize)]
pub struct CheckResult {
    pub id: String,
    #[serde(rename = "gates")]
    pub gate_ids: Vec<&'static str>,
    pub outcome: Outcome,
    /// The check ran and keeps its gates from passing. An inconclusive check does so too.
    pub failed: bool,
    pub message: Option<String>,
    /// The directory with its transcripts, relative to the report.
    #[serde(rename = "kept")]
    pub evidence_directory: Option<String>,
    #[serde(skip)]
    pub(super) is_selected: bool,
    #[serde(skip)]
    pub(super) is_optional: bool,
}

impl CheckResult {
    pub(super) fn new(check: &GateCheck, is_selected: bool) -> Self {
        Self {
            id: check.id.clone(),
            gate_ids: check.gate_ids.clone(),
            outcome: Outcome::NotRun,
            failed: false,
            message: Some(if is_selected { "not reached" } else { "excluded by the filter" }.into()),
            evidence_directory: None,
            is_selected,
            is_optional: check.is_optional(),
        }
    }

    pub(super) fn from_run(check: &GateCheck, result: &ContractResult, evidence_directory: Option<String>) -> Self {
        Self {
            outcome: result.outcome,
            failed: check.is_failure(result.outcome),
            message: (!result.details.is_empty()).then(|| result.details.join("\n")),
            evidence_directory,
            ..Self::new(check, true)
        }
    }

    pub(super) fn from_startup_error(error: &anyhow::Error) -> Self {
        Self {
            id: STARTUP_CHECK_ID.into(),
            gate_ids: vec![LIFECYCLE_GATE.id],
            outcome: Outcome::Inconclusive,
            failed: true,
            message: Some(format!("{error:#}")),
            evidence_directory: None,
            is_selected: true,
            is_optional: false,
        }
    }

    pub(super) fn is_startup_failure(&self) -> bool {
        self.id == STARTUP_CHECK_ID
    }

    /// The check found a fault in Pi or in the project.
    pub fn is_conclusive_failure(&self) -> bool {
        self.failed && self.outcome != Outcome::Inconclusive
    }

    /// Its gates need it, and it was not run.
    pub(super) fn is_missing(&self) -> bool {
        self.outcome == Outcome::NotRun && !self.is_optional
    }
}
