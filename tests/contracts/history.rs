//! The conversations that contracts about sessions, compaction and shapes start from.

use pi_conformance_harness::prelude::*;

/// Long enough to be all that a compaction keeps, so that it cuts between turns and asks for one summary.
pub const RECENT: &str = "the recent prompt, which is long enough to be kept";

/// A Pi whose first turn, "one" and "uno", can be compacted once [`RECENT`] follows it.
pub fn configure_compaction() -> Pi {
    Pi::new().with_settings(json!({"compaction": {"keepRecentTokens": 5}})).with_replies([reply_with_text("uno")])
}

/// A [`compactable`] Pi that answers [`RECENT`] with "dos".
pub fn configure_two_replies() -> Pi {
    configure_compaction().with_replies([reply_with_text("dos")])
}

/// Starts `pi`, and returns it when "one" and [`RECENT`] have settled.
pub async fn run_two_turns(pi: Pi) -> RpcProcess {
    let pi = pi.start_rpc().await;
    pi.run_turn("one").await;
    pi.run_turn(RECENT).await;
    pi
}

/// The id of the stored message of this role, counted from 0.
pub fn get_entry_id(pi: &RpcProcess, role: &str, index: usize) -> Value {
    json!(pi.profile().read_session().collect_field(&format!("message:{role}"), "id"))[index].clone()
}

/// Leaves the second turn as an abandoned branch. Needs the extension `session-commands`.
pub async fn navigate_to_first_reply(pi: &RpcProcess, summarize: bool) {
    pi.call_command(build_prompt(&format!(
        "/go-to {}",
        json!({"id": get_entry_id(pi, "assistant", 0), "summarize": summarize})
    )))
    .await;
}

/// The command that forks before [`RECENT`].
pub fn build_fork_command(pi: &RpcProcess) -> Value {
    json!({"type": "fork", "entryId": get_entry_id(pi, "user", 1)})
}

/// The command that returns to the session that Pi started with.
pub fn build_switch_command(pi: &RpcProcess) -> Value {
    json!({"type": "switch_session", "sessionPath": pi.initial_state()["sessionFile"]})
}

pub fn reply_with_overflow() -> Reply {
    reply_with_http_error(400, "context_length_exceeded", "Your input exceeds the context window of this model.")
}
