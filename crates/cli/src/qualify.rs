//! The `qualify` subcommand.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use console::style;
use pi_conformance_harness::install::{Cache, NodePolicy, Target, TargetSpec};
use pi_conformance_ledger::Ledger;
use pi_conformance_qualification::{
    CheckResult, GateResult, GateStatus, ImageSource, PerformanceOptions, QualificationOptions, QualificationReport,
    ReportDestination, run_qualification,
};
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::output::{escape_control_characters, print_json, print_line};
use pi_conformance_runner::single_line::escape_single_line;
use pi_conformance_runner::{Catalogue, Suite};

use crate::arguments::{JobsArgs, TargetArgs, TimeoutArgs};

/// Decide whether a Pi is fit to ship, by the gates QG-001 to QG-007
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance qualify --project . --report qualification
  pi-conformance qualify --pi 0.84.2 QG-003
  pi-conformance qualify --electron-executable out/desk --artifact-label desk-linux-x64 \\
      --cli-path app.asar/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js")]
pub(super) struct QualifyArgs {
    /// Gates, or substrings or globs of contract ids; they make the run partial
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    #[command(flatten)]
    target: TargetArgs,
    /// A project that must pin this Pi exactly. Pi runs on this machine's Node, and without --pi it is the project's
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Qualify the Pi of a packaged app, in place of --pi, on this executable with ELECTRON_RUN_AS_NODE=1
    #[arg(long, value_name = "FILE", requires = "cli_path", conflicts_with = "sha256")]
    #[arg(help_heading = "Packaged apps")]
    electron_executable: Option<PathBuf>,
    /// Pi's CLI entry, absolute or relative to the app's resources
    #[arg(long, value_name = "FILE", requires = "electron_executable", help_heading = "Packaged apps")]
    cli_path: Option<PathBuf>,
    /// The artifact's name in the report
    #[arg(long, value_name = "TEXT", help_heading = "Packaged apps")]
    artifact_label: Option<String>,
    /// Also run turns on the provider that this JSON file describes
    #[arg(long, value_name = "FILE", help_heading = "Real providers")]
    provider_fixture: Option<PathBuf>,
    /// Attach an image to the prompts: this file, or a built-in one
    #[arg(long, value_name = "FILE", requires = "provider_fixture", help_heading = "Real providers")]
    image: Option<Option<PathBuf>>,
    /// A JSON list of {gate, who, when, why}
    #[arg(long, value_name = "FILE", alias = "waiver")]
    waivers: Option<PathBuf>,
    /// Write JSON, Markdown and the evidence of failures into this directory, or beside this .json or .md file
    #[arg(long, value_name = "PATH")]
    report: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// The number of cold starts that are timed, and of warm starts
    #[arg(long, value_name = "N", default_value = "5", help_heading = "Performance")]
    samples: NonZeroUsize,
    /// The limit for p95 of the time to ready, with a fresh profile and no compile cache
    #[arg(long, value_name = "MS", default_value_t = 3000, help_heading = "Performance")]
    cold_budget_ms: u64,
    /// The limit for p95 of the time to ready, with a profile that Pi has used before
    #[arg(long, value_name = "MS", default_value_t = 1500, help_heading = "Performance")]
    warm_budget_ms: u64,
    #[command(flatten)]
    timeout: TimeoutArgs,
    #[command(flatten)]
    jobs: JobsArgs,
}

impl QualifyArgs {
    fn build_options(&self) -> Result<QualificationOptions> {
        Ok(QualificationOptions {
            filters: self.filters.clone(),
            project_directory: self.project.clone(),
            artifact_label: self.artifact_label.clone(),
            provider_fixture_path: self.provider_fixture.clone(),
            image: self.image.clone().map(|path| path.map_or(ImageSource::Builtin, ImageSource::File)),
            waivers_path: self.waivers.clone(),
            performance: PerformanceOptions {
                sample_count: self.samples,
                cold_budget_ms: self.cold_budget_ms,
                warm_budget_ms: self.warm_budget_ms,
            },
            wait_timeout: self.timeout.resolve_wait_timeout()?,
            thread_pool: self.jobs.create_thread_pool()?,
        })
    }

    fn resolve_target(&mut self, ledger: &Ledger, cache: &Cache) -> Result<Target> {
        if let (Some(executable), Some(cli_path)) = (&self.electron_executable, &self.cli_path) {
            return Target::from_electron_app(executable, cli_path);
        }
        let Some(project) = &self.project else { return Target::resolve(&self.target.resolve_spec(ledger)?, cache) };
        // `--project` takes precedence over PI_UNDER_TEST.
        self.target.pi.get_or_insert(TargetSpec::Path(std::path::absolute(project)?));
        Target::resolve_with(&self.target.resolve_spec(ledger)?, cache, NodePolicy::Machine)
    }
}

pub(super) fn execute_command(mut args: QualifyArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    // First, so that no later error leaves the previous run's report in place.
    let destination = args.report.as_deref().map(ReportDestination::prepare).transpose()?;
    let options = args.build_options()?;
    let resolve_target = |ledger: &Ledger, cache: &Cache| args.resolve_target(ledger, cache);
    let report = run_qualification(&options, destination.as_ref(), suite, catalogue, resolve_target)?;
    if args.json {
        print_json(&report);
    } else {
        print_report(&report);
    }
    Ok(report.exit_status)
}

fn print_report(report: &QualificationReport) {
    report.format_fact_lines().iter().for_each(print_line);
    report.checks.iter().filter(|check| check.failed).for_each(print_failure);
    print_line("");
    report.gates.iter().for_each(print_gate);
    print_line(format_args!("\n{}", report.conclusion));
}

fn print_failure(check: &CheckResult) {
    let heading = if check.is_conclusive_failure() { style("FAIL").red() } else { style("INCONCLUSIVE").yellow() };
    print_line(format_args!("\n{} {} [{}]", heading.bold(), check.id, check.outcome));
    // The message can quote Pi's output, so each line is marked as a quotation.
    for line in check.message.as_deref().unwrap_or_default().lines() {
        print_line(format_args!("  | {}", escape_control_characters(line)));
    }
}

fn print_gate(gate: &GateResult) {
    let status = match gate.status {
        GateStatus::Pass | GateStatus::NotTriggered => style(gate.status).green(),
        GateStatus::Fail | GateStatus::Triggered => style(gate.status).red().bold(),
        GateStatus::Inconclusive | GateStatus::Waived | GateStatus::NotRun => style(gate.status).yellow(),
    };
    print_line(format!("{} {:24} {status:13} {}", gate.id, gate.title, escape_single_line(&gate.summary)).trim_end());
}
