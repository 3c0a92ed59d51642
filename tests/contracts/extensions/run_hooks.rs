use pi_conformance_harness::prelude::*;

/// Observes a run of two turns, the first with a tool call, and reads to the exit.
async fn observe_run(hooks: &[&str], shown: &str) -> Events {
    let replies = [reply_with_tool_call("bash", json!({"command": "echo hi"})), reply_with_text_deltas(["do", "ne"])];
    let pi =
        Pi::new().observe_hooks(hooks.iter().copied()).with_replies(replies).snapshot_events([shown]).start_rpc().await;
    pi.run_turn("go").await;
    pi.close_and_wait().await
}

/// A run calls `agent_start`, then `turn_start` and `turn_end` around each model response and its tools, then
/// `agent_end`, and `agent_settled` once Pi is idle.
#[contract(
    source = "docs/extensions.md#lifecycle-overview",
    covers = "hook:agent_start hook:turn_start hook:turn_end hook:agent_end hook:agent_settled"
)]
async fn frame_the_run_and_its_turns() {
    let hooks = ["agent_start", "turn_start", "turn_end", "agent_end", "agent_settled"];
    let run = observe_run(&hooks, "observed data.turnIndex data.ctx.isIdle").await;

    let order = ["agent_start", "turn_start", "turn_end", "turn_start", "turn_end", "agent_end", "agent_settled"];
    check_that("they come in order", run.collect_field("observed", "name"), eq(order));
    let turns = json!([{"turnIndex": 0, "toolResults": [{"toolName": "bash"}]}, {"turnIndex": 1, "toolResults": []}]);
    check_that("each turn ends with its own tool results", run.find_observations("turn_end"), has_fields(turns));
    check_that(
        "agent_end has the run's messages",
        run.find_first("observed:agent_end").get_path("data.messages"),
        contains("done"),
    );
    check_that("Pi is idle once settled", run.collect_field("observed:agent_settled", "data.ctx.isIdle"), eq([true]));
}

/// `message_start` and `message_end` fire as a pair for each user, assistant and tool message, and `message_update`
/// for each piece of a reply.
#[contract(
    source = "docs/extensions.md#message_start--message_update--message_end",
    covers = "hook:message_start hook:message_update hook:message_end"
)]
async fn see_every_message() {
    let hooks = ["message_start", "message_update", "message_end"];
    let run = observe_run(&hooks, "observed:message_update data.assistantMessageEvent.type").await;

    let edges = run.find_all("observed:message_start|observed:message_end").into_iter();
    let edges =
        edges.map(|it| [it.get_str("name"), it.get_str("data.message.role")]).filter(|[_, role]| *role != "system");
    let pairs = ["user", "assistant", "toolResult", "assistant"].map(|it| [["message_start", it], ["message_end", it]]);
    check_that("each message starts, then ends", Vec::from_iter(edges), eq(pairs.concat()));
    let updates = run.collect_field("observed:message_update", "data.assistantMessageEvent").into_iter();
    let pieces = updates.filter(|it| it["type"] == "text_delta").map(|it| it.get_str("delta"));
    check_that("the updates carry the pieces", Vec::from_iter(pieces), eq(["do", "ne"]));
}

/// A tool call passes `tool_execution_start`, `tool_call`, `tool_execution_update`, `tool_result` and
/// `tool_execution_end`, in that order and under one id.
#[contract(
    source = "docs/extensions.md#lifecycle-overview",
    covers = "hook:tool_execution_start hook:tool_call hook:tool_execution_update hook:tool_result hook:tool_execution_end"
)]
async fn follow_a_tool_call() {
    let hooks = ["tool_execution_start", "tool_call", "tool_execution_update", "tool_result", "tool_execution_end"];
    let run =
        observe_run(&hooks, "observed:tool_call|observed:tool_result data.toolCallId data.toolName data.input").await;

    let mut calls = Vec::from_iter(
        run.find_all("observed").into_iter().map(|it| [it.get_str("name"), it.get_str("data.toolCallId")]),
    );
    // The number of updates varies.
    calls.dedup();
    check_that("they come in order, under one id", calls, eq(hooks.map(|hook| [hook, "call_1_0"])));
    check_that(
        "tool_call has the input",
        run.collect_field("observed:tool_call", "data.input.command"),
        eq(["echo hi"]),
    );
    check_that(
        "tool_result has the output",
        run.find_first("observed:tool_result").get_text("data.content"),
        eq("hi\n"),
    );
}
