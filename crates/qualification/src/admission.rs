//! Decides whether a service may use a Pi, from its package and one offline Pi process.

use std::time::{Duration, Instant};

use anyhow::Result;
use pi_conformance_harness::install::{Cache, NodePolicy, Target, TargetLocation, TargetSpec, Version};
use pi_conformance_harness::{ContractResult, Outcome, TestTarget, run_scenario};
use pi_conformance_runner::exit::{ExitStatus, UsageError, Verdict, decide_exit_status};
use pi_conformance_runner::{Catalogue, Suite};
use serde::Serialize;

use crate::checks::runtime::find_engine_mismatch;

const RESOLVE_STEP: &str = "resolve";
const FLOOR_STEP: &str = "floor";
/// The values of `Contract::admission_step`, in the order in which they run.
const PACKAGE_STEPS: [&str; 2] = ["package", "bundle"];
/// Reported if the scenario ends before its first step begins.
const START_STEP: &str = "start";

pub struct AdmissionOptions {
    pub minimum_version: Option<Version>,
    pub wait_timeout: Duration,
}

#[derive(Default, Serialize)]
pub struct AdmissionReport {
    admitted: bool,
    version: Option<Version>,
    #[serde(rename = "step")]
    failed_step: Option<&'static str>,
    reason: Option<String>,
    #[serde(rename = "passed")]
    passed_steps: Vec<&'static str>,
    #[serde(rename = "took_ms")]
    duration_ms: u128,
    location: Option<TargetLocation>,
}

struct StepFailure {
    step: &'static str,
    reason: String,
    verdict: Verdict,
}

impl StepFailure {
    fn new(step: &'static str, reason: String) -> Self {
        Self { step, reason, verdict: Verdict::Differs }
    }

    fn from_result(step: &'static str, result: &ContractResult) -> Self {
        let verdict = match result.outcome {
            Outcome::Inconclusive | Outcome::NotRun => Verdict::Inconclusive,
            _ => Verdict::Differs,
        };
        Self { step, reason: result.details.join("\n"), verdict }
    }

    fn from_setup_error(error: anyhow::Error) -> Self {
        Self { step: RESOLVE_STEP, reason: format!("{error:#}"), verdict: Verdict::Inconclusive }
    }
}

/// Any error of `resolve_spec` other than a usage error is reported as a failure of the step `resolve`.
pub fn run_admission(
    options: &AdmissionOptions,
    suite: &Suite,
    catalogue: &Catalogue,
    resolve_spec: impl FnOnce() -> Result<TargetSpec>,
) -> Result<(AdmissionReport, ExitStatus)> {
    let started = Instant::now();
    let mut report = AdmissionReport::default();
    let result = match resolve_spec().and_then(|spec| prepare_target(&spec, suite, options.wait_timeout)) {
        Ok(target) => {
            report.version = target.target.version.clone();
            report.location = Some(target.target.location());
            run_steps(&target, options, suite, catalogue, &mut report.passed_steps)
        }
        Err(error) if error.is::<UsageError>() => return Err(error),
        Err(error) => Err(StepFailure::from_setup_error(error)),
    };
    report.duration_ms = started.elapsed().as_millis();
    let verdict = match result {
        Ok(()) => {
            report.admitted = true;
            Verdict::AsExpected
        }
        Err(failure) => {
            report.passed_steps.retain(|step| *step != failure.step);
            report.failed_step = Some(failure.step);
            report.reason = Some(failure.reason);
            failure.verdict
        }
    };
    Ok((report, decide_exit_status([verdict])))
}

/// There is no startup check: the scenario is the only start of Pi.
fn prepare_target(spec: &TargetSpec, suite: &Suite, wait_timeout: Duration) -> Result<TestTarget> {
    // A service often runs on a read-only file system.
    let cache = Cache::from_env()?.with_temporary_fallback();
    let target = Target::resolve_with(spec, &cache, NodePolicy::Machine)?;
    let mut target = TestTarget::new(target, &cache, &suite.fixtures)?;
    target.wait_timeout = wait_timeout;
    Ok(target)
}

fn run_steps(
    target: &TestTarget,
    options: &AdmissionOptions,
    suite: &Suite,
    catalogue: &Catalogue,
    passed_steps: &mut Vec<&'static str>,
) -> Result<(), StepFailure> {
    if let Some(minimum_version) = &options.minimum_version {
        check_minimum_version(&target.target, minimum_version)?;
        passed_steps.push(FLOOR_STEP);
    }
    if let Some(mismatch) = find_engine_mismatch(&target.target).map_err(StepFailure::from_setup_error)? {
        return Err(StepFailure::new(RESOLVE_STEP, mismatch));
    }
    if target.target.package_directory().is_some() {
        for step in PACKAGE_STEPS {
            run_package_step(step, target, catalogue)?;
            passed_steps.push(step);
        }
    }

    let result = run_scenario(target, &[], &suite.admission_scenario);
    passed_steps.extend(&result.steps);
    // The scenario continues the last package step.
    passed_steps.dedup();
    if result.outcome != Outcome::Holds {
        return Err(StepFailure::from_result(result.steps.last().unwrap_or(&START_STEP), &result));
    }
    Ok(())
}

fn check_minimum_version(target: &Target, minimum: &Version) -> Result<(), StepFailure> {
    let reason = match &target.version {
        Some(version) if version >= minimum => return Ok(()),
        Some(version) => format!("Pi {version} is below the floor {minimum}"),
        None => format!("this Pi does not report its version, so it may be below the floor {minimum}"),
    };
    Err(StepFailure::new(FLOOR_STEP, reason))
}

/// An absent feature passes: an older package has no bundle.
fn run_package_step(step: &'static str, target: &TestTarget, catalogue: &Catalogue) -> Result<(), StepFailure> {
    for contract in catalogue.contracts().values().filter(|contract| contract.admission_step == step) {
        let result = contract.run(target, &[]);
        if !matches!(result.outcome, Outcome::Holds | Outcome::Absent) {
            return Err(StepFailure::from_result(step, &result));
        }
    }
    Ok(())
}
