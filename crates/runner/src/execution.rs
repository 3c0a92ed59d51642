//! Runs one contract for its snapshot, as `record`, `diff` and `bisect` do.

use pi_conformance_harness::install::Cache;
use pi_conformance_harness::{Contract, ContractResult, Outcome, Snapshot, TestTarget};
use serde::Serialize;

use crate::evidence::save_evidence;
use crate::output::format_unified_diff;

/// Why there is no snapshot: the contract was not run, or was inconclusive.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MissingSnapshot {
    pub outcome: Outcome,
    pub reason: String,
}

impl MissingSnapshot {
    pub fn from_differing_runs(first: &Snapshot, second: &Snapshot) -> Self {
        let diff = format_unified_diff(("first", first), ("second", second));
        Self { outcome: Outcome::Inconclusive, reason: format!("two runs differ\n{diff}") }
    }
}

pub fn run_for_snapshot(
    id: &str,
    contract: &Contract,
    test_target: &TestTarget,
    cache: &Cache,
    expected_snapshots: &[&Snapshot],
) -> Result<Snapshot, MissingSnapshot> {
    extract_snapshot(id, contract.run(test_target, expected_snapshots), cache)
}

/// Saves the evidence of an inconclusive `result`.
pub fn extract_snapshot(id: &str, result: ContractResult, cache: &Cache) -> Result<Snapshot, MissingSnapshot> {
    if let Some(snapshot) = result.snapshot {
        return Ok(snapshot);
    }
    let mut reason = result.details.join("\n");
    if result.outcome == Outcome::Inconclusive {
        reason += &format!("\nevidence: {}", save_evidence(cache, id, &result.evidence));
    }
    Err(MissingSnapshot { outcome: result.outcome, reason })
}
