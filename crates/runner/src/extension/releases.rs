//! Selects the releases, and probes the extension on each.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use pi_conformance_harness::check_sandbox;
use pi_conformance_harness::install::{Cache, Range, Registry, Target, TargetSpec, Version};
use pi_conformance_ledger::Ledger;

use super::probe::probe_extension;
use super::report::{ExtensionReleaseResult, ExtensionReport};
use super::source::{ExtensionSource, NPM_PREFIX};
use crate::exit::UsageError;
use crate::output::print_notice;
use crate::pool::ThreadPool;
use crate::suite::Suite;

pub struct ExtensionOptions {
    /// A file, a directory, or `npm:` and a package spec.
    pub source: String,
    /// By default, every release from the oldest recorded one.
    pub release_range: Option<Range>,
    /// Allows a published extension to run on a machine without a sandbox.
    pub allow_unsandboxed: bool,
    pub wait_timeout: Duration,
    pub thread_pool: ThreadPool,
    /// Lists the hooks of the Pi package in the given directory.
    pub list_known_hooks: fn(&Path) -> Result<BTreeSet<String>>,
}

pub fn check_extension(options: &ExtensionOptions, suite: &Suite) -> Result<ExtensionReport> {
    let is_sandboxed = decide_sandboxing(options)?;
    let cache = Cache::from_env()?;
    let source = ExtensionSource::prepare(&options.source, &cache)?;
    let versions = select_releases(options.release_range.as_ref(), &suite.load_release_index()?)?;

    let probe_release = |result: &mut ExtensionReleaseResult| {
        let target = Target::resolve(&TargetSpec::Release(result.version.clone()), &cache)?;
        result.location = Some(target.location());
        let known_hooks =
            (options.list_known_hooks)(target.package_directory().context("the release has no package")?)?;
        let mut target = suite.start_target(target, &cache, options.wait_timeout)?;
        // Third-party code must not write to the compile cache that later runs load from.
        target.compile_cache = None;
        probe_extension(&target, &source, &known_hooks, is_sandboxed)
    };
    let releases = options.thread_pool.map(&source.display_name, &versions, |version| {
        let mut result = ExtensionReleaseResult::new(version.clone(), source.declares_release(version));
        match probe_release(&mut result) {
            Ok(behavior) => result.set_behavior(behavior),
            Err(error) => result.set_inconclusive(format!("{error:#}")),
        }
        result
    });

    let mut report = ExtensionReport {
        extension: source.display_name.clone(),
        sandboxed: is_sandboxed,
        peer_ranges: source.peer_ranges.iter().map(|(name, peer)| (name.clone(), peer.text.clone())).collect(),
        releases,
    };
    report.mark_unbuilt_failures_inconclusive(&source.unbuilt_packages);
    Ok(report)
}

/// A local extension is the user's own choice of code, so it may run without a sandbox.
fn decide_sandboxing(options: &ExtensionOptions) -> Result<bool> {
    let Err(error) = check_sandbox() else { return Ok(true) };
    if options.source.starts_with(NPM_PREFIX) && !options.allow_unsandboxed {
        bail!(
            "no sandbox is available: {error:#}. Pass --unsandboxed to run this published extension with access to \
             your files and your network"
        );
    }
    print_notice(&format!("running without a sandbox: {error:#}"));
    Ok(false)
}

/// Selects from the recorded releases and those in the registry.
fn select_releases(range: Option<&Range>, ledger: &Ledger) -> Result<Vec<Version>, UsageError> {
    let mut versions: BTreeSet<Version> = ledger.releases().keys().cloned().collect();
    let oldest_recorded = versions.first().cloned();
    match Registry::fetch() {
        Ok(registry) => versions.extend(registry.versions.into_keys()),
        Err(error) => print_notice(&format!("testing recorded releases only: {error:#}")),
    }
    versions.retain(|version| match range {
        Some(range) => range.satisfies(version),
        None => version.pre.is_empty() && Some(version) >= oldest_recorded.as_ref(),
    });
    if versions.is_empty() {
        return Err(UsageError("no release of Pi is in the range of --releases".into()));
    }
    Ok(versions.into_iter().collect())
}
