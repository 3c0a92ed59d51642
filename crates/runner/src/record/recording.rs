//! The steps of one `record`: plan, install, verify, then run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use pi_conformance_harness::TestTarget;
use pi_conformance_harness::install::{Cache, Target, TargetSpec, Version};
use pi_conformance_ledger::{Ledger, Release, STANDALONE_VARIANT};

use crate::catalogue::Catalogue;
use crate::checkout::Checkout;
use crate::exit::{UsageError, Verdict};
use crate::output::{format_count, print_notice};
use crate::pool::ThreadPool;
use crate::record::installs::{describe_installs, describe_release, has_other_dependencies, verify_install};
use crate::record::journal::RecordJournal;
use crate::record::plan::{RecordMode, RecordPlan, RecordRequest, plan_row, select_releases};
use crate::record::recorder::{Recorder, ReleaseTarget};
use crate::record::summary::RecordSummary;
use crate::suite::Suite;
use crate::timeout_streak::TimeoutStreaks;

/// Nothing is written until every install has been verified. From then on, each row is written as it finishes.
pub fn record_ledger(
    request: &RecordRequest,
    checkout: &Checkout,
    suite: &Suite,
    catalogue: &Catalogue,
    pool: &ThreadPool,
) -> Result<RecordSummary> {
    checkout.verify_build_is_current(suite, "record")?;
    let cache = Cache::from_env()?;
    let directory = checkout.ledger_directory();
    let fingerprinter = suite.create_fingerprinter()?;
    let mut ledger = directory.read()?;
    let selected_releases = select_releases(&request.release_ranges, &ledger)?;
    let added_release = identify_added_release(&request.mode, &cache)?;
    let added_version = added_release.as_ref().map(|(version, _)| version);
    let selects_all = request.contracts.len() == catalogue.contracts().len();
    let apply_added_release = |ledger: &mut Ledger| {
        let Some((version, release)) = added_release.clone() else { return };
        match ledger.releases().get(&version) {
            Some(recorded) if selects_all && has_other_dependencies(&release, recorded) => {
                ledger.replace_release(version, release);
            }
            _ => ledger.add_release(version, release),
        }
    };
    apply_added_release(&mut ledger);

    let mut current_ledger = ledger.clone();
    current_ledger.remove_rows(|id| fingerprinter.is_stale(id, &ledger.rows()[id]));
    let journal_key = format!("{:?} {:?} {:?}", request.mode, request.release_ranges, request.contracts.keys());
    let journal = RecordJournal::open(&directory, &journal_key);
    let mut plan = build_plan(request, &current_ledger, &selected_releases, added_version)?;
    let resumed_count = skip_finished_rows(&mut plan, &journal, &current_ledger);

    let mut test_targets = install_releases(&plan, &ledger, request, suite, &cache, pool)?;
    verify_requirements(&plan, request, &test_targets)?;
    let scratch_directory = tempfile::tempdir()?;
    let is_standalone = matches!(request.mode, RecordMode::Standalone(_));
    if is_standalone {
        for test_target in test_targets.values_mut() {
            *test_target = suite.prepare_standalone(test_target, &cache, scratch_directory.path())?;
            plan.retain(|id, _| request.contracts[id].find_unmet_requirement(&test_target.target).is_none());
        }
    }

    let removed = directory.update(|ledger| {
        apply_added_release(ledger);
        ledger.remove_rows(|id| !catalogue.contracts().contains_key(id))
    })?;
    let add_streaks =
        |(release, test_target)| (release, ReleaseTarget { test_target, timeout_streaks: TimeoutStreaks::default() });
    let recorder = Recorder {
        contracts: &request.contracts,
        targets: test_targets.into_iter().map(add_streaks).collect(),
        ledger: &ledger,
        added_release: added_version,
        variant: is_standalone.then_some(STANDALONE_VARIANT),
        directory: &directory,
        fingerprinter: &fingerprinter,
        journal: &journal,
        cache: &cache,
    };
    let mut summary = RecordSummary { removed, ..recorder.record_plan(&plan, pool)? };
    journal.remove()?;
    // The ledger already had these rows.
    if resumed_count > 0 || (plan.is_empty() && !is_standalone) {
        summary.verdicts.push(Verdict::AsExpected);
    }
    Ok(summary)
}

