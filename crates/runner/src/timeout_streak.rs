//! Stops a run on a Pi that hangs in every contract, which would otherwise take hours.

use std::collections::{BTreeMap, BTreeSet};

use pi_conformance_harness::{Contract, ContractResult, Snapshot, TestTarget};
use serde::{Deserialize, Serialize};

use crate::output::print_notice;
use crate::shared_log::SharedLog;

const MAX_CONSECUTIVE_TIMEOUTS: usize = 10;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("stopped, because {MAX_CONSECUTIVE_TIMEOUTS} contracts in a row timed out waiting for \"{wait_label}\"")]
pub struct RepeatedTimeoutError {
    pub wait_label: String,
}

/// How the waits of one contract ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WaitSummary {
    pub timed_out_wait: Option<String>,
    pub completed_waits: BTreeSet<String>,
}

impl From<&ContractResult> for WaitSummary {
    fn from(result: &ContractResult) -> Self {
        Self { timed_out_wait: result.timed_out_wait.clone(), completed_waits: result.completed_waits.clone() }
    }
}

/// Counts consecutive timeouts on one target, by the label of the wait.
#[derive(Default)]
pub struct TimeoutStreaks {
    /// Starts at the first timeout.
    log: SharedLog<WaitSummary>,
}

impl TimeoutStreaks {
    pub fn new(log: SharedLog<WaitSummary>) -> Self {
        Self { log }
    }

    /// Runs `contract` unless the limit has been reached. A timeout that `expected_snapshots` has is not counted.
    pub fn run_contract(
        &self,
        contract: &Contract,
        test_target: &TestTarget,
        expected_snapshots: &[&Snapshot],
    ) -> Result<ContractResult, RepeatedTimeoutError> {
        self.check_limit()?;
        let result = contract.run(test_target, expected_snapshots);
        let mut waits = WaitSummary::from(&result);
        if result.snapshot.as_ref().is_some_and(|snapshot| expected_snapshots.contains(&snapshot)) {
            waits.timed_out_wait = None;
        }
        self.add_result(&waits);
        Ok(result)
    }

    pub fn add_result(&self, waits: &WaitSummary) {
        if waits.timed_out_wait.is_none() && self.log.read_entries().is_empty() {
            return;
        }
        if let Err(error) = self.log.append_entry(waits.clone()) {
            print_notice(&format!("could not count a timeout, so the run will not stop early: {error}"));
        }
    }

    /// Once this fails, it keeps failing.
    ///
    /// Only a contract that completed a wait resets its count: one that never reached the wait says nothing about it.
    pub fn check_limit(&self) -> Result<(), RepeatedTimeoutError> {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for waits in self.log.read_entries() {
            let timed_out_wait = waits.timed_out_wait;
            // A contract may complete a wait once and time out at it later.
            counts.retain(|label, _| timed_out_wait.as_ref() == Some(label) || !waits.completed_waits.contains(label));
            if let Some(wait_label) = timed_out_wait {
                let count = counts.entry(wait_label.clone()).or_default();
                *count += 1;
                if *count == MAX_CONSECUTIVE_TIMEOUTS {
                    return Err(RepeatedTimeoutError { wait_label });
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `t` times out at the wait, `o` times out at another, `c` completes the wait and `-` never reaches it.
    #[rstest::rstest]
    #[case::nine("ttttttttt", false)]
    #[case::ten("tttttttttt", true)]
    #[case::unrelated_contracts_between("ttttt--o-ttttt", true)]
    #[case::reset_by_completion("tttttcttttt", false)]
    #[case::different_waits("tttttooooo", false)]
    #[case::stays_stopped("ttttttttttc", true)]
    fn stops_after_ten_timeouts_at_one_wait(#[case] results: &str, #[case] expected_to_stop: bool) {
        let streaks = TimeoutStreaks::default();
        for result in results.chars() {
            let mut waits = WaitSummary::default();
            match result {
                't' => waits.timed_out_wait = Some("agent_settled".into()),
                'o' => waits.timed_out_wait = Some("exit".into()),
                'c' => waits.completed_waits = ["agent_settled".into()].into(),
                _ => {}
            }
            streaks.add_result(&waits);
        }
        assert_eq!(streaks.check_limit().is_err(), expected_to_stop);
    }
}
