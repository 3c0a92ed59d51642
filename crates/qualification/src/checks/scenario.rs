//! Gives a built-in check the same kind of result as a contract.

use pi_conformance_harness::{ContractResult, Outcome, TestTarget, run_scenario};

pub(super) fn run_as_contract(target: &TestTarget, body: impl AsyncFn()) -> ContractResult {
    run_scenario(target, &[], &|| Box::pin(body()))
}

/// The result of a check that starts no process.
pub(super) fn build_result(outcome: Outcome, details: Vec<String>) -> ContractResult {
    ContractResult { outcome, details, ..ContractResult::not_run(String::new()) }
}
