use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use console::style;
use pi_conformance_harness::Outcome;
use pi_conformance_harness::install::{Cache, Target, TargetLocation, Version};
use pi_conformance_ledger::ExpectationOverride;
use pi_conformance_runner::assessment::{ContractAssessment, ContractRunner};
use pi_conformance_runner::checkout::Checkout;
use pi_conformance_runner::exit::{ExitStatus, Verdict, decide_exit_status};
use pi_conformance_runner::output::{
    escape_control_characters, format_outcome_counts, indent_lines, print_json, print_line, print_notice,
};
use pi_conformance_runner::suite::list_caveats;
use pi_conformance_runner::{Catalogue, Suite, environment};
use serde::Serialize;

use crate::arguments::{JobsArgs, TargetArgs, TimeoutArgs};
use crate::junit::JunitFile;

/// Run contracts on one Pi and compare them with the ledger
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance run --pi latest
  pi-conformance run --pi ./my-app 'rpc::*' --junit results.xml
  pi-conformance run --pi 1.3.0 --expect 0.87.1")]
pub struct RunArgs {
    /// Substrings or globs of contract ids
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    #[command(flatten)]
    target: TargetArgs,
    /// Compile its package with Bun, and test that executable
    #[arg(long)]
    standalone: bool,
    /// `holds`, or a release to behave like [env: PI_CONFORMANCE_EXPECT] [default: by the target's version]
    #[arg(long)]
    expect: Option<ExpectationOverride>,
    /// Exit with 125 if a contract is skipped
    #[arg(long)]
    no_skips: bool,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    timeout: TimeoutArgs,
    #[command(flatten)]
    jobs: JobsArgs,
}

#[derive(Serialize)]
struct RunOutput<'a> {
    pi: RunTargetOutput<'a>,
    compared_with: &'a [&'a Version],
    contracts: &'a [ContractAssessment],
}

#[derive(Serialize)]
struct RunTargetOutput<'a> {
    target: String,
    version: Option<&'a Version>,
    location: TargetLocation,
    caveats: Vec<String>,
}

pub fn execute_command(args: RunArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    let junit_file = args.junit.as_deref().map(JunitFile::from_output_path).transpose()?;
    if let Some(Err(error)) = Checkout::find().map(|checkout| checkout.verify_modules_are_declared()) {
        print_notice(&format!("warning: {error:#}"));
    }
    let contracts = Vec::from_iter(catalogue.select_contracts(&args.filters)?);
    let expectation_override = match args.expect {
        Some(expectation_override) => Some(expectation_override),
        None => environment::read_expectation_override()?,
    };
    let wait_timeout = args.timeout.resolve_wait_timeout()?;
    let ledger = suite.load_stored_ledger()?;
    let cache = Cache::from_env()?;
    let target = Target::resolve(&args.target.resolve_spec(&ledger)?, &cache)?;
    let mut test_target = suite.start_target(target, &cache, wait_timeout)?;
    let scratch_directory = args.standalone.then(tempfile::tempdir).transpose()?;
    if let Some(directory) = &scratch_directory {
        test_target = suite.prepare_standalone(&test_target, &cache, directory.path())?;
    }
    let target = &test_target.target;
    let runner = ContractRunner::new(&test_target, &ledger, &cache, expectation_override.as_ref())?;
    let caveats = list_caveats(target, &ledger);
    caveats.iter().for_each(|caveat| print_notice(caveat));

    let assessments = args.jobs.create_thread_pool()?.map(&target.to_string(), &contracts, |(id, contract)| {
        let assessment = runner.run_and_assess(id, contract);
        if !args.json && !was_cancelled(&assessment) {
            print_line(format_result_line(&assessment, &runner));
        }
        assessment
    });
    let status = decide_exit_status(assessments.iter().map(|assessment| match assessment.verdict {
        Verdict::Skipped if args.no_skips => Verdict::Inconclusive,
        verdict => verdict,
    }));

    if args.json {
        let version = target.version.as_ref();
        let pi = RunTargetOutput { target: target.spec(), version, location: target.location(), caveats };
        print_json(&RunOutput { pi, compared_with: &runner.references, contracts: &assessments });
    } else {
        print_failures(&assessments);
        print_summary(target, &runner.references, &assessments, status);
    }
    if let Err(error) = runner.timeout_streaks.check_limit() {
        print_notice(&error.to_string());
    }
    if let Some(junit_file) = junit_file {
        junit_file.write_results(target, &assessments)?;
    }
    Ok(status)
}

/// The run stopped before it reached this contract.
fn was_cancelled(assessment: &ContractAssessment) -> bool {
    assessment.outcome == Outcome::NotRun && assessment.verdict != Verdict::Skipped
}

fn is_failure(assessment: &ContractAssessment) -> bool {
    matches!(assessment.verdict, Verdict::Differs | Verdict::Inconclusive) && !was_cancelled(assessment)
}

fn format_result_line(assessment: &ContractAssessment, runner: &ContractRunner) -> String {
    let (status, mut remarks) = match assessment.verdict {
        Verdict::Skipped => (style("SKIP").yellow(), Vec::from_iter(assessment.message.clone())),
        Verdict::AsExpected if assessment.known_failure().is_some() => (style("PASS").yellow(), Vec::new()),
        Verdict::AsExpected => (style("PASS").green(), Vec::new()),
        Verdict::Differs | Verdict::Inconclusive => (style("FAIL").red(), vec![assessment.outcome.to_string()]),
    };
    remarks.extend(assessment.change.map(|change| change.to_string()));
    remarks.extend(runner.list_pass_remarks(assessment));
    if remarks.is_empty() {
        return format!("{status} {}", assessment.id);
    }
    format!("{status} {} [{}]", assessment.id, escape_control_characters(&remarks.join(", ")))
}

fn print_failures(assessments: &[ContractAssessment]) {
    for message in assessments.iter().filter(|it| is_failure(it)).filter_map(|it| it.message.as_deref()) {
        print_line(format_args!("\n{}\n{}", style("FAIL").red().bold(), indent_lines(message, 2)));
    }
}

fn print_summary(target: &Target, references: &[&Version], assessments: &[ContractAssessment], status: ExitStatus) {
    let count_where =
        |predicate: fn(&ContractAssessment) -> bool| assessments.iter().filter(|it| predicate(it)).count();
    let counts = [
        (count_where(is_failure), "not as expected"),
        (count_where(|it| it.verdict == Verdict::AsExpected), "as expected"),
        (count_where(|it| it.verdict == Verdict::Skipped), "skipped"),
        (count_where(was_cancelled), "cancelled"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, label)| format!("{count} {label}"));
    let counts = style(counts.collect::<Vec<_>>().join(", "));
    let counts = if status == ExitStatus::AsExpected { counts.green() } else { counts.red() };
    let comparison = match references {
        [] => "where every contract must hold".into(),
        _ => format!("compared with {}", references.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")),
    };
    print_line(format_args!("\ntested {}", escape_control_characters(&target.describe_location())));
    print_line(format_args!("{}, {comparison}: {counts}", escape_control_characters(&target.to_string())));
    print_line(format_outcome_counts(assessments.iter().map(|assessment| assessment.outcome)));

    let mut skip_counts: BTreeMap<&str, usize> = BTreeMap::new();
    for assessment in assessments.iter().filter(|assessment| assessment.verdict == Verdict::Skipped) {
        *skip_counts.entry(assessment.message.as_deref().unwrap_or_default()).or_default() += 1;
    }
    for (reason, count) in skip_counts {
        print_line(format_args!("{count} skipped: {}", escape_control_characters(reason)));
    }
}
