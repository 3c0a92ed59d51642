use pi_conformance_harness::prelude::*;

use crate::process_tree::{TREE_GATE, build_process_tree_command, wait_for_process_tree, wait_for_process_tree_exit};

/// After a turn, closing stdin makes Pi exit with 0, with no signal sent.
#[contract(source = "docs/rpc.md#shutdown", gate = "QG-002")]
async fn closed_stdin_exits_cleanly() {
    let pi = Pi::new().with_replies([reply_with_text("hello")]).snapshot_events(["exit"]).start_rpc().await;
    pi.run_turn("go").await;

    let all = pi.close_and_wait().await;

    check_that("Pi exits with 0", all.find_last("exit").get_path("code"), eq(0));
    check_that("stdout held only records", all.find_all("not_json"), has_length(0));
}

/// SIGTERM makes Pi exit by itself with 143, although stdin is open.
#[contract(source = "docs/rpc.md#shutdown", needs = "unix")]
async fn sigterm_exits_with_143() {
    let pi = Pi::new().snapshot_events(["exit"]).start_rpc().await;

    pi.send_signal(Signal::Term);

    check_that("Pi exits with 143", pi.wait_for_exit().await.find_last("exit").get_path("code"), eq(143));
}

/// When Pi is shut down while a tool runs, it exits and leaves none of the tool's processes running.
#[contract(source = "docs/rpc.md#shutdown", gate = "QG-002 QG-006", needs = "linux")]
#[case::closed_stdin(|pi: &PiProcess| pi.close_stdin())]
#[case::sigterm(|pi: &PiProcess| pi.send_signal(Signal::Term))]
async fn leaves_nothing_running(#[case] shut_down: fn(&PiProcess)) {
    let never = Gate::new();
    let pi = Pi::new()
        .with_gate(TREE_GATE, &never)
        .with_replies([reply_with_tool_call("bash", json!({"command": build_process_tree_command()}))]);
    // The killed tool's result may still reach the model before Pi is gone.
    let pi = pi.with_replies([reply_with_text("late")]).snapshot_events(["exit"]).start_rpc().await;
    pi.call_command(build_prompt("go")).await;
    wait_for_process_tree(&pi, &never).await;

    shut_down(&pi);

    pi.wait_for_exit().await;
    wait_for_process_tree_exit(&pi).await;
}
