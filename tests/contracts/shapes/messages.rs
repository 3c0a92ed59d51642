use pi_conformance_harness::prelude::*;

use super::{build_image_prompt, configure_reasoning_turn, configure_two_summaries};
use crate::history::{navigate_to_first_reply, run_two_turns};

/// The system message that opens a session keeps its fields.
#[contract(source = "docs/message-types.md#systemmessage")]
async fn system() {
    let turn = Pi::new().with_replies([reply_with_text("hello")]).start_rpc().await.run_turn("go").await;

    let message = &turn.find_first("message_end:system")["message"];

    require_feature("system messages", message, is_present());
    let sections = message["sections"].as_object().into_iter().flatten().map(|(name, _)| format!("sections.{name}"));
    let tools = message.get_array("toolsAdded").iter().flat_map(|tool| {
        ["description", "parameters"].map(|field| format!("toolsAdded[{}].{field}", tool.get_str("name")))
    });
    let wording: Vec<String> = sections.chain(tools).collect();
    snapshot_schema_except("the message", message, &Vec::from_iter(wording.iter().map(String::as_str)));
}

/// An assistant message with thinking, text and a tool call keeps its fields.
#[contract(source = "docs/message-types.md#assistantmessage")]
async fn assistant(#[values(Completions, Responses, Anthropic)] api: Api) {
    let turn = configure_reasoning_turn(api).start_rpc().await.run_turn("go").await;

    snapshot_schema("the message", &turn.find_first("message_end:assistant")["message"]);
}

/// An assistant message that the provider refused, and one that was aborted, keep their fields.
#[contract(source = "docs/message-types.md#assistantmessage")]
async fn unfinished_assistant(#[values(Completions, Responses, Anthropic)] api: Api) {
    let replies =
        [reply_with_http_error(500, "api_error", "broken"), reply_with_text("half").pause_at_gate(&Gate::new())];
    let pi = Pi::new().with_api(api).with_replies(replies).start_rpc().await;

    snapshot_schema("the refused message", &pi.run_turn("one").await.find_last("message_end:assistant")["message"]);
    pi.prompt_until_streaming("two").await;
    pi.call_command(build_abort()).await;

    // An abort can be reported in the runtime's words.
    snapshot_schema_except(
        "the aborted message",
        &pi.wait_until_settled().await.find_last("message_end:assistant")["message"],
        &["errorMessage"],
    );
}

/// The message with a tool's result keeps its fields, when the tool succeeds, fails and is not there.
#[contract(source = "docs/message-types.md#toolresultmessage")]
async fn tool_result() {
    let shell = |command: &str| reply_with_tool_call("bash", json!({"command": command}));
    let replies =
        [shell("echo fine"), shell("exit 3"), reply_with_tool_call("nothing", json!({})), reply_with_text("done")];

    let turn = Pi::new().with_replies(replies).start_rpc().await.run_turn("go").await;

    let results = json!(turn.collect_field("message_end:toolResult", "message"));
    for (index, label) in ["a success", "a failure", "a call that never ran"].into_iter().enumerate() {
        snapshot_schema_except(label, &results[index], &["content"]);
    }
}

/// The messages for an image, a direct shell command and an extension's text keep their fields.
#[contract(source = "docs/message-types.md#coding-agent-messages docs/message-types.md#imagecontent")]
async fn from_the_host() {
    let pi = Pi::new().with_extension("session-commands").with_replies([reply_with_text("hello")]).start_rpc().await;
    pi.call_command(build_image_prompt()).await;
    pi.wait_until_settled().await;

    pi.call_command(build_bash("echo direct")).await;
    pi.call_command(build_prompt("/annotate")).await;

    for role in ["user", "bashExecution", "custom"] {
        snapshot_schema(role, find_context_message(&pi, role).await);
    }
}

/// The messages that stand for a compacted history and for an abandoned branch keep their fields.
#[contract(source = "docs/message-types.md#compactionsummarymessage docs/message-types.md#branchsummarymessage")]
async fn summaries() {
    let pi = run_two_turns(configure_two_summaries()).await;

    pi.call_command(build_command("compact")).await;
    snapshot_schema("compactionSummary", find_context_message(&pi, "compactionSummary").await);

    navigate_to_first_reply(&pi, true).await;
    snapshot_schema("branchSummary", find_context_message(&pi, "branchSummary").await);
}

async fn find_context_message(pi: &RpcProcess, role: &str) -> Option<Value> {
    pi.call_command(build_command("get_messages"))
        .await
        .get_array("messages")
        .iter()
        .find(|message| message["role"] == role)
        .cloned()
}
