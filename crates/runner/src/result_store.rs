//! The contract results of one nextest run, from which the gate tests are decided without running them again.

use std::io;

use pi_conformance_harness::Outcome;
use serde::{Deserialize, Serialize};

use crate::assessment::ContractAssessment;
use crate::shared_log::SharedLog;

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredResult {
    pub id: String,
    pub outcome: Outcome,
    pub as_expected: bool,
    pub message: Option<String>,
}

impl From<&ContractAssessment> for StoredResult {
    fn from(assessment: &ContractAssessment) -> Self {
        let ContractAssessment { id, outcome, as_expected, message, .. } = assessment;
        Self { id: id.clone(), outcome: *outcome, as_expected: *as_expected, message: message.clone() }
    }
}

pub struct ResultStore(SharedLog<StoredResult>);

impl ResultStore {
    pub fn new(log: SharedLog<StoredResult>) -> Self {
        Self(log)
    }

    pub fn store_result(&self, result: StoredResult) -> io::Result<()> {
        self.0.append_entry(result)
    }

    /// The latest result of `id`.
    pub fn find_result(&self, id: &str) -> Option<StoredResult> {
        self.0.read_entries().into_iter().rfind(|result| result.id == id)
    }
}
