//! Every field of each kind of record, once. A nested record that has its own contract is left opaque.

mod entries;
mod events;
mod hooks;
mod library;
mod messages;
mod requests;
mod responses;
mod tools;
mod ui;

use pi_conformance_harness::prelude::*;

use crate::history::configure_two_replies;

/// A prompt with a PNG of one pixel.
fn build_image_prompt() -> Value {
    let png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    json!({"type": "prompt", "message": "look", "images": [{"type": "image", "data": png, "mimeType": "image/png"}]})
}

/// A reasoning model that thinks, speaks and reads a file in one message, and then ends the turn.
fn configure_reasoning_turn(api: Api) -> Pi {
    let busy = reply_with_thinking("hmm")
        .append_content(reply_with_text("reading"))
        .append_content(reply_with_tool_call("read", json!({"path": "a.txt"})));
    Pi::new()
        .with_api(api)
        .with_model_config(json!({"reasoning": true}))
        .with_file("project/a.txt", "alpha")
        .with_replies([busy, reply_with_text("done")])
}

/// Retries once, without a delay to speak of.
fn build_retry_settings() -> Value {
    json!({"retry": {"enabled": true, "maxRetries": 1, "baseDelayMs": 1}})
}

fn reply_with_overload() -> Reply {
    reply_with_http_error(503, "overloaded_error", "overloaded")
}

/// A bash command that prints "begun" and then waits at the gate `shell`.
fn build_blocking_command() -> String {
    format!("echo begun; {}", build_gate_command("shell"))
}

/// The replies for two turns, a compaction summary and a branch summary.
fn configure_two_summaries() -> Pi {
    configure_two_replies()
        .with_extension("session-commands")
        .with_replies([reply_with_text("the gist"), reply_with_text("the detour")])
}
