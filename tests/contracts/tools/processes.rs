use pi_conformance_harness::prelude::*;

use super::run_tool;
use crate::process_tree::{TREE_GATE, build_process_tree_command, wait_for_process_tree, wait_for_process_tree_exit};

/// `abort` kills the whole process tree of a running bash tool.
#[contract(source = "docs/rpc-commands.md#abort", covers = "command:abort tool:bash", gate = "QG-006", needs = "linux")]
async fn abort_kills_the_tree() {
    let never = Gate::new();
    let pi = Pi::new()
        .with_gate(TREE_GATE, &never)
        .with_replies([reply_with_tool_call("bash", json!({"command": build_process_tree_command()}))]);
    let pi = pi.snapshot_events(["tool_execution_end"]).start_rpc().await;
    pi.call_command(build_prompt("go")).await;
    wait_for_process_tree(&pi, &never).await;

    pi.call_command(build_abort()).await;

    pi.wait_until_settled().await;
    wait_for_process_tree_exit(&pi).await;
}

/// `abort_bash` kills the whole process tree of a running `bash` command.
#[contract(source = "docs/rpc-commands.md#abort_bash", covers = "command:abort_bash", gate = "QG-006", needs = "linux")]
async fn abort_bash_kills_the_tree() {
    let never = Gate::new();
    let pi = Pi::new().with_gate(TREE_GATE, &never).snapshot_events(["response:bash data.cancelled"]).start_rpc().await;
    let running = pi.send_command(build_bash(&build_process_tree_command()));
    wait_for_process_tree(&pi, &never).await;

    pi.call_command(build_command("abort_bash")).await;

    pi.wait_for_response(&running).await;
    wait_for_process_tree_exit(&pi).await;
}

/// When the bash tool's timeout passes, its whole process tree is killed and the model is told.
#[contract(source = "docs/cli.md#tools dist/core/tools/bash.js", covers = "tool:bash", needs = "linux")]
async fn timeout_kills_the_tree() {
    let never = Gate::new();
    let blocks = reply_with_tool_call("bash", json!({"command": build_process_tree_command(), "timeout": 2}));

    let result = run_tool(Pi::new().with_gate(TREE_GATE, &never), blocks).await;

    assert_precondition("the grandchild started in time", never.arrival_count(), eq(1));
    check_that("it is an error", result.failed, eq(true));
    check_that("the model is told why", result.result, contains("timed out"));
    wait_for_process_tree_exit(&result.pi).await;
}
