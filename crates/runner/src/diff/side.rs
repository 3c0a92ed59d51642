//! The snapshots of one of the two Pis.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use pi_conformance_harness::install::{Cache, Registry, Target, TargetLocation, TargetOrigin, TargetSpec, Version};
use pi_conformance_harness::{Contract, Outcome, Snapshot, TestTarget};
use pi_conformance_ledger::{Cell, Confirmation, Ledger, MissingReason, confirm_result};
use serde::Serialize;

use crate::catalogue::ContractSelection;
use crate::execution::{MissingSnapshot, extract_snapshot};
use crate::pool::ThreadPool;
use crate::suite::{Suite, format_caveat, list_caveats};
use crate::timeout_streak::TimeoutStreaks;

pub struct DiffRequest<'a> {
    pub before: TargetSpec,
    pub after: TargetSpec,
    pub contracts: &'a ContractSelection,
    /// Whether recorded releases are run too.
    pub rerun: bool,
    pub wait_timeout: Duration,
}

#[derive(Serialize)]
pub struct DiffSide {
    #[serde(rename = "target")]
    pub name: String,
    pub version: Option<Version>,
    /// False if it was read from the ledger.
    #[serde(rename = "run")]
    pub was_run: bool,
    /// None if it was read from the ledger.
    pub location: Option<TargetLocation>,
    pub caveats: Vec<String>,
    /// The contracts whose run on a recorded release did not give the recorded snapshot.
    #[serde(rename = "unlike_the_ledger")]
    pub ledger_mismatches: Vec<String>,
    #[serde(skip)]
    pub(crate) snapshots: BTreeMap<String, Result<Snapshot, MissingSnapshot>>,
}

enum SideSource {
    Ledger(Version),
    Run(Box<TestTarget>),
}

pub fn load_diff_sides(
    request: &DiffRequest,
    suite: &Suite,
    ledger: &Ledger,
    pool: &ThreadPool,
) -> Result<[DiffSide; 2]> {
    let cache = Cache::from_env()?;
    let prepare_source = |spec: &TargetSpec| -> Result<SideSource> {
        let spec = match spec {
            TargetSpec::Tag(tag) => TargetSpec::Release(Registry::fetch()?.resolve_tag(tag)?.clone()),
            _ => spec.clone(),
        };
        if let TargetSpec::Release(release) = &spec
            && !request.rerun
            && ledger.releases().contains_key(release)
        {
            return Ok(SideSource::Ledger(release.clone()));
        }
        let test_target = suite.start_target(Target::resolve(&spec, &cache)?, &cache, request.wait_timeout)?;
        Ok(SideSource::Run(Box::new(test_target)))
    };
    // Both are prepared first, so that an error in the second does not wait for a run of the first.
    let sources = [prepare_source(&request.before)?, prepare_source(&request.after)?];
    Ok(sources.map(|source| match source {
        SideSource::Ledger(release) => read_side(release, request.contracts, ledger),
        SideSource::Run(test_target) => run_side(&test_target, request.contracts, ledger, &cache, pool),
    }))
}

fn read_side(release: Version, contracts: &ContractSelection, ledger: &Ledger) -> DiffSide {
    let read_cell = |id: &str| {
        let reason = match ledger.rows().get(id).and_then(|row| row.cells.get(&release)) {
            Some(Cell::Recorded(snapshot)) => return Ok(Snapshot::clone(snapshot)),
            Some(Cell::Missing(reason)) => *reason,
            None => MissingReason::NotRecorded,
        };
        let reason = format!("the ledger's cell is missing ({reason}); `--rerun` runs the contract");
        Err(MissingSnapshot { outcome: Outcome::NotRun, reason })
    };
    DiffSide {
        name: release.to_string(),
        version: Some(release.clone()),
        was_run: false,
        location: None,
        caveats: ledger.releases()[&release].inexact.iter().map(|difference| format_caveat(difference)).collect(),
        ledger_mismatches: Vec::new(),
        snapshots: contracts.keys().map(|id| (id.clone(), read_cell(id))).collect(),
    }
}

fn run_side(
    test_target: &TestTarget,
    contracts: &ContractSelection,
    ledger: &Ledger,
    cache: &Cache,
    pool: &ThreadPool,
) -> DiffSide {
    let target = &test_target.target;
    let timeout_streaks = TimeoutStreaks::default();
    let run_and_confirm = |id: &str, contract: &Contract| {
        let expected_snapshots = list_expected_snapshots(id, target.version.as_ref(), ledger);
        let run_once = || match timeout_streaks.run_contract(contract, test_target, &expected_snapshots) {
            Ok(result) => extract_snapshot(id, result, cache),
            Err(error) => Err(MissingSnapshot { outcome: Outcome::Inconclusive, reason: error.to_string() }),
        };
        let first = run_once()?;
        if expected_snapshots.contains(&&first) {
            return Ok(first);
        }
        match confirm_result(&first, run_once) {
            Confirmation::Confirmed => Ok(first),
            Confirmation::Contradicted(second) => Err(MissingSnapshot::from_differing_runs(&first, &second)),
            Confirmation::Failed(missing) => Err(missing),
        }
    };
    let jobs = Vec::from_iter(contracts);
    let results = pool.map(&target.to_string(), &jobs, |(id, contract)| run_and_confirm(id, contract));
    let snapshots: BTreeMap<String, _> = contracts.keys().cloned().zip(results).collect();

    let mut ledger_mismatches = Vec::new();
    if let (TargetOrigin::Release, Some(version)) = (&target.origin, &target.version) {
        for (id, result) in &snapshots {
            if let (Ok(actual), Some(recorded)) = (result, ledger.get_snapshot(id, version))
                && actual != recorded
            {
                ledger_mismatches.push(id.clone());
            }
        }
    }
    DiffSide {
        name: target.spec(),
        version: target.version.clone(),
        was_run: true,
        location: Some(target.location()),
        caveats: list_caveats(target, ledger),
        ledger_mismatches,
        snapshots,
    }
}

/// The snapshots that need no confirmation. A Pi without a version may behave like any release.
fn list_expected_snapshots<'a>(id: &str, version: Option<&Version>, ledger: &'a Ledger) -> Vec<&'a Snapshot> {
    match (ledger.rows().get(id), version) {
        (None, _) => Vec::new(),
        (Some(row), Some(version)) => row.find_nearest_snapshots(version),
        (Some(row), None) => row.snapshots().map(|(_, snapshot)| snapshot).collect(),
    }
}
