//! Searches each subject's boundaries, and combines the searches into one report.

use std::collections::BTreeMap;

use anyhow::Result;
use pi_conformance_harness::install::{Cache, Version};
use pi_conformance_ledger::search::{BoundaryIndices, SearchPlan, SearchResult, search_boundaries};
use pi_conformance_ledger::{ChangeKind, Ledger};

use crate::bisect::observation::Observation;
use crate::bisect::releases::ReleaseRange;
use crate::bisect::report::{
    BisectReport, Boundary, BoundaryChange, UnchangedSubject, UnconfirmedReason, UnconfirmedResult, UntestableRelease,
};
use crate::bisect::runner::{BisectRunner, BisectSubject};
use crate::changelog::extract_release_notes;
use crate::output::Progress;
use crate::suite::Suite;

/// With `exhaustive`, every release is run and the ledger's results are not used.
pub fn run_bisection(
    subjects: &[BisectSubject],
    range: &ReleaseRange,
    exhaustive: bool,
    suite: &Suite,
    ledger: &Ledger,
    cache: &Cache,
) -> Result<BisectReport> {
    let releases = range.releases.as_slice();
    let mut runner = BisectRunner::new(suite, ledger, cache, &releases[0]);
    let mut searches = Vec::new();
    for subject in subjects {
        let recorded = if exhaustive { BTreeMap::new() } else { read_recorded_results(subject, releases, ledger) };
        let recorded_indices = recorded.keys().copied().collect();
        let progress = Progress::open_ended(&format!("bisecting {}", subject.contract_id().unwrap_or("the command")));
        let plan = SearchPlan { release_count: releases.len(), recorded, exhaustive };
        let result = search_boundaries(plan, |index| {
            runner.run_subject(subject, &releases[index]).inspect(|_| progress.advance())
        })?;
        searches.push(SubjectSearch { subject, releases, recorded_indices, exhaustive, result });
    }
    Ok(build_report(&searches, range, &runner))
}

fn read_recorded_results(
    subject: &BisectSubject,
    releases: &[Version],
    ledger: &Ledger,
) -> BTreeMap<usize, Observation> {
    let mut results = BTreeMap::new();
    for (index, release) in releases.iter().enumerate() {
        if let Some(snapshot) = subject.contract_id().and_then(|id| ledger.get_snapshot(id, release)) {
            results.insert(index, Observation::Snapshot(snapshot.clone()));
        }
    }
    results
}

fn build_report(searches: &[SubjectSearch], range: &ReleaseRange, runner: &BisectRunner) -> BisectReport {
    let mut report = BisectReport {
        releases: range.releases.clone(),
        registry_reached: range.registry.is_some(),
        ..BisectReport::default()
    };
    let mut boundaries = BTreeMap::new();
    for search in searches {
        for indices in &search.result.boundaries {
            let boundary = boundaries.entry(*indices).or_insert_with(|| build_boundary(*indices, range, runner));
            boundary.changes.push(search.describe_change(*indices));
        }
        report.unconfirmed.extend(search.list_unconfirmed_results());
        if search.result.boundaries.is_empty() && search.result.unconfirmed.is_empty() {
            report.unchanged.push(search.describe_unchanged());
        }
    }
    report.boundaries = boundaries.into_values().collect();

    for (index, release) in range.releases.iter().enumerate() {
        if let Some(install) = runner.find_install(release) {
            report.tested.push(release.clone());
            report.locations.insert(release.clone(), install.location.clone());
        }
        if !searches.iter().all(|search| search.result.is_visited(index)) {
            report.untried.push(release.clone());
        } else if !runner.installs.contains_key(release) {
            report.read_from_the_ledger.push(release.clone());
        }
    }
    for ((release, id), reason) in runner.untestable_reasons.clone() {
        report.untestable.push(UntestableRelease { id, release, reason });
    }
    report
}

/// The result has no `changes` yet.
fn build_boundary(indices: BoundaryIndices, range: &ReleaseRange, runner: &BisectRunner) -> Boundary {
    let (before, after) = (&range.releases[indices.before], &range.releases[indices.after]);
    let installs = [runner.find_install(before), runner.find_install(after)];
    let changelog = runner.find_install(after).map_or("", |install| &install.changelog);
    let changelog = extract_release_notes(changelog, before, after);
    let not_in_the_registry = changelog
        .iter()
        .map(|notes| notes.version.clone())
        .filter(|version| !range.releases.contains(version) && range.is_missing_from_registry(version))
        .collect();
    Boundary {
        before: before.clone(),
        after: after.clone(),
        published: installs.map(|install| install?.published.clone()),
        skipped: range.releases[indices.before + 1..indices.after].to_vec(),
        not_in_the_registry,
        caveats: installs.iter().flatten().flat_map(|install| install.caveats.clone()).collect(),
        changes: Vec::new(),
        changelog,
    }
}

struct SubjectSearch<'a> {
    subject: &'a BisectSubject,
    releases: &'a [Version],
    /// The releases whose first result comes from the ledger.
    recorded_indices: Vec<usize>,
    exhaustive: bool,
    result: SearchResult<Observation>,
}

impl SubjectSearch<'_> {
    fn contract_id(&self) -> Option<String> {
        self.subject.contract_id().map(String::from)
    }

    fn describe_change(&self, indices: BoundaryIndices) -> BoundaryChange {
        let (before, after) = (&self.result.results[&indices.before], &self.result.results[&indices.after]);
        let change = match (self.subject, before, after) {
            (BisectSubject::Contract { contract, .. }, Observation::Snapshot(before), Observation::Snapshot(after)) => {
                ChangeKind::classify(before.outcome, after.outcome, contract.is_disputed())
            }
            (_, Observation::Command(before), _) if before.is_success() => ChangeKind::Regressed,
            _ => ChangeKind::Fixed,
        };
        let (before_title, after_title) =
            (self.releases[indices.before].to_string(), self.releases[indices.after].to_string());
        BoundaryChange {
            id: self.contract_id(),
            change,
            before: before.summarize(),
            after: after.summarize(),
            details: before.format_comparison(&before_title, after, &after_title),
        }
    }

    fn list_unconfirmed_results(&self) -> Vec<UnconfirmedResult> {
        let mut unconfirmed = Vec::new();
        for (index, second) in &self.result.unconfirmed {
            let first = &self.result.results[index];
            let (reason, details) = match second {
                None => (UnconfirmedReason::Untestable, String::new()),
                Some(second) if self.recorded_indices.contains(index) => {
                    (UnconfirmedReason::DiffersFromLedger, first.format_comparison("ledger", second, "last run"))
                }
                Some(second) => (UnconfirmedReason::Flaky, first.format_comparison("first run", second, "last run")),
            };
            let release = self.releases[*index].clone();
            unconfirmed.push(UnconfirmedResult { id: self.contract_id(), release, reason, details });
        }
        unconfirmed
    }

    fn describe_unchanged(&self) -> UnchangedSubject {
        let newest = self.result.results.last_key_value();
        let is_required = |index: &&usize| self.exhaustive || [0, self.releases.len() - 1].contains(index);
        let get_release = |index: &usize| self.releases[*index].clone();
        UnchangedSubject {
            id: self.contract_id(),
            releases: self.result.results.keys().map(get_release).collect(),
            result: newest.map(|(_, observation)| observation.summarize()),
            details: newest
                .map(|(index, observation)| observation.format_output(&get_release(index).to_string()))
                .unwrap_or_default(),
            missing: self.result.untestable.iter().filter(is_required).map(get_release).collect(),
        }
    }
}
