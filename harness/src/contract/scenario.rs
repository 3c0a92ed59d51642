//! Runs the body of a contract and decides its outcome.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use pi_conformance_ledger::Outcome;

use super::audit::audit_run;
use super::context::ContractContext;
use super::evidence::Evidence;
use super::failure::Failure;
use super::result::ContractResult;
use super::snapshot::render::render_snapshot;
use crate::session::environment::TestEnvironment;
use crate::session::error::SessionError;
use crate::session::machine::check_process_limit;
use crate::session::target::TestTarget;

pub type ScenarioFuture<'a> = LocalBoxFuture<'a, ()>;

/// The fixtures that implement features of the harness. Like its code, they are not part of a contract.
const HARNESS_FIXTURES: [&str; 3] = ["extensions/support.ts", "extensions/observer.ts", "extensions/count-runs.ts"];

/// Runs `body` on this thread, with new Pi processes that have exited when it returns.
pub fn run_scenario<'a>(
    target: &TestTarget,
    covers: &[String],
    body: &dyn Fn() -> ScenarioFuture<'a>,
) -> ContractResult {
    run_scenario_with_hangs(target, covers, body, BTreeSet::new())
}

/// A hang at a wait that is not in `expected_hangs` takes the full timeout, and a second run must repeat it.
pub(super) fn run_scenario_with_hangs<'a>(
    target: &TestTarget,
    covers: &[String],
    body: &dyn Fn() -> ScenarioFuture<'a>,
    expected_hangs: BTreeSet<String>,
) -> ContractResult {
    let start_time = Instant::now();
    let (mut result, hung_wait) = run_once(target, covers, body, expected_hangs.clone());
    if let Some(wait_label) = hung_wait.filter(|label| !expected_hangs.contains(label)) {
        let (second_result, second_hung_wait) = run_once(target, covers, body, [wait_label.clone()].into());
        if second_hung_wait.as_ref() != Some(&wait_label) || second_result.outcome != result.outcome {
            result.details.insert(0, format!("Pi hung at \"{wait_label}\" in one run but not in the next"));
            (result.outcome, result.snapshot) = (Outcome::Inconclusive, None);
        }
    }
    result.timed_out_wait.take_if(|label| result.snapshot.is_some() && expected_hangs.contains(label));
    ContractResult { duration: start_time.elapsed(), ..result }
}

/// Also returns the label of the wait at which Pi hung, if that is why the contract does not hold.
fn run_once<'a>(
    target: &TestTarget,
    covers: &[String],
    body: &dyn Fn() -> ScenarioFuture<'a>,
    expected_hangs: BTreeSet<String>,
) -> (ContractResult, Option<String>) {
    let context = Rc::new(ContractContext::new(TestEnvironment::new(target), covers));
    let environment = &context.environment;
    environment.monitor.expected_hangs.replace(expected_hangs);
    let run_result = context.enter(|| {
        environment.run(async {
            // Whatever ends the body early has added a failure to the context.
            let _ = AssertUnwindSafe(async { body().await }).catch_unwind().await;
            Ok(())
        })
    });
    let errors = run_result.err().into_iter().chain(environment.monitor.background_errors.take());
    add_new_errors(&context, errors);
    audit_run(&context);
    if !context.failures.borrow().is_empty() {
        add_new_errors(&context, check_process_limit().err());
    }

    let result = build_result(&context);
    let hung_wait = context.failures.take().into_iter().find_map(|failure| match failure {
        Failure::MissingEvent { wait_label, is_hang: true, .. } => Some(wait_label),
        _ => None,
    });
    let hung_wait = hung_wait.filter(|_| result.outcome == Outcome::DoesNotHold);
    (result, hung_wait)
}

/// A wait may already have reported an error that occurred in the background.
fn add_new_errors(context: &ContractContext, errors: impl IntoIterator<Item = SessionError>) {
    for failure in errors.into_iter().map(Failure::from) {
        if context.failures.borrow().iter().all(|known| known.describe() != failure.describe()) {
            context.add_failure(failure);
        }
    }
}

fn decide_outcome(failures: &[Failure]) -> Outcome {
    if failures.iter().any(Failure::is_inconclusive) {
        Outcome::Inconclusive
    } else if failures.iter().any(|failure| matches!(failure, Failure::MissingFeature(_))) {
        Outcome::Absent
    } else if failures.is_empty() {
        Outcome::Holds
    } else {
        Outcome::DoesNotHold
    }
}

fn build_result(context: &ContractContext) -> ContractResult {
    let (environment, mut failures) = (&context.environment, context.failures.borrow_mut());
    let outcome = decide_outcome(&failures);
    if outcome == Outcome::Absent {
        failures.retain(|failure| matches!(failure, Failure::MissingFeature(_)));
    }
    // The cause comes before its consequences.
    failures.sort_by_key(|failure| (!matches!(failure, Failure::Harness(_)), !failure.is_inconclusive()));
    let mut loaded_fixtures = environment.loaded_fixtures();
    loaded_fixtures.retain(|path| !HARNESS_FIXTURES.contains(&path.as_str()));
    let processes = environment.processes();
    ContractResult {
        outcome,
        snapshot: (outcome != Outcome::Inconclusive).then(|| render_snapshot(context, outcome, &failures)),
        details: failures.iter().map(Failure::describe).collect(),
        evidence: Evidence::from_processes(&processes),
        duration: Default::default(),
        pi_cpu_time: processes.iter().map(|process| process.cpu_time.get()).sum(),
        timed_out_wait: environment.monitor.stalled_wait.take(),
        completed_waits: environment.monitor.completed_waits.take(),
        loaded_fixtures,
        steps: context.steps.take(),
    }
}
