use pi_conformance_harness::prelude::*;

use super::build_blocking_command;
use crate::history::{build_fork_command, build_switch_command, configure_two_replies, run_two_turns};

/// Records the whole response to each command, which must succeed.
async fn snapshot_responses(pi: &RpcProcess, commands: impl IntoIterator<Item = Value>, opaque: &[&str]) {
    for command in commands {
        let (name, response) = (command.get_str("type").to_owned(), pi.try_call_command(command).await);
        check_that(&format!("{name} succeeds"), &response["success"], eq(true));
        snapshot_schema_except(&name, response, opaque);
    }
}

/// The responses that describe a session keep their fields.
#[contract(
    source = "docs/rpc-commands.md#state docs/rpc-commands.md#session docs/rpc-commands.md#get_commands",
    covers = "command:get_state command:get_messages command:get_session_stats command:get_fork_messages
              command:get_entries command:get_tree command:get_last_assistant_text command:get_commands"
)]
async fn queries() {
    let pi = Pi::new()
        .with_extension("send-message")
        .with_args(["--name", "named"])
        .with_replies([reply_with_text("hello")])
        .start_rpc()
        .await;
    pi.run_turn("go").await;

    let state = ["get_state", "get_messages", "get_session_stats", "get_commands"];
    let history = ["get_fork_messages", "get_entries", "get_tree", "get_last_assistant_text"];
    let nested = ["data.entries", "data.tree[].entry", "data.tree[].children"];
    snapshot_responses(&pi, state.map(build_command), &["data.model", "data.messages"]).await;
    snapshot_responses(&pi, history.map(build_command), &nested).await;
}

/// The responses about models and thinking levels keep their fields.
#[contract(
    source = "docs/rpc-commands.md#model docs/rpc-commands.md#thinking",
    covers = "command:set_model command:cycle_model command:get_available_models command:set_thinking_level
              command:cycle_thinking_level command:get_available_thinking_levels"
)]
async fn models() {
    let models = json!({"models": [{"id": "m", "reasoning": true}, {"id": "n", "reasoning": true}]});
    let pi = Pi::new().with_provider_config(models).start_rpc().await;

    let commands = [
        build_command("get_available_models"),
        build_command("cycle_model"),
        build_set_model("lab", "m"),
        build_command("get_available_thinking_levels"),
        json!({"type": "set_thinking_level", "level": "low"}),
        build_command("cycle_thinking_level"),
    ];
    snapshot_responses(&pi, commands, &["data.models", "data.model"]).await;
}

/// The responses to the commands that start, queue, tune and stop work keep their fields.
#[contract(
    source = "docs/rpc-commands.md#prompting docs/rpc-commands.md#queue-modes docs/rpc-commands.md#retry",
    covers = "command:prompt command:steer command:follow_up command:abort command:set_steering_mode
              command:set_follow_up_mode command:set_auto_compaction command:set_auto_retry command:abort_retry"
)]
async fn run_control() {
    let pi = Pi::new()
        .with_extension("send-message")
        .with_replies([reply_with_text("half").pause_at_gate(&Gate::new())])
        .start_rpc()
        .await;
    let modes = ["set_steering_mode", "set_follow_up_mode"].map(|name| json!({"type": name, "mode": "all"}));
    let switches = ["set_auto_compaction", "set_auto_retry"].map(|name| json!({"type": name, "enabled": false}));

    snapshot_responses(&pi, modes.into_iter().chain(switches).chain(["abort_retry", "abort"].map(build_command)), &[])
        .await;
    snapshot_schema("a prompt that is a command", pi.try_call_command(build_prompt("/send {}")).await);
    snapshot_schema("a prompt that starts a run", pi.try_call_command(build_prompt("go")).await);
    pi.wait_for_event("message_update:text_delta").await;

    let queued = json!({"type": "prompt", "message": "next", "streamingBehavior": "followUp"});
    snapshot_schema("a prompt that is queued", pi.try_call_command(queued).await);
    snapshot_schema("a prompt that is refused", pi.try_call_command(build_prompt("now")).await);
    snapshot_responses(&pi, ["steer", "follow_up"].map(|name| json!({"type": name, "message": "more"})), &[]).await;
}

/// The response to `clear_queue` keeps its fields.
#[contract(source = "docs/rpc-commands.md#clear_queue", covers = "command:clear_queue")]
async fn clear_queue() {
    let pi = Pi::new().start_rpc().await;
    pi.call_command(json!({"type": "steer", "message": "sooner"})).await;
    pi.call_command(json!({"type": "follow_up", "message": "later"})).await;

    snapshot_responses(&pi, [build_command("clear_queue")], &[]).await;
}

/// The records of a direct shell command keep their fields, when it ends, is truncated and is aborted.
#[contract(
    source = "docs/rpc-commands.md#bash docs/json.md#rpc-only-events",
    covers = "command:bash command:abort_bash event:bash_execution_update"
)]
async fn direct_shell() {
    let pi = Pi::new()
        .with_gate("shell", &Gate::new())
        .with_file("project/long.txt", "0123456789\n".repeat(6000))
        .start_rpc()
        .await;

    let waiting = pi.send_command(build_bash(&build_blocking_command()));
    snapshot_schema("bash_execution_update", pi.wait_for_event("bash_execution_update").await);
    snapshot_responses(&pi, [build_command("abort_bash")], &[]).await;
    snapshot_schema("an aborted command", pi.wait_for_response(&waiting).await);

    snapshot_schema("a command that fails", pi.try_call_command(build_bash("echo wrong; exit 3")).await);
    snapshot_schema_except(
        "a truncated command",
        pi.try_call_command(build_bash("cat long.txt")).await,
        &["data.output"],
    );
}

/// The responses to the commands that change, export or replace a session keep their fields.
#[contract(
    source = "docs/rpc-commands.md#session docs/rpc-commands.md#compact docs/rpc-commands.md#new_session",
    covers = "command:set_session_name command:compact command:clone command:fork command:new_session
              command:switch_session command:export_html"
)]
async fn session_changes() {
    let pi = run_two_turns(configure_two_replies().with_replies([reply_with_text("the gist")])).await;

    let commands = [
        json!({"type": "set_session_name", "name": "named"}),
        build_command("compact"),
        build_command("export_html"),
        build_fork_command(&pi),
        build_command("clone"),
        build_command("new_session"),
        build_switch_command(&pi),
    ];
    snapshot_responses(&pi, commands, &["data.usage"]).await;
}

/// The responses that refuse a command, or have nothing to return, keep their fields.
#[contract(source = "docs/rpc.md#errors")]
async fn refusals() {
    let pi = Pi::new().start_rpc().await;

    snapshot_schema("an unknown command", pi.try_call_command(build_command("nothing")).await);
    snapshot_schema("an unknown model", pi.try_call_command(build_set_model("lab", "x")).await);
    snapshot_schema("a compaction of nothing", pi.try_call_command(build_command("compact")).await);
    snapshot_responses(&pi, ["cycle_model", "cycle_thinking_level", "get_last_assistant_text"].map(build_command), &[])
        .await;

    pi.write_stdin("{\n");
    // The error quotes the runtime's JSON parser.
    snapshot_schema_except("a line that is not JSON", pi.wait_for_event("response:parse").await, &["error"]);
}
