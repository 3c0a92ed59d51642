use anyhow::Result;
use console::style;
use pi_conformance_runner::check::{CheckStep, CheckStepStatus, check_checkout};
use pi_conformance_runner::checkout::Checkout;
use pi_conformance_runner::exit::{ExitStatus, decide_exit_status};
use pi_conformance_runner::output::{escape_control_characters, indent_lines, print_json, print_line};
use pi_conformance_runner::{Catalogue, Suite};
use serde::Serialize;

/// Check contracts before a commit, in a checkout: modules, sources, format, fixtures and ledger rows
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo run -- check
  cargo run -- check rpc::framing")]
pub struct CheckArgs {
    /// Substrings or globs of the contract ids whose sources and rows are checked
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Print the steps as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct CheckOutput<'a> {
    steps: &'a [CheckStep],
}

pub fn execute_command(args: CheckArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    let steps = check_checkout(&Checkout::require("check")?, &args.filters, suite, catalogue)?;
    if args.json {
        print_json(&CheckOutput { steps: &steps });
    } else {
        steps.iter().for_each(print_step);
    }
    Ok(decide_exit_status(steps.iter().map(CheckStep::verdict)))
}

fn print_step(step: &CheckStep) {
    let status = match step.status {
        CheckStepStatus::Passed => style("PASS").green(),
        CheckStepStatus::Failed => style("FAIL").red(),
        CheckStepStatus::Inconclusive => style("NOT RUN").yellow(),
    };
    print_line(format_args!("{status} {}", step.name));
    for problem in &step.problems {
        print_line(indent_lines(&escape_control_characters(problem), 2));
    }
}
