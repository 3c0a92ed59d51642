//! The setup of a test executable, and the reporting of its tests.

use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};
use pi_conformance_harness::TestTarget;
use pi_conformance_harness::install::{Cache, Target};
use pi_conformance_ledger::Ledger;

use crate::assessment::ContractRunner;
use crate::bisect::verdict_log::report_verdict_to_bisect;
use crate::catalogue::Catalogue;
use crate::checkout::Checkout;
use crate::environment;
use crate::exit::{Verdict, decide_exit_status};
use crate::nextest::run_state::NextestRun;
use crate::output::{escape_control_characters, print_line, print_notice};
use crate::result_store::ResultStore;
use crate::shared_log::SharedLog;
use crate::suite::{Suite, get_spec_or_newest, list_caveats, verify_checksum};
use crate::timeout_streak::TimeoutStreaks;

/// The fields are `'static` because libtest-mimic's tests cannot borrow.
pub struct TestProcess {
    pub arguments: Arguments,
    pub catalogue: &'static Catalogue,
    pub test_target: &'static TestTarget,
    pub ledger: &'static Ledger,
    pub runner: &'static ContractRunner<'static>,
    pub results: &'static ResultStore,
    nextest_run: Option<NextestRun<'static>>,
}

pub struct TestCase {
    /// It must not depend on the target: filters and JUnit history use it.
    pub name: String,
    pub is_skipped: bool,
    pub run: Box<dyn FnOnce() -> TestCaseResult + Send>,
}

pub struct TestCaseResult {
    /// Only `AsExpected` passes. A test that is forced to run despite `is_skipped` has not passed.
    pub verdict: Verdict,
    /// The explanation of a failure, or what a pass must not hide, such as a known bug.
    pub message: Option<String>,
}

/// With `tests_are_contracts`, a process that runs one test loads only the ledger row of that name.
pub fn prepare_test_process(suite: &'static Suite, tests_are_contracts: bool) -> Result<TestProcess> {
    let arguments = Arguments::from_args();
    let single_test_name = get_single_test_name(&arguments);
    if tests_are_contracts
        && single_test_name.is_none()
        && let Some(checkout) = Checkout::find()
    {
        checkout.verify_modules_are_declared()?;
    }
    let ledger = leak_value(match single_test_name {
        Some(id) if tests_are_contracts => suite.load_stored_row(id)?,
        _ => suite.load_stored_ledger()?,
    });
    let cache = leak_value(Cache::from_env()?);
    let expectation_override = leak_value(environment::read_expectation_override()?);
    let nextest_run = NextestRun::from_env(cache);
    let test_target = prepare_target(suite, ledger, cache, nextest_run.as_ref());
    let test_target = leak_value(test_target.inspect_err(|_| report_verdict_to_bisect(Verdict::Inconclusive))?);

    let mut runner = ContractRunner::new(test_target, ledger, cache, expectation_override.as_ref())?;
    let mut result_log = SharedLog::default();
    if let Some(nextest_run) = &nextest_run {
        runner.timeout_streaks = TimeoutStreaks::new(nextest_run.open_log("timeouts"));
        result_log = nextest_run.open_log("results");
    }
    Ok(TestProcess {
        arguments,
        catalogue: leak_value(Catalogue::from_linked_contracts()?),
        test_target,
        ledger,
        runner: leak_value(runner),
        results: leak_value(ResultStore::new(result_log)),
        nextest_run,
    })
}

impl TestProcess {
    /// The name that `--exact` selects. nextest starts one such process for each test.
    pub fn single_test_name(&self) -> Option<&str> {
        get_single_test_name(&self.arguments)
    }

    /// Lists or runs `tests`, as the arguments of this process say.
    pub fn run_tests(&self, mut tests: Vec<TestCase>) -> ExitCode {
        let single_test_index = tests.iter().position(|test| Some(test.name.as_str()) == self.single_test_name());
        match (&self.nextest_run, single_test_index) {
            _ if self.arguments.list => {}
            (Some(nextest_run), Some(index)) => return self.run_under_nextest(nextest_run, tests.swap_remove(index)),
            _ => self.print_target(),
        }
        libtest_mimic::run(&self.arguments, tests.into_iter().map(build_trial).collect()).exit_code()
    }

    /// An ordinary pass prints nothing, so that `success-output` in `.config/nextest.toml` shows only known bugs.
    fn run_under_nextest(&self, nextest_run: &NextestRun, test: TestCase) -> ExitCode {
        if nextest_run.claim_first_test() {
            self.print_target();
        }
        let result = (test.run)();
        report_verdict_to_bisect(result.verdict);
        if let Some(message) = &result.message {
            print_line(escape_control_characters(message));
        }
        decide_exit_status([result.verdict]).into()
    }

    fn print_target(&self) {
        let target = &self.test_target.target;
        print_notice(&format!("testing {target}: {}", target.describe_location()));
        for caveat in list_caveats(target, self.ledger) {
            print_notice(&caveat);
        }
    }
}

fn get_single_test_name(arguments: &Arguments) -> Option<&str> {
    arguments.filter.as_deref().filter(|_| arguments.exact)
}

fn prepare_target(suite: &Suite, ledger: &Ledger, cache: &Cache, run: Option<&NextestRun>) -> Result<TestTarget> {
    let resolve_target = || -> Result<Target> {
        let spec = get_spec_or_newest(environment::read_target_spec()?, ledger)?;
        verify_checksum(&spec, environment::read_checksum()?)?;
        Ok(suite.prepare_target(&spec, cache)?.target)
    };
    let target = match run {
        Some(run) => run.get_or_resolve_target(resolve_target)?,
        None => resolve_target()?,
    };
    let mut test_target = TestTarget::new(target, cache, &suite.fixtures)?;
    test_target.wait_timeout = environment::read_wait_timeout()?;
    Ok(test_target)
}

fn build_trial(test: TestCase) -> Trial {
    let trial = Trial::test(test.name, move || {
        let TestCaseResult { verdict, message } = (test.run)();
        report_verdict_to_bisect(verdict);
        if verdict != Verdict::AsExpected {
            return Err(escape_control_characters(&message.unwrap_or_default()).into());
        }
        if let Some(message) = message {
            print_notice(&message);
        }
        Ok(())
    });
    trial.with_ignored_flag(test.is_skipped)
}

fn leak_value<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