fn identify_added_release(mode: &RecordMode, cache: &Cache) -> Result<Option<(Version, Release)>> {
    let RecordMode::AddRelease(spec) = mode else { return Ok(None) };
    if let TargetSpec::Path(path) = spec {
        let message = format!("{} is a path: only a version or a dist-tag names a release", path.display());
        return Err(UsageError(message).into());
    }
    let target = Target::resolve(spec, cache)?;
    let version = target.version.clone().context("the release has no version")?;
    Ok(Some((version, describe_release(&target))))
}

/// `current_ledger` has no stale rows.
fn build_plan(
    request: &RecordRequest,
    current_ledger: &Ledger,
    selected_releases: &BTreeSet<Version>,
    added_version: Option<&Version>,
) -> Result<RecordPlan> {
    if let RecordMode::Standalone(release) = &request.mode {
        if !current_ledger.releases().contains_key(release) {
            return Err(UsageError(format!("{release} is not a recorded release")).into());
        }
        if let Some(id) = request.contracts.keys().find(|id| current_ledger.get_snapshot(id, release).is_none()) {
            bail!("nothing was recorded: {id} must be recorded on the packages first");
        }
    }
    let mut plan = RecordPlan::new();
    for id in request.contracts.keys() {
        let mut releases = plan_row(&request.mode, current_ledger.rows().get(id), selected_releases);
        releases.extend(added_version.cloned());
        if !releases.is_empty() {
            plan.insert(id.clone(), releases);
        }
    }
    Ok(plan)
}

/// Returns the number of rows that were removed from `plan`.
fn skip_finished_rows(plan: &mut RecordPlan, journal: &RecordJournal, current_ledger: &Ledger) -> usize {
    let finished_ids = journal.list_finished_ids(current_ledger);
    if !finished_ids.is_empty() {
        let row_count = format_count(finished_ids.len(), "contract");
        print_notice(&format!("resuming after {row_count}; delete {} to start over", journal.path.display()));
    }
    plan.retain(|id, _| !finished_ids.contains(id));
    finished_ids.len()
}

fn install_releases(
    plan: &RecordPlan,
    ledger: &Ledger,
    request: &RecordRequest,
    suite: &Suite,
    cache: &Cache,
    pool: &ThreadPool,
) -> Result<BTreeMap<Version, TestTarget>> {
    let releases: BTreeSet<Version> = plan.values().flatten().cloned().collect();
    if !releases.is_empty() {
        print_notice(&format!(
            "recording {} of {} on {}",
            format_count(plan.values().map(BTreeSet::len).sum(), "cell"),
            format_count(plan.len(), "contract"),
            describe_installs(&releases, cache)
        ));
    }
    let install_release = |release: &Version| {
        let target = Target::resolve(&TargetSpec::Release(release.clone()), cache)?;
        verify_install(&target, &ledger.releases()[release])?;
        Ok((release.clone(), suite.start_target(target, cache, request.wait_timeout)?))
    };
    pool.map("installing", &Vec::from_iter(releases), install_release).into_iter().collect()
}

fn verify_requirements(
    plan: &RecordPlan,
    request: &RecordRequest,
    targets: &BTreeMap<Version, TestTarget>,
) -> Result<()> {
    for (id, releases) in plan {
        for release in releases {
            if let Some(reason) = request.contracts[id].find_unmet_requirement(&targets[release].target) {
                bail!("nothing was recorded: {id} {reason}");
            }
        }
    }
    Ok(())
}
