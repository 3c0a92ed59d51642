use pi_conformance_harness::prelude::*;

/// Aborting an idle Pi succeeds, starts and settles nothing, and does not touch the next turn.
#[contract(source = "docs/rpc-commands.md#abort", covers = "command:abort", gate = "QG-002")]
async fn does_nothing_when_idle() {
    let pi = Pi::new().with_replies([reply_with_text("hello")]).snapshot_events(TURN_EVENTS).start_rpc().await;

    pi.call_command(build_abort()).await;

    check_that("the next turn finishes", pi.run_turn("go").await.stop_reason(), eq("stop"));
    check_that("only that turn settles", pi.close_and_wait().await.find_all("agent_settled"), has_length(1));
}

/// Aborting a turn while it streams ends it as aborted, keeps the text that had arrived, and frees Pi for the next.
#[contract(source = "docs/rpc-commands.md#abort", covers = "command:abort", gate = "QG-002")]
async fn keeps_the_partial_text() {
    let never = Gate::new();
    let pi = Pi::new()
        .with_replies([reply_with_text("half").pause_at_gate(&never), reply_with_text("whole")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;
    pi.prompt_until_streaming("go").await;

    pi.call_command(build_abort()).await;

    check_that("Pi is idle when it responds", pi.get_state().await.get_path("isStreaming"), eq(false));
    let turn = pi.wait_until_settled().await;
    check_that("the turn is aborted", turn.stop_reason(), eq("aborted"));
    check_that("the text is kept", turn.reply_text(), eq("half"));
    check_that("the next turn finishes", pi.run_turn("again").await.stop_reason(), eq("stop"));
}

/// Prompts, aborts while the bash tool blocks, and returns the turn.
async fn abort_during_tool(projections: &[&str]) -> (RpcProcess, Events) {
    let never = Gate::new();
    let pi = Pi::new()
        .with_gate("shell", &never)
        .with_replies([reply_with_tool_call("bash", json!({"command": build_gate_command("shell")}))]);
    let pi = pi.snapshot_events(projections.iter().copied()).start_rpc().await;
    pi.call_command(build_prompt("go")).await;
    pi.wait_for_gate("the tool starts", &never).await;
    pi.call_command(build_abort()).await;
    let turn = pi.wait_until_settled().await;
    (pi, turn)
}

/// Aborting while a tool runs fails that tool, and Pi settles without asking the model again.
#[contract(source = "docs/rpc-commands.md#abort", covers = "command:abort tool:bash", gate = "QG-002")]
async fn stops_a_running_tool() {
    let (pi, turn) = abort_during_tool(&["message_end:toolResult", "agent_settled"]).await;
    pi.close_and_wait().await;

    check_that("the tool fails", turn.collect_field("tool_execution_end", "isError"), eq([true]));
    check_that(
        "its result says why",
        turn.find_last("message_end:toolResult").get_text("message.content"),
        contains("aborted"),
    );
    check_that("the model is not asked again", pi.requests(), has_length(1));
}

/// Aborting while a tool runs produces no assistant message that ends in an error.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/8409 https://github.com/earendil-works/pi/issues/9687 CHANGELOG.md#1.5.1",
    covers = "command:abort"
)]
async fn during_a_tool_is_no_error() {
    let (_, turn) = abort_during_tool(&["message_end:assistant"]).await;

    check_that(
        "no message is an error",
        turn.collect_field("message_end:assistant", "message.stopReason"),
        excludes_item("error"),
    );
}
