use anyhow::Result;
use pi_conformance_harness::install::TargetSpec;
use pi_conformance_runner::diff::{DiffReport, DiffRequest, load_diff_sides};
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::output::{print_json, print_line};
use pi_conformance_runner::{Catalogue, Suite};

use crate::arguments::{JobsArgs, TimeoutArgs};
use crate::diff::render::{render_markdown, render_text};

/// Show what changes between two Pis
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance diff 0.87.1 1.11.0
  pi-conformance diff 0.87.1 latest --markdown > upgrade.md
  pi-conformance diff 1.11.0 ./my-fork 'rpc::*'")]
pub struct DiffArgs {
    /// The Pi that you have: a version, a dist-tag, a directory, a tarball or an executable
    #[arg(value_name = "A")]
    before: TargetSpec,
    /// The Pi that you would move to
    #[arg(value_name = "B")]
    after: TargetSpec,
    /// Substrings or globs of contract ids
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Run recorded releases too, instead of reading the ledger
    #[arg(long)]
    rerun: bool,
    /// Do not shorten diffs or lists of contract ids
    #[arg(long)]
    full: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    timeout: TimeoutArgs,
    #[command(flatten)]
    jobs: JobsArgs,
}

pub fn execute_command(args: DiffArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    let contracts = catalogue.select_contracts(&args.filters)?;
    let request = DiffRequest {
        before: args.before,
        after: args.after,
        contracts: &contracts,
        rerun: args.rerun,
        wait_timeout: args.timeout.resolve_wait_timeout()?,
    };
    let ledger = suite.load_ledger()?;
    let sides = load_diff_sides(&request, suite, &ledger, &args.jobs.create_thread_pool()?)?;
    let report = DiffReport::new(sides, &contracts, &ledger);
    if args.json {
        print_json(&report);
    } else if args.markdown {
        print_line(render_markdown(&report, &ledger, args.full));
    } else {
        print_line(render_text(&report, args.full));
    }
    Ok(report.exit_status())
}
