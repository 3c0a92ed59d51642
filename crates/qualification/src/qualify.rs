//! Runs a qualification from its inputs to its report.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use pi_conformance_harness::install::{Cache, Target};
use pi_conformance_harness::{ContractResult, TestTarget};
use pi_conformance_ledger::Ledger;
use pi_conformance_runner::assessment::ContractRunner;
use pi_conformance_runner::pool::ThreadPool;
use pi_conformance_runner::timeout_streak::TimeoutStreaks;
use pi_conformance_runner::{Catalogue, Suite};

use crate::checks::performance::PerformanceOptions;
use crate::checks::pin::{ProjectFiles, VersionPin};
use crate::checks::provider_fixture::{DEFAULT_IMAGE, ImageSource, ProviderFixture};
use crate::context::QualificationContext;
use crate::gate_check::{CheckKind, GateCheck, list_gate_checks, select_gate_checks};
use crate::input_file::{InputDigest, InputFile};
use crate::report::destination::ReportDestination;
use crate::report::document::QualificationReport;
use crate::report::facts::compute_target_digests;
use crate::report::state::QualificationState;
use crate::waivers::{Waiver, parse_waivers};

pub struct QualificationOptions {
    /// Gate ids, or substrings or globs of check ids.
    pub filters: Vec<String>,
    pub project_directory: Option<PathBuf>,
    pub artifact_label: Option<String>,
    pub provider_fixture_path: Option<PathBuf>,
    pub image: Option<ImageSource>,
    pub waivers_path: Option<PathBuf>,
    pub performance: PerformanceOptions,
    pub wait_timeout: Duration,
    pub thread_pool: ThreadPool,
}

/// Saves the report to `destination` after every check, so that it is accurate however the run ends.
/// `resolve_target` is called once the inputs have been validated.
pub fn run_qualification(
    options: &QualificationOptions,
    destination: Option<&ReportDestination>,
    suite: &Suite,
    catalogue: &Catalogue,
    resolve_target: impl FnOnce(&Ledger, &Cache) -> Result<Target>,
) -> Result<QualificationReport> {
    let inputs = QualificationInputs::read(options)?;
    let all_checks = list_gate_checks(catalogue)?;
    let checks = select_gate_checks(&all_checks, &options.filters)?;

    let state = QualificationState::new(&all_checks, &checks, inputs.waivers.clone());
    let recorder = ReportRecorder { state: Mutex::new(state), destination };
    recorder.update(|state| state.facts.artifact_label = options.artifact_label.clone())?;

    match run_checks(options, inputs, checks, suite, resolve_target, &recorder) {
        Ok(()) => recorder.update(|state| state.is_finished = true),
        Err(error) => {
            // If saving is what failed, the original error describes it.
            let _ = recorder.update(|state| state.facts.error = Some(format!("{error:#}")));
            Err(error)
        }
    }
}

fn run_checks(
    options: &QualificationOptions,
    inputs: QualificationInputs,
    mut checks: Vec<&GateCheck>,
    suite: &Suite,
    resolve_target: impl FnOnce(&Ledger, &Cache) -> Result<Target>,
    recorder: &ReportRecorder,
) -> Result<()> {
    let ledger = suite.load_stored_ledger()?;
    let cache = Cache::from_env()?;
    let mut target = TestTarget::new(resolve_target(&ledger, &cache)?, &cache, &suite.fixtures)?;
    target.wait_timeout = options.wait_timeout;
    let target_digests = compute_target_digests(&target.target)?;
    recorder.update(|state| {
        state.facts.set_target(&target.target, &ledger);
        state.facts.inputs = [target_digests, inputs.digests].concat();
    })?;
    if let Err(error) = target.check_startup() {
        recorder.update(|state| state.record_startup_failure(&error))?;
        // The package is still inspected, because that often shows the cause.
        checks.retain(|check| check.is_packaging());
    }

    let mut context = QualificationContext::new(&target, &ledger, options.performance);
    context.pin = inputs.pin;
    context.provider = inputs.provider;
    let contract_runner = ContractRunner::new(&target, &ledger, &cache, None)?;
    let timeout_streaks = TimeoutStreaks::default();
    let run_check = |check: &&GateCheck| {
        if let Err(error) = timeout_streaks.check_limit() {
            return recorder.update(|state| state.facts.error = Some(error.to_string())).map(drop);
        }
        let result = match check.kind {
            // The ledger only shortens the wait for a hang that it has recorded. Every contract must hold.
            CheckKind::Contract(contract) => {
                contract.run(&target, &contract_runner.get_expectation(&check.id).snapshots())
            }
            CheckKind::Builtin(builtin_check) => context.run_builtin_check(builtin_check),
        };
        timeout_streaks.add_result(&(&result).into());
        recorder.record_result(check, &result, &context)
    };

    let (contracts, builtin_checks): (Vec<&GateCheck>, Vec<&GateCheck>) =
        checks.iter().partition(|check| check.contract().is_some());
    options.thread_pool.map(&target.target.to_string(), &contracts, run_check).into_iter().collect::<Result<()>>()?;
    // Sequential and last, so that no other check runs while Pi is timed.
    builtin_checks.iter().try_for_each(run_check)
}

/// The content of the files that the options name.
struct QualificationInputs {
    pin: Option<Result<VersionPin>>,
    waivers: Vec<Waiver>,
    provider: Option<ProviderFixture>,
    digests: Vec<InputDigest>,
}

impl QualificationInputs {
    fn read(options: &QualificationOptions) -> Result<Self> {
        let project = options.project_directory.as_deref().map(ProjectFiles::read).transpose()?;
        let waivers_file = options.waivers_path.as_deref().map(InputFile::read).transpose()?;
        let provider_file = options.provider_fixture_path.as_deref().map(InputFile::read).transpose()?;
        let image_file = match &options.image {
            Some(ImageSource::File(path)) => Some(InputFile::read(path)?),
            Some(ImageSource::Builtin) | None => None,
        };
        let image = match &image_file {
            Some(file) => Some(file.content.as_slice()),
            None => options.image.is_some().then_some(DEFAULT_IMAGE),
        };

        let mut digests = project.as_ref().map(ProjectFiles::compute_digests).unwrap_or_default();
        digests
            .extend([&waivers_file, &provider_file, &image_file].into_iter().flatten().map(InputFile::compute_digest));
        Ok(Self {
            pin: project.as_ref().map(ProjectFiles::parse_pin),
            waivers: waivers_file.as_ref().map(parse_waivers).transpose()?.unwrap_or_default(),
            provider: provider_file.as_ref().map(|file| ProviderFixture::parse(file, image)).transpose()?,
            digests,
        })
    }
}

/// Serialises the updates of parallel checks, and saves the report after each.
struct ReportRecorder<'a> {
    state: Mutex<QualificationState>,
    destination: Option<&'a ReportDestination>,
}

impl ReportRecorder<'_> {
    fn update(&self, modify_state: impl FnOnce(&mut QualificationState)) -> Result<QualificationReport> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        modify_state(&mut state);
        let report = state.build_report();
        if let Some(destination) = self.destination {
            destination.save_report(&report)?;
        }
        Ok(report)
    }

    fn record_result(&self, check: &GateCheck, result: &ContractResult, context: &QualificationContext) -> Result<()> {
        let evidence_directory = match self.destination {
            Some(destination) if check.is_failure(result.outcome) => {
                destination.save_evidence(&check.id, &result.evidence)?
            }
            _ => None,
        };
        self.update(|state| {
            state.facts.update_from_context(context);
            state.record_result(check, result, evidence_directory);
        })?;
        Ok(())
    }
}
