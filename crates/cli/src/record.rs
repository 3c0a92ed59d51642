use anyhow::Result;
use clap::builder::{NonEmptyStringValueParser, TypedValueParser};
use pi_conformance_harness::install::{Range, TargetSpec};
use pi_conformance_runner::checkout::Checkout;
use pi_conformance_runner::exit::{ExitStatus, UsageError, decide_exit_status};
use pi_conformance_runner::output::{print_json, print_line};
use pi_conformance_runner::record::{RecordMode, RecordRequest, RecordSummary, record_ledger};
use pi_conformance_runner::{Catalogue, Suite};

use crate::arguments::{JobsArgs, TimeoutArgs};

/// Write the ledger, in a checkout
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo run -- record rpc::framing
  cargo run -- record rpc::framing --releases 0.84.2,1.11.0
  cargo run -- record --missing
  cargo run -- record --add latest
  cargo run -- record --standalone 0.85.1

An interrupted recording keeps the rows that it finished. Run the same command again to resume.")]
pub struct RecordArgs {
    /// Substrings or globs of contract ids
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Run only the cells that are missing, stale or outdated
    #[arg(long)]
    missing: bool,
    /// Run only these recorded releases: versions or semver ranges, separated by commas [default: all]
    #[arg(long, value_name = "RANGE", value_delimiter = ',')]
    #[arg(value_parser = NonEmptyStringValueParser::new().try_map(Range::parse))]
    releases: Vec<Range>,
    /// Record one more release. Contracts that no filter selects get a missing cell
    #[arg(long, value_name = "VERSION", conflicts_with = "missing")]
    add: Option<TargetSpec>,
    /// Compile this recorded release with Bun, and record where the executable differs from the package
    #[arg(long, value_name = "VERSION", conflicts_with_all = ["add", "missing", "releases"])]
    standalone: Option<TargetSpec>,
    /// Print what changed as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    timeout: TimeoutArgs,
    #[command(flatten)]
    jobs: JobsArgs,
}

pub fn execute_command(args: RecordArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    let checkout = Checkout::require("record")?;
    checkout.verify_modules_are_declared()?;
    let mode = match (args.add, args.standalone) {
        (Some(spec), _) => RecordMode::AddRelease(spec),
        (_, Some(TargetSpec::Release(version))) => RecordMode::Standalone(version),
        (_, Some(spec)) => return Err(UsageError(format!("{spec} is not a recorded release")).into()),
        _ if args.missing => RecordMode::MissingCells,
        _ => RecordMode::AllCells,
    };
    let request = RecordRequest {
        contracts: catalogue.select_contracts(&args.filters)?,
        mode,
        release_ranges: args.releases,
        wait_timeout: args.timeout.resolve_wait_timeout()?,
    };
    let summary = record_ledger(&request, &checkout, suite, catalogue, &args.jobs.create_thread_pool()?)?;
    if args.json {
        print_json(&summary);
    } else {
        print_summary(&summary);
    }
    Ok(decide_exit_status(summary.verdicts))
}

fn print_summary(summary: &RecordSummary) {
    for (id, history) in &summary.changed {
        print_line(format_args!("{id}: {history}"));
    }
    for id in &summary.removed {
        print_line(format_args!("{id}: removed, because there is no such contract"));
    }
    print_line(format_args!(
        "changed: {}, unchanged: {}, not recorded: {}",
        summary.changed.len(),
        summary.unchanged_count,
        summary.not_recorded.len()
    ));
}
