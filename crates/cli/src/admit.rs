//! The `admit` subcommand.

use anyhow::Result;
use pi_conformance_harness::install::Version;
use pi_conformance_qualification::admission::{AdmissionOptions, run_admission};
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::output::print_line;
use pi_conformance_runner::{Catalogue, Suite};

use crate::arguments::{TargetArgs, TimeoutArgs};

/// Probe a Pi on this machine's Node, and print one JSON line that admits or refuses it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance admit --pi \"$(command -v pi)\" --floor 0.87.1")]
pub(super) struct AdmitArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Refuse a release below this version
    #[arg(long, value_name = "VERSION", value_parser = parse_floor)]
    floor: Option<Version>,
    #[command(flatten)]
    timeout: TimeoutArgs,
    /// Has no effect: the output is always JSON
    #[arg(long)]
    json: bool,
}

fn parse_floor(text: &str) -> Result<Version, &'static str> {
    let text = text.trim();
    text.strip_prefix('v').unwrap_or(text).parse().map_err(|_| "expected a full version, such as 0.87.1")
}

pub(super) fn execute_command(args: AdmitArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    let options = AdmissionOptions { minimum_version: args.floor, wait_timeout: args.timeout.resolve_wait_timeout()? };
    let resolve_spec = || args.target.resolve_spec(&suite.load_release_index()?);
    let (report, exit_status) = run_admission(&options, suite, catalogue, resolve_spec)?;
    print_line(serde_json::to_string(&report)?);
    Ok(exit_status)
}
