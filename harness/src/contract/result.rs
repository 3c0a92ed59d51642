//! The result of running a contract.

use std::collections::BTreeSet;
use std::time::Duration;

use pi_conformance_ledger::{Outcome, Snapshot};

use super::evidence::Evidence;

#[derive(Clone, Debug)]
pub struct ContractResult {
    pub outcome: Outcome,
    /// None when the contract was not run or was inconclusive.
    pub snapshot: Option<Snapshot>,
    /// For people: what failed with which values, or why there is no snapshot.
    pub details: Vec<String>,
    pub evidence: Evidence,
    pub duration: Duration,
    /// Of Pi and all its descendants. Zero on Windows.
    pub pi_cpu_time: Duration,
    /// The label of the wait that reached the timeout. A hang that the caller expected does not count.
    pub timed_out_wait: Option<String>,
    pub completed_waits: BTreeSet<String>,
    /// Paths below `fixtures/`, without their imports and without the harness's own fixtures.
    pub loaded_fixtures: BTreeSet<String>,
    /// The names given to `begin_step`. All but the last have passed.
    pub steps: Vec<&'static str>,
}

impl ContractResult {
    pub fn not_run(reason: String) -> Self {
        Self {
            outcome: Outcome::NotRun,
            snapshot: None,
            details: vec![reason],
            evidence: Evidence::default(),
            duration: Duration::ZERO,
            pi_cpu_time: Duration::ZERO,
            timed_out_wait: None,
            completed_waits: BTreeSet::new(),
            loaded_fixtures: BTreeSet::new(),
            steps: Vec::new(),
        }
    }

    pub fn inconclusive(reason: String) -> Self {
        Self { outcome: Outcome::Inconclusive, ..Self::not_run(reason) }
    }
}
