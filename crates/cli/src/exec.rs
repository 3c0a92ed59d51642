use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use pi_conformance_harness::install::{Cache, Target};
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::output::print_notice;
use pi_conformance_runner::suite::{Suite, list_caveats};
use pi_conformance_runner::user_command::{CommandExit, UserCommand};

use crate::arguments::TargetArgs;

/// Run a command with one Pi first on PATH and a temporary profile
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance exec --pi 0.87.1 -- pi --version
  pi-conformance exec --pi latest --keep-env OPENAI_API_KEY -- ./smoke-test.sh

The command finds `pi` and its `node` first on PATH, Pi's package in PI_UNDER_TEST and an empty
profile in PI_CODING_AGENT_DIR. It gets no provider credentials. Its exit code is passed on, and
processes that it leaves running are terminated.")]
pub(super) struct ExecArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Pass this provider credential to the command; may be repeated
    #[arg(long, value_name = "NAME")]
    keep_env: Vec<String>,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(super) fn execute_command(args: ExecArgs, suite: &Suite) -> Result<ExitCode> {
    let (ledger, cache) = (suite.load_release_index()?, Cache::from_env()?);
    let command = UserCommand::new(args.command, args.keep_env, None)?;
    // There is no startup check, because the command may test whether this Pi starts.
    let target = Target::resolve(&args.target.resolve_spec(&ledger)?, &cache)?;
    for caveat in list_caveats(&target, &ledger) {
        print_notice(&caveat);
    }
    Ok(match command.run(&target, &cache)? {
        // Only Windows has exit codes above 255, and none of them may be truncated to 0.
        CommandExit::Code(code) => u8::try_from(code).unwrap_or(u8::MAX).into(),
        CommandExit::TimedOut(_) => ExitStatus::Inconclusive.into(),
    })
}
