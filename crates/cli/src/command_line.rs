//! Parses the command line and dispatches to a subcommand.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use pi_conformance_harness::{install, process};
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::output::{print_notice, report_error};
use pi_conformance_runner::{Catalogue, Suite};

use crate::{admit, bisect, cache, check, diff, exec, extension, list, qualify, record, report, run};

/// Tests a real Pi coding agent against the behaviour of its releases.
#[derive(Parser)]
#[command(name = "pi-conformance", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

const EXIT_CODES: &str =
    "Exit codes: 0 as expected; 1 differs, does not hold or refused; 125 could not tell; 129 usage error.";

#[derive(Subcommand)]
enum CliCommand {
    Run(run::RunArgs),
    List(list::ListArgs),
    Record(record::RecordArgs),
    Check(check::CheckArgs),
    Diff(diff::DiffArgs),
    Bisect(bisect::BisectArgs),
    Exec(exec::ExecArgs),
    Report(report::ReportArgs),
    Admit(admit::AdmitArgs),
    Qualify(qualify::QualifyArgs),
    Extension(extension::ExtensionArgs),
    Cache(cache::CacheArgs),
}

pub fn main(suite: &'static Suite) -> ExitCode {
    process::run_helper_if_requested();
    install::set_progress_handler(print_notice);
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => {
            // There is nowhere to report a closed pipe.
            let _ = error.print();
            return if error.use_stderr() { ExitStatus::UsageError } else { ExitStatus::AsExpected }.into();
        }
    };
    // Rust's own 101 would read as "bad" to `git bisect run`.
    let result = std::panic::catch_unwind(|| dispatch_command(command, suite));
    result.map_or(ExitStatus::Inconclusive.into(), |result| result.unwrap_or_else(|error| report_error(&error)))
}

fn dispatch_command(command: CliCommand, suite: &Suite) -> Result<ExitCode> {
    let catalogue = Catalogue::from_linked_contracts()?;
    Ok(match command {
        CliCommand::Run(args) => run::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::List(args) => list::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::Record(args) => record::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::Check(args) => check::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::Diff(args) => diff::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::Bisect(args) => bisect::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::Exec(args) => exec::execute_command(args, suite)?,
        CliCommand::Report(args) => report::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::Admit(args) => admit::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::Qualify(args) => qualify::execute_command(args, suite, &catalogue)?.into(),
        CliCommand::Extension(args) => extension::execute_command(args, suite)?.into(),
        CliCommand::Cache(args) => cache::execute_command(args, suite)?.into(),
    })
}
