use std::ffi::OsString;
use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::Result;
use pi_conformance_harness::install::{Cache, TargetSpec};
use pi_conformance_runner::Catalogue;
use pi_conformance_runner::bisect::{BisectSubject, ReleaseRange, run_bisection};
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::output::{print_json, print_line};
use pi_conformance_runner::suite::Suite;
use pi_conformance_runner::user_command::UserCommand;

use crate::bisect::render::render_markdown;

/// Find the releases between which a contract's outcome, or a command's success, changes
#[derive(clap::Args)]
#[command(
    override_usage = "pi-conformance bisect [OPTIONS] <FILTER | -- COMMAND...>",
    after_help = "Examples:
  pi-conformance bisect fires_for_an_idle_trigger_turn
  pi-conformance bisect --from 0.87.1 --timeout 60 -- ./repro.sh
  pi-conformance bisect --all -- node import-the-sdk.mjs

The command runs as under `exec`. Its exit code 125 skips a release, and 126 or more aborts the bisection.
`bisect` exits with 0 if it found a boundary, 1 if there is none, and 125 if it is inconclusive."
)]
pub(crate) struct BisectArgs {
    /// A contract's id, or a substring or glob of ids
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    filter: Option<String>,
    /// The oldest release to search [default: the oldest recorded]
    #[arg(long, value_name = "VERSION")]
    from: Option<TargetSpec>,
    /// The newest release to search [default: latest]
    #[arg(long, value_name = "VERSION")]
    to: Option<TargetSpec>,
    /// Run every release, to find a change that was later reverted
    #[arg(long)]
    all: bool,
    /// Terminate the command after this time on one release, and count that as a failure
    #[arg(long, value_name = "SECONDS", conflicts_with = "filter")]
    timeout: Option<NonZeroU64>,
    /// Pass this provider credential to the command; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "filter")]
    keep_env: Vec<String>,
    /// Print the boundaries as JSON
    #[arg(long)]
    json: bool,
    /// The command and its arguments
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub(crate) fn execute_command(args: BisectArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    let subjects = match args.filter {
        Some(filter) => select_subjects(filter, catalogue)?,
        None => {
            let timeout = args.timeout.map(|seconds| Duration::from_secs(seconds.get()));
            vec![BisectSubject::Command(UserCommand::new(args.command, args.keep_env, timeout)?)]
        }
    };
    let ledger = suite.load_ledger()?;
    let range = ReleaseRange::resolve(args.from.as_ref(), args.to.as_ref(), &ledger)?;
    let report = run_bisection(&subjects, &range, args.all, suite, &ledger, &Cache::from_env()?)?;
    if args.json {
        print_json(&report);
    } else {
        print_line(render_markdown(&report, &subjects, &ledger));
    }
    Ok(report.exit_status())
}

/// A complete id selects only that contract, even if it is a substring of other ids.
fn select_subjects(filter: String, catalogue: &Catalogue) -> Result<Vec<BisectSubject>> {
    let mut contracts = catalogue.select_contracts(std::slice::from_ref(&filter))?;
    if contracts.contains_key(&filter) {
        contracts.retain(|id, _| *id == filter);
    }
    Ok(contracts.into_iter().map(|(id, contract)| BisectSubject::Contract { id, contract }).collect())
}
