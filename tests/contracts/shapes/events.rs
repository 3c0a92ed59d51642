use pi_conformance_harness::prelude::*;

use super::{build_blocking_command, build_retry_settings, configure_reasoning_turn, reply_with_overload};
use crate::history::{configure_two_replies, run_two_turns};

async fn run_text_turn() -> Events {
    Pi::new().with_replies([reply_with_text("hello")]).start_rpc().await.run_turn("go").await
}

/// Each event that frames a run keeps its fields.
#[contract(source = "docs/json.md#agent-and-turn-events", covers = "event:{case}")]
async fn run(#[values("agent_start", "turn_start", "turn_end", "agent_end", "agent_settled")] kind: &str) {
    snapshot_schema_except(kind, run_text_turn().await.find_last(kind), &["message", "messages"]);
}

/// `message_start` keeps its fields.
#[contract(source = "docs/json.md#message-events", covers = "event:message_start")]
async fn message_start() {
    // The assistant's message is the live one, so what it holds depends on how much has streamed.
    snapshot_schema_except("message_start", run_text_turn().await.find_last("message_start"), &["message"]);
}

/// `message_end`, and the message in it, keep their fields.
#[contract(source = "docs/message-types.md", covers = "event:message_end")]
async fn message_end(#[values("user", "assistant")] role: &str) {
    snapshot_schema("message_end", run_text_turn().await.find_last(&format!("message_end:{role}")));
}

/// The updates of a text block keep their fields.
#[contract(source = "docs/json.md#reconstruct-streaming-messages", covers = "event:message_update")]
async fn text_updates() {
    let gate = Gate::new();
    let pi = Pi::new().with_replies([reply_with_text("hello").pause_at_gate(&gate)]).start_rpc().await;

    // Each update shows the usage of the live message, so the usage must not arrive before the update is out.
    pi.prompt_until_streaming("go").await;
    gate.open();
    let turn = pi.wait_until_settled().await;

    for kind in ["text_start", "text_delta", "text_end"] {
        snapshot_schema(kind, turn.find_last(&format!("message_update:{kind}")));
    }
}

/// The updates of a thinking block and of a tool call keep their fields.
#[contract(source = "docs/json.md#reconstruct-streaming-messages", covers = "event:message_update")]
async fn thinking_and_call_updates() {
    let turn = configure_reasoning_turn(Completions).start_rpc().await.run_turn("go").await;

    for kind in ["thinking_start", "thinking_delta", "thinking_end", "toolcall_start", "toolcall_delta", "toolcall_end"]
    {
        snapshot_schema(kind, &turn.find_first(&format!("message_update:{kind}"))["assistantMessageEvent"]);
    }
}

/// The events of a tool's execution keep their fields.
#[contract(
    source = "docs/json.md#tool-execution-events",
    covers = "event:tool_execution_start event:tool_execution_update event:tool_execution_end"
)]
async fn tool_execution() {
    let (gate, shell) = (Gate::new(), reply_with_tool_call("bash", json!({"command": build_blocking_command()})));
    let pi = Pi::new().with_gate("shell", &gate).with_replies([shell, reply_with_text("done")]).start_rpc().await;

    pi.call_command(build_prompt("go")).await;
    snapshot_schema("tool_execution_start", pi.wait_for_event("tool_execution_start").await);
    snapshot_schema(
        "tool_execution_update",
        pi.wait_for_matching_event("tool_execution_update", "partialResult", contains("begun")).await,
    );
    gate.open();

    let turn = pi.wait_until_settled().await;
    snapshot_schema_except("tool_execution_end", turn.find_first("tool_execution_end"), &["result"]);
    let results = turn.collect_field("message_end:toolResult", "message");
    check_that("turn_end has the result's message", &turn.find_first("turn_end")["toolResults"], eq(results));
}

/// The events that announce a change of the queues or of the session's state keep their fields.
#[contract(
    source = "docs/json.md#queue-and-state-events",
    covers = "event:queue_update event:entry_appended event:session_info_changed event:thinking_level_changed"
)]
async fn state_changes() {
    let pi =
        Pi::new().with_model_config(json!({"reasoning": true})).with_extension("session-commands").start_rpc().await;

    pi.call_command(build_prompt("/annotate")).await;
    pi.call_command(json!({"type": "set_session_name", "name": "named"})).await;
    pi.call_command(json!({"type": "set_thinking_level", "level": "high"})).await;
    pi.call_command(json!({"type": "steer", "message": "sooner"})).await;
    pi.call_command(json!({"type": "follow_up", "message": "later"})).await;

    let events = pi.close_and_wait().await;
    for kind in ["entry_appended", "session_info_changed", "thinking_level_changed", "queue_update"] {
        snapshot_schema_except(kind, events.find_last(kind), &["entry"]);
    }
}

/// The events of a retry that succeeds, and of one that fails, keep their fields.
#[contract(source = "docs/json.md#retry-events", covers = "event:auto_retry_start event:auto_retry_end")]
async fn retry() {
    let replies = [reply_with_overload(), reply_with_text("hello"), reply_with_overload(), reply_with_overload()];
    let pi = Pi::new().with_settings(build_retry_settings()).with_replies(replies).start_rpc().await;

    let (recovered, failed) = (pi.run_turn("one").await, pi.run_turn("two").await);

    snapshot_schema("auto_retry_start", recovered.find_first("auto_retry_start"));
    snapshot_schema("auto_retry_end after a success", recovered.find_first("auto_retry_end"));
    snapshot_schema("auto_retry_end after a failure", failed.find_first("auto_retry_end"));
}

/// The events of a compaction that fails, and of one that succeeds after a retry, keep their fields.
#[contract(
    source = "docs/json.md#compaction-events docs/json.md#retry-events",
    covers = "event:compaction_start event:compaction_end event:summarization_retry_scheduled
              event:summarization_retry_attempt_start event:summarization_retry_finished"
)]
async fn compaction() {
    let summaries = [
        reply_with_http_error(400, "invalid_request_error", "refused"),
        reply_with_overload(),
        reply_with_text("the gist"),
    ];
    let pi = run_two_turns(configure_two_replies().with_settings(build_retry_settings()).with_replies(summaries)).await;

    pi.try_call_command(build_command("compact")).await;
    pi.call_command(build_command("compact")).await;

    let events = pi.close_and_wait().await;
    snapshot_schema("compaction_start", events.find_first("compaction_start"));
    snapshot_schema("compaction_end after a failure", events.find_first("compaction_end"));
    snapshot_schema_except("compaction_end after a success", events.find_last("compaction_end"), &["result.usage"]);
    for step in ["scheduled", "attempt_start", "finished"] {
        let kind = format!("summarization_retry_{step}");
        snapshot_schema(&kind, events.find_first(&kind));
    }
}
