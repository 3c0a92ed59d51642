//! One test for each gate. A test reuses the results that the same nextest run has stored, and runs the rest.

use std::process::ExitCode;

use anyhow::Result;
use pi_conformance_harness::{Outcome, process};
use pi_conformance_runner::Suite;
use pi_conformance_runner::assessment::ContractRunner;
use pi_conformance_runner::exit::{ExitStatus, Verdict, decide_exit_status};
use pi_conformance_runner::nextest::{TestCase, TestCaseResult, prepare_test_process};
use pi_conformance_runner::output::report_error;
use pi_conformance_runner::result_store::{ResultStore, StoredResult};

use crate::checks::performance::PerformanceOptions;
use crate::context::QualificationContext;
use crate::gate::{MANDATORY_GATES, QualificationGate, RELEASE_BLOCK_GATE};
use crate::gate_check::{CheckKind, GateCheck, list_gate_checks};

pub fn main(suite: &'static Suite) -> ExitCode {
    process::run_helper_if_requested();
    run_gate_tests(suite).unwrap_or_else(|error| report_error(&error))
}

fn run_gate_tests(suite: &'static Suite) -> Result<ExitCode> {
    let process = prepare_test_process(suite, false)?;
    // libtest-mimic requires tests that borrow only static data.
    let runner: &GateTestRunner = Box::leak(Box::new(GateTestRunner {
        checks: list_gate_checks(process.catalogue)?,
        context: QualificationContext::new(process.test_target, process.ledger, PerformanceOptions::WITHOUT_BUDGETS),
        contract_runner: process.runner,
        results: process.results,
    }));
    let tests = MANDATORY_GATES.iter().chain([&RELEASE_BLOCK_GATE]).map(|gate| runner.build_test_case(gate)).collect();
    Ok(process.run_tests(tests))
}

struct GateTestRunner {
    checks: Vec<GateCheck>,
    context: QualificationContext<'static>,
    contract_runner: &'static ContractRunner<'static>,
    results: &'static ResultStore,
}

impl GateTestRunner {
    fn build_test_case(&'static self, gate: &QualificationGate) -> TestCase {
        let belongs_to_gate = |check: &GateCheck| gate.id == RELEASE_BLOCK_GATE.id || check.gate_ids.contains(&gate.id);
        let checks: Vec<&GateCheck> =
            self.checks.iter().filter(|check| check.is_deterministic() && belongs_to_gate(check)).collect();
        let mut contracts = checks.iter().filter_map(|check| check.contract());
        let is_skipped = contracts.any(|contract| self.contract_runner.find_skip_reason(contract).is_some());
        let name = format!("{}::{}", gate.id, gate.test_name);
        let run = move || {
            self.run_gate_test(&checks).unwrap_or_else(|error| TestCaseResult {
                verdict: Verdict::Inconclusive,
                message: Some(format!("{error:#}")),
            })
        };
        TestCase { name, is_skipped, run: Box::new(run) }
    }

    /// As in a contract's own test, a failure that the ledger expects is printed and does not fail the test.
    fn run_gate_test(&self, checks: &[&GateCheck]) -> Result<TestCaseResult> {
        let mut verdicts = Vec::new();
        let mut messages = Vec::new();
        for check in checks {
            let result = self.find_or_run_check(check)?;
            let verdict = match result.outcome {
                Outcome::Holds => Verdict::AsExpected,
                Outcome::NotRun | Outcome::Inconclusive => Verdict::Inconclusive,
                outcome if check.is_failure(outcome) && !result.as_expected => Verdict::Differs,
                _ => Verdict::Skipped,
            };
            if matches!(verdict, Verdict::Differs | Verdict::Inconclusive) {
                messages.push(format!("{}: {}\n{}", check.id, result.outcome, result.message.unwrap_or_default()));
            } else if check.is_failure(result.outcome) {
                messages.push(format!("known not to pass: {} [{}]", check.id, result.outcome));
            }
            verdicts.push(verdict);
        }
        if !verdicts.contains(&Verdict::AsExpected) {
            messages.push("no check of this gate holds".into());
        }
        let verdict = match decide_exit_status(verdicts) {
            ExitStatus::AsExpected => Verdict::AsExpected,
            ExitStatus::Differs => Verdict::Differs,
            _ => Verdict::Inconclusive,
        };
        Ok(TestCaseResult { verdict, message: (!messages.is_empty()).then(|| messages.join("\n")) })
    }

    fn find_or_run_check(&self, check: &GateCheck) -> Result<StoredResult> {
        if let Some(result) = self.results.find_result(&check.id) {
            return Ok(result);
        }
        let result = match check.kind {
            CheckKind::Contract(contract) => (&self.contract_runner.run_and_assess(&check.id, contract)).into(),
            CheckKind::Builtin(builtin_check) => {
                let result = self.context.run_builtin_check(builtin_check);
                let message = Some(result.details.join("\n"));
                StoredResult { id: check.id.clone(), outcome: result.outcome, as_expected: false, message }
            }
        };
        self.results.store_result(result.clone())?;
        Ok(result)
    }
}
