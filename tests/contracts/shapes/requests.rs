use pi_conformance_harness::prelude::*;

use super::{build_image_prompt, configure_reasoning_turn};
use crate::history::{RECENT, configure_two_replies, navigate_to_first_reply, run_two_turns};

/// Set by Node's or Bun's HTTP client, not by Pi.
const RUNTIME_HEADERS: [&str; 4] = ["accept-encoding", "accept-language", "connection", "sec-fetch-mode"];

/// Records a request without the wording of its system prompt and tools, and without `more`.
fn snapshot_request(Request(mut request): Request, more: &[&str]) {
    if let Some(headers) = request["headers"].as_object_mut() {
        headers.retain(|name, _| !RUNTIME_HEADERS.contains(&name.as_str()));
    }
    let system = ["messages[system].content", "messages[developer].content", "system[text].text"];
    let system = system.into_iter().chain(["input[system].content", "input[developer].content"]);
    let elsewhere = Vec::from_iter(system.chain(["tools"]).map(|path| format!("body.{path}")));
    let opaque = elsewhere.iter().map(String::as_str).chain(more.iter().copied());
    snapshot_schema_except("the request", request, &Vec::from_iter(opaque));
}

/// The request for a first prompt keeps its path, headers and fields.
#[contract(source = "docs/models-configuration.md")]
async fn first_prompt(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let pi = Pi::new().with_api(api).with_replies([reply_with_text("hello")]).start_rpc().await;

    pi.run_turn("go").await;

    snapshot_request(pi.get_request(0), &[]);
}

/// The default system prompt keeps its wording.
#[contract(source = "docs/how-pi-works.md")]
async fn system_prompt() {
    let pi = Pi::new().with_replies([reply_with_text("hello")]).start_rpc().await;

    pi.run_turn("go").await;

    check_that(
        "it names the working directory",
        pi.get_request(0).system_prompt(),
        contains(&pi.profile().resolve_path("project").to_string_lossy()),
    );
    snapshot_schema("the system prompt", json!({"prompt": pi.get_request(0).system_prompt()}));
}

/// The request of a reasoning model keeps its fields when the history has an image, thinking, and a tool call that
/// succeeded and one that failed.
#[contract(source = "docs/models-configuration.md#compatibility")]
async fn history(#[values(Completions, Responses, Anthropic)] api: Api) {
    let pi = configure_reasoning_turn(api)
        .with_replies([reply_with_tool_call("bash", json!({"command": "exit 3"})), reply_with_text("done")])
        .start_rpc()
        .await;
    pi.call_command(build_image_prompt()).await;
    pi.wait_until_settled().await;

    pi.run_turn("again").await;

    snapshot_request(pi.get_request(3), &["headers", "path"]);
    let schema = ["description", "parameters", "input_schema", "function.description", "function.parameters"];
    snapshot_schema_except("the last tool", pi.get_request(3).get_array("body.tools").last(), &schema);
}

/// The request for a summary keeps its headers and fields.
#[contract(source = "docs/compaction.md#how-it-works")]
async fn summary(#[values(Completions, Responses, Anthropic)] api: Api) {
    let pi = run_two_turns(configure_two_replies().with_api(api).with_replies([reply_with_text("the gist")])).await;

    pi.call_command(build_command("compact")).await;

    let wording = ["body.messages[user].content[text].text", "body.input[user].content[input_text].text"];
    let like_any_request = ["path", "headers.user-agent", "headers.x-stainless-package-version"];
    snapshot_request(pi.get_request(2), &[&wording[..], &like_any_request].concat());
}

/// The prompts that ask for a first summary, for an updated one and for that of a branch keep their wording.
#[contract(source = "docs/compaction.md#summary-format docs/compaction.md#message-serialization")]
async fn summary_prompts() {
    let busy = reply_with_thinking("hmm").append_content(reply_with_tool_call("bash", json!({"command": "echo fine"})));
    let later = [
        reply_with_text("the gist"),
        busy,
        reply_with_text("tres"),
        reply_with_text("cuatro"),
        reply_with_text("the new gist"),
        reply_with_text("the detour"),
    ];
    let pi = run_two_turns(configure_two_replies().with_extension("session-commands").with_replies(later)).await;

    pi.call_command(build_command("compact")).await;
    pi.run_turn("three").await;
    pi.run_turn(RECENT).await;
    pi.call_command(build_command("compact")).await;
    navigate_to_first_reply(&pi, true).await;

    snapshot_schema("the system prompt", json!({"prompt": pi.get_request(2).system_prompt()}));
    for (label, index) in [("a first summary", 2), ("an update", 6), ("a branch's summary", 7)] {
        snapshot_schema(label, json!({"prompt": pi.get_request(index).conversation().concat()}));
    }
}

/// Summaries, direct shell commands and an extension's messages keep the form in which the model is sent them.
#[contract(source = "docs/message-types.md#coding-agent-messages")]
async fn converted_messages() {
    let later = [
        reply_with_text("the gist"),
        reply_with_text("tres"),
        reply_with_text("the detour"),
        reply_with_text("cuatro"),
    ];
    let pi = run_two_turns(configure_two_replies().with_extension("session-commands").with_replies(later)).await;

    pi.call_command(build_command("compact")).await;
    pi.call_command(build_bash("echo wrong; exit 3")).await;
    pi.call_command(build_prompt("/annotate")).await;
    pi.run_turn("three").await;
    navigate_to_first_reply(&pi, true).await;
    pi.run_turn("four").await;

    for (label, index) in [("the messages after a compaction", 3), ("the messages after leaving a branch", 5)] {
        snapshot_schema_except(label, pi.get_request(index).get_path("body.messages"), &["[system].content"]);
    }
}
