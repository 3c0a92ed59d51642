//! A tree of processes, for the contracts that end one.

use pi_conformance_harness::prelude::*;

pub(crate) const TREE_GATE: &str = "grandchild";

/// A command whose grandchild blocks at [`TREE_GATE`], and would outlive a kill of the shell alone.
pub(crate) fn build_process_tree_command() -> String {
    format!("({} & wait) & wait", build_gate_command(TREE_GATE))
}

pub(crate) async fn wait_for_process_tree(pi: &PiProcess, gate: &Gate) {
    pi.wait_for_gate("the grandchild starts", gate).await;
    assert_precondition(
        "the shell, its child and its grandchild are alive",
        pi.list_descendants().len(),
        is_at_least(3),
    );
}

pub(crate) async fn wait_for_process_tree_exit(pi: &PiProcess) {
    pi.wait_until("no process is left", || pi.list_descendants().is_empty()).await;
}
