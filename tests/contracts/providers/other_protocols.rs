use pi_conformance_harness::prelude::*;

use super::{build_auth_header, reply_with_status};

/// A prompt goes to the protocol's path with its credential, and the streamed reply comes out with its usage.
#[contract(source = "docs/custom-provider.md#reuse-a-supported-streaming-api", covers = "provider:{api}")]
async fn text_turn(#[values(Google, Vertex, Interactions, Azure, Codex, Mistral, PiMessages)] api: Api) {
    let pi = Pi::new().with_api(api).with_replies([reply_with_text_deltas(["tea ", "🍵"]).with_usage(12, 3)]);
    let pi = pi
        .snapshot_events(["message_update:text_delta", "message_end:assistant", "request method path"])
        .start_rpc()
        .await;

    let turn = pi.run_turn("a pot, please").await;

    let message = json!({"stopReason": "stop", "usage": {"input": 12, "output": 3}});
    check_that("the request has the prompt", pi.get_request(0).get_path("body"), contains("a pot, please"));
    check_that(
        "the request has the key",
        pi.get_request(0).get_path("headers"),
        has_fields(build_auth_header(api, &api.build_api_key("pi"))),
    );
    check_that("the reply is whole", turn.reply_text(), eq("tea 🍵"));
    check_that(
        "it ends well, with its usage",
        turn.find_last("message_end:assistant").get_path("message"),
        has_fields(message),
    );
}

/// A tool call is run, and the next request ends with the call and its result.
#[contract(source = "docs/custom-provider.md#reuse-a-supported-streaming-api", covers = "provider:{api}")]
async fn tool_turn(#[values(Google, Vertex, Interactions, Azure, Codex, Mistral, PiMessages)] api: Api) {
    let pi = Pi::new().with_api(api).with_file("project/note.txt", "milk");
    let pi = pi
        .with_replies([reply_with_tool_call("read", json!({"path": "note.txt"})), reply_with_text("done")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    let request = pi.get_request(1);
    let paths = ["body.contents", "body.input", "body.messages", "body.context.messages"];
    let history = paths.into_iter().find_map(|path| request.find_path(path)?.as_array());
    let mut history = history.cloned().unwrap_or_default();
    let (result, call) = (history.pop(), history.pop());
    check_that("the call is sent back", &call, contains("note.txt"));
    check_that("its result follows", &result, contains("milk"));
    check_that("the turn goes on to its reply", turn.reply_text(), eq("done"));
    snapshot_schema("the call", call);
    snapshot_schema("the result", result);
}

/// Aborting a turn while it streams ends it as aborted, and frees Pi for the next.
#[contract(source = "docs/rpc-commands.md#abort", covers = "command:abort provider:{api}")]
async fn aborted_turn(#[values(Google, Vertex, Interactions, Azure, Codex, Mistral, PiMessages)] api: Api) {
    let never = Gate::new();
    let pi = Pi::new()
        .with_api(api)
        .with_replies([reply_with_text("half").pause_at_gate(&never), reply_with_text("whole")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;
    pi.prompt_until_streaming("go").await;

    pi.call_command(build_abort()).await;

    check_that("the turn is aborted", pi.wait_until_settled().await.stop_reason(), eq("aborted"));
    check_that("the next turn finishes", pi.run_turn("again").await.reply_text(), eq("whole"));
}

/// A Google reply with a tool call that reaches the output limit ends as `length`, and the call is not run.
#[contract(source = "CHANGELOG.md#0.84.2")]
async fn google_call_at_the_output_limit_is_not_run() {
    let cut_off = reply_with_tool_call("write", json!({"path": "a.txt", "content": "hal"}))
        .with_length_stop_reason()
        .with_usage(10, 8192);
    let pi = Pi::new()
        .with_api(Google)
        .with_replies([cut_off, reply_with_text("done")])
        .snapshot_events(["message_end:assistant"])
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    check_that(
        "it ends as length",
        turn.find_first("message_end:assistant").get_path("message.stopReason"),
        eq("length"),
    );
    check_that("no file is written", pi.profile().read_text("project/a.txt"), is_missing());
}

/// When Google blocks a prompt, the error gives the reason.
#[contract(source = "CHANGELOG.md#1.6.1")]
async fn google_says_why_it_blocked() {
    let blocked = reply_with_text("")
        .omit_closing_events()
        .replace_in_stream(r#""candidates""#, r#""promptFeedback":{"blockReason":"SAFETY"},"none""#);
    let pi = Pi::new()
        .with_api(Google)
        .with_replies([blocked])
        .snapshot_events(["message_end:assistant message.errorMessage"])
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    check_that(
        "the error has the reason",
        turn.find_last("message_end:assistant").get_path("message.errorMessage"),
        contains("SAFETY"),
    );
}

/// A prompt goes to Bedrock's `converse-stream` with its bearer token, and a refusal ends the turn as an error.
#[contract(source = "docs/providers.md", covers = "provider:bedrock-converse-stream")]
async fn bedrock_is_asked() {
    let pi = Pi::new().with_provider_config(json!({"api": "bedrock-converse-stream", "baseUrl": "{origin}"}));
    // The scripted provider speaks neither HTTP/2 nor Amazon's binary events, so it can only refuse.
    let pi = pi
        .with_env("AWS_BEDROCK_FORCE_HTTP1", "1")
        .with_env("AWS_EC2_METADATA_DISABLED", "true")
        .with_env("AWS_REGION", "lab");
    let pi = pi
        .with_replies([reply_with_status(400)])
        .snapshot_events(["message_end:assistant", "request method path"])
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    let expected = json!({"path": "/model/m/converse-stream", "headers": {"authorization": "Bearer key-of-pi"}});
    check_that("the request has its path and token", pi.get_request(0), has_fields(expected));
    check_that("the request has the prompt", pi.get_request(0).get_path("body.messages.0.content.0.text"), eq("go"));
    check_that("the turn is an error", turn.stop_reason(), eq("error"));
}
