use std::path::PathBuf;

use anyhow::Result;
use indicatif::DecimalBytes;
use pi_conformance_harness::install::{Cache, Target, TargetSpec, Version};
use pi_conformance_runner::cache_contents::{CacheItem, CacheListing, PruneReport, list_cache, prune_cache, sum_bytes};
use pi_conformance_runner::exit::{ExitStatus, UsageError, Verdict, decide_exit_status};
use pi_conformance_runner::output::{escape_control_characters, print_json, print_line, print_notice};
use pi_conformance_runner::pool::ThreadPool;
use pi_conformance_runner::suite::{Suite, get_spec_or_newest, list_caveats};
use serde::Serialize;

/// Fetch, list and prune installs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance cache fetch 0.87.1 latest
  pi-conformance cache list
  pi-conformance cache prune --keep 1.11.0

PI_CONFORMANCE_CACHE moves the cache.")]
pub(super) struct CacheArgs {
    #[command(subcommand)]
    action: CacheAction,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum CacheAction {
    /// Install releases now, so that later commands need no network
    Fetch {
        /// Versions, dist-tags or tarballs [default: the newest recorded release]
        #[arg(value_name = "TARGET")]
        targets: Vec<TargetSpec>,
        /// Every recorded release
        #[arg(long, conflicts_with = "targets")]
        all: bool,
    },
    /// Show the contents of the cache, with sizes
    List,
    /// Delete everything that is not in use
    Prune {
        /// Keep this release, its compiled code and the cached Node; may be repeated
        #[arg(long, value_name = "VERSION")]
        keep: Vec<TargetSpec>,
        /// Only print what would be deleted
        #[arg(long)]
        dry_run: bool,
    },
}

/// The output of `cache fetch --json`.
#[derive(Default, Serialize)]
struct FetchReport {
    fetched: Vec<FetchedTarget>,
    failed: Vec<FailedFetch>,
}

#[derive(Serialize)]
struct FetchedTarget {
    target: String,
    version: Option<Version>,
    path: Option<PathBuf>,
    caveats: Vec<String>,
}

#[derive(Serialize)]
struct FailedFetch {
    target: String,
    reason: String,
}

pub(super) fn execute_command(args: CacheArgs, suite: &Suite) -> Result<ExitStatus> {
    let cache = Cache::from_env()?;
    match args.action {
        CacheAction::Fetch { targets, all } => return fetch_targets(targets, all, args.json, &cache, suite),
        CacheAction::List => {
            let listing = list_cache(&cache)?;
            if args.json { print_json(&listing) } else { print_listing(&listing) }
        }
        CacheAction::Prune { keep, dry_run } => {
            let kept_versions = keep.into_iter().map(require_version).collect::<Result<Vec<_>, _>>()?;
            let report = prune_cache(&cache, &kept_versions, dry_run)?;
            if args.json { print_json(&report) } else { print_prune_report(&report) }
        }
    }
    Ok(ExitStatus::AsExpected)
}

fn require_version(spec: TargetSpec) -> Result<Version, UsageError> {
    match spec {
        TargetSpec::Release(version) => Ok(version),
        _ => Err(UsageError(format!("--keep takes a version, and `{spec}` is not one"))),
    }
}

fn fetch_targets(
    mut specs: Vec<TargetSpec>,
    all: bool,
    json: bool,
    cache: &Cache,
    suite: &Suite,
) -> Result<ExitStatus> {
    let ledger = suite.load_release_index()?;
    if all {
        specs = ledger.releases().keys().cloned().map(TargetSpec::Release).collect();
    } else if specs.is_empty() {
        specs.push(get_spec_or_newest(None, &ledger)?);
    }
    let results = ThreadPool::new(None)?.map("fetching", &specs, |spec| Target::resolve(spec, cache));

    let mut report = FetchReport::default();
    for (spec, result) in specs.iter().zip(&results) {
        match result {
            Ok(target) => {
                let caveats = list_caveats(target, &ledger);
                caveats.iter().for_each(|caveat| print_notice(&format!("{target}: {caveat}")));
                if !json {
                    print_line(escape_control_characters(&format!("{target}: {}", target.location().path.display())));
                }
                let path = target.package_directory().map(PathBuf::from);
                report.fetched.push(FetchedTarget {
                    target: target.spec(),
                    version: target.version.clone(),
                    path,
                    caveats,
                });
            }
            Err(error) => {
                print_notice(&format!("could not fetch {spec}: {error:#}"));
                report.failed.push(FailedFetch { target: spec.to_string(), reason: format!("{error:#}") });
            }
        }
    }
    if json {
        print_json(&report);
    }
    let verdicts =
        results.iter().map(|result| if result.is_ok() { Verdict::AsExpected } else { Verdict::Inconclusive });
    Ok(decide_exit_status(verdicts))
}

fn print_listing(listing: &CacheListing) {
    for item in &listing.entries {
        print_line(format_item(item));
    }
    let root = escape_control_characters(&listing.root.to_string_lossy());
    print_line(format_args!("{} in {root}", DecimalBytes(listing.bytes)));
}

fn print_prune_report(report: &PruneReport) {
    let verb = if report.dry_run { "would remove" } else { "removed" };
    for (label, items) in [(verb, &report.removed), ("kept", &report.kept)] {
        for item in items {
            print_line(format_args!("{label:<13}{}", format_item(item)));
        }
    }
    print_line(format_args!("{verb} {}, kept {}", DecimalBytes(report.bytes), DecimalBytes(sum_bytes(&report.kept))));
}

fn format_item(item: &CacheItem) -> String {
    let size = DecimalBytes(item.bytes).to_string();
    let usage = if item.in_use { "  in use" } else { "" };
    escape_control_characters(&format!("{:<12} {:<18} {size:>10}{usage}", item.kind, item.key))
}
