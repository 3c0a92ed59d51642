//! The `extension` subcommand.

use std::collections::BTreeSet;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use console::style;
use pi_conformance_harness::install::Range;
use pi_conformance_inventory::list_surface_names;
use pi_conformance_runner::Suite;
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::extension::{
    ExtensionBehavior, ExtensionOptions, ExtensionReleaseResult, ExtensionReport, check_extension,
};
use pi_conformance_runner::output::{join_with_commas, print_json, print_line};
use pi_conformance_runner::single_line::escape_single_line;

use crate::arguments::{JobsArgs, TimeoutArgs};

/// Report on which Pi releases an extension works
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance extension ./my-extension
  pi-conformance extension npm:pi-web-access --releases '>=1.3'")]
pub(super) struct ExtensionArgs {
    /// A file, a package directory, or npm:NAME[@VERSION]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    source: String,
    /// A semver range [default: every release from the oldest recorded one]
    #[arg(long, value_name = "RANGE", value_parser = parse_release_range)]
    releases: Option<Range>,
    /// Allow an npm: source to run on a machine without a sandbox, with access to your files and network
    #[arg(long)]
    unsandboxed: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    timeout: TimeoutArgs,
    #[command(flatten)]
    jobs: JobsArgs,
}

/// npm reads a blank range as `*`, but a blank flag value usually comes from an unset shell variable.
fn parse_release_range(text: &str) -> Result<Range> {
    anyhow::ensure!(!text.trim().is_empty(), "expected a semver range, such as '>=1.3'");
    Ok(Range::parse(text)?)
}

pub(super) fn execute_command(args: ExtensionArgs, suite: &Suite) -> Result<ExitStatus> {
    let options = ExtensionOptions {
        source: args.source,
        release_range: args.releases,
        allow_unsandboxed: args.unsandboxed,
        wait_timeout: args.timeout.resolve_wait_timeout()?,
        thread_pool: args.jobs.create_thread_pool()?,
        list_known_hooks: |package_directory| list_surface_names(package_directory, "hook"),
    };
    let report = check_extension(&options, suite)?;
    if args.json {
        print_json(&report);
    } else {
        print_report(&report);
    }
    Ok(report.exit_status())
}

fn print_report(report: &ExtensionReport) {
    print_line(style(escape_single_line(&report.extension)).bold());
    let locations = report.releases.iter().filter_map(|release| release.location.as_ref());
    let nodes = locations.filter_map(|location| location.node_version.as_ref().zip(location.node_path.as_ref()));
    for (version, path) in BTreeSet::from_iter(nodes) {
        print_line(escape_single_line(&format!("on Node {version} ({})", path.display())));
    }
    let groups = report.releases.chunk_by(|left, right| {
        left.behavior == right.behavior && left.inconclusive_reason == right.inconclusive_reason
    });
    groups.for_each(print_release_group);
    print_summary(report);
}

/// `releases` are consecutive and have the same result.
fn print_release_group(releases: &[ExtensionReleaseResult]) {
    let release = &releases[0];
    let heading = match release.works {
        None => style("could not tell").yellow(),
        Some(true) => style("works").green(),
        Some(false) if release.loads() => style("loads, but does not work").red(),
        Some(false) => style("does not load").red(),
    };
    print_line(format_args!("\n{}: {heading}", format_version_span(releases)));
    let behavior_lines = release.behavior.iter().flat_map(format_behavior);
    for line in behavior_lines.chain(release.inconclusive_reason.clone()) {
        print_line(format_args!("  {}", escape_single_line(&line)));
    }
}

fn format_behavior(behavior: &ExtensionBehavior) -> Vec<String> {
    let format_names =
        |names: &BTreeSet<String>| if names.is_empty() { "none".into() } else { join_with_commas(names) };
    let mut lines: Vec<String> = behavior.problems.iter().map(|problem| format!("problem:     {problem}")).collect();
    if behavior.loads && behavior.turn_completes {
        lines.push(format!("tools:       {}", format_names(&behavior.tools)));
        lines.push(format!("commands:    {}", format_names(&behavior.commands)));
        lines.push(format!("offered:     {}", format_names(&behavior.offered_tools)));
        let inactive_tools = &behavior.tools - &behavior.offered_tools;
        if !inactive_tools.is_empty() {
            lines.push(format!("not offered: {}", format_names(&inactive_tools)));
        }
        lines.push(format!("completes:   a turn{}", if behavior.shuts_down { " and the shutdown" } else { "" }));
    }
    lines
}

fn print_summary(report: &ExtensionReport) {
    let releases = &report.releases;
    let peer_ranges = if report.peer_ranges.is_empty() {
        "no peer range".into()
    } else {
        escape_single_line(&join_with_commas(report.peer_ranges.iter().map(|(name, range)| format!("{name} {range}"))))
    };
    print_line(format_args!(
        "\ndeclared: {} ({peer_ranges})",
        format_version_spans(releases, |release| release.declared)
    ));
    print_line(format_args!("loads on: {}", format_version_spans(releases, ExtensionReleaseResult::loads)));
    print_line(format_args!("works on: {}", format_version_spans(releases, |release| release.works == Some(true))));
    if releases.iter().any(ExtensionReleaseResult::fails_declared_range) {
        let spans = format_version_spans(releases, ExtensionReleaseResult::fails_declared_range);
        print_line(style(format!("It fails on declared releases: {spans}")).red());
    } else if !releases.iter().any(|release| release.declared) {
        print_line(style("No declared release was tested.").yellow());
    }
    print_line("\nLoading and one turn are weaker evidence than the extension's own tests. To run those on a release:");
    print_line("  pi-conformance exec --pi VERSION -- npm test");
}

fn format_version_spans(releases: &[ExtensionReleaseResult], predicate: fn(&ExtensionReleaseResult) -> bool) -> String {
    let groups = releases.chunk_by(|left, right| predicate(left) == predicate(right));
    let spans: Vec<String> = groups.filter(|group| predicate(&group[0])).map(format_version_span).collect();
    if spans.is_empty() { "none of these".into() } else { spans.join(", ") }
}

fn format_version_span(releases: &[ExtensionReleaseResult]) -> String {
    match releases {
        [first, .., last] => format!("{} to {}", first.version, last.version),
        _ => join_with_commas(releases.iter().map(|release| &release.version)),
    }
}
