//! The test executable of the contracts. The name of each test is the contract's id.

use std::process::ExitCode;

use anyhow::Result;
use pi_conformance_harness::{Contract, process};

use crate::assessment::ContractRunner;
use crate::exit::Verdict;
use crate::nextest::test_process::{TestCase, TestCaseResult, prepare_test_process};
use crate::output::report_error;
use crate::result_store::ResultStore;
use crate::suite::Suite;

pub fn main(suite: &'static Suite) -> ExitCode {
    process::run_helper_if_requested();
    run_contracts(suite).unwrap_or_else(|error| report_error(&error))
}

fn run_contracts(suite: &'static Suite) -> Result<ExitCode> {
    let test_process = prepare_test_process(suite, true)?;
    let mut tests = Vec::new();
    for (id, contract) in test_process.catalogue.contracts() {
        if test_process.single_test_name().is_none_or(|name| name == id) {
            tests.push(build_contract_test(id, contract, test_process.runner, test_process.results));
        }
    }
    Ok(test_process.run_tests(tests))
}

pub fn build_contract_test(
    id: &'static str,
    contract: &'static Contract,
    runner: &'static ContractRunner,
    results: &'static ResultStore,
) -> TestCase {
    TestCase {
        name: id.into(),
        is_skipped: runner.find_skip_reason(contract).is_some(),
        run: Box::new(move || run_contract(id, contract, runner, results)),
    }
}

fn run_contract(id: &str, contract: &Contract, runner: &ContractRunner, results: &ResultStore) -> TestCaseResult {
    let assessment = runner.run_and_assess(id, contract);
    if !contract.gate.is_empty()
        && let Err(error) = results.store_result((&assessment).into())
    {
        let message = format!("could not store the result for the gate tests: {error}");
        return TestCaseResult { verdict: Verdict::Inconclusive, message: Some(message) };
    }
    let remarks = runner.list_pass_remarks(&assessment);
    // With the id, because `--status-level fail` shows the output of a pass without the test's name.
    let pass_message = (!remarks.is_empty()).then(|| format!("{id} [{}]", remarks.join(", ")));
    TestCaseResult { verdict: assessment.verdict, message: assessment.message.or(pass_message) }
}
