use pi_conformance_harness::prelude::*;

use super::build_auth_header;
use crate::image::{RED_PIXEL, with_image};

/// A request names the model and goes to the protocol's path below the base URL, to which only Anthropic's adds `/v1`.
#[contract(
    source = "docs/models.md#configure-a-compatible-endpoint",
    covers = "provider:{api} flag:--model",
    gate = "QG-004"
)]
#[case::completions(Completions, "/gateway/chat/completions")]
#[case::responses(Responses, "/gateway/responses")]
#[case::anthropic(Anthropic, "/gateway/v1/messages")]
#[case::openrouter(Openrouter, "/gateway/chat/completions")]
async fn path_and_model(#[case] api: Api, #[case] path: &str) {
    let pi = Pi::new()
        .with_api(api)
        .with_provider_config(json!({"baseUrl": "{origin}/gateway"}))
        .with_model_config(json!({"id": "vendor/large"}));
    let pi =
        pi.with_replies([reply_with_text("ok")]).snapshot_events(["request method path body.model"]).start_rpc().await;

    pi.run_turn("go").await;

    let request = pi.get_request(0);
    check_that("the path is the protocol's", request.get_str("path").split('?').next(), eq(path));
    check_that("the model is named", request.get_path("body.model"), eq("vendor/large"));
}

/// A custom header is sent as it is written, or from the environment when its value is `$NAME`.
#[contract(source = "docs/models-configuration.md#providers", gate = "QG-004")]
async fn custom_headers(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let pi = Pi::new()
        .with_api(api)
        .with_provider_config(json!({"headers": {"X-Literal": "TENANT", "X-Variable": "$TENANT"}}));
    let projections = ["request headers.x-literal headers.x-variable"];
    let pi = pi
        .with_env("TENANT", "blue")
        .with_replies([reply_with_text("ok")])
        .snapshot_events(projections)
        .start_rpc()
        .await;

    pi.run_turn("go").await;

    check_that("a bare name is sent as it is", pi.get_request(0).get_path("headers.x-literal"), eq("TENANT"));
    check_that("a variable is resolved", pi.get_request(0).get_path("headers.x-variable"), eq("blue"));
}

/// A key from the environment goes into the protocol's own header, and into no other header, file or output.
#[contract(source = "docs/models.md#configure-a-compatible-endpoint", gate = "QG-004")]
async fn key_is_only_in_its_header(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    const KEY: &str = "only-in-the-environment";
    let projections = ["request headers.authorization headers.x-api-key"];
    let pi = Pi::new()
        .with_api(api)
        .with_env("LAB_KEY", KEY)
        .with_replies([reply_with_text("ok")])
        .snapshot_events(projections)
        .start_rpc()
        .await;

    pi.run_turn("go").await;
    pi.call_command(build_command("get_available_models")).await;
    pi.close_and_wait().await;

    let (request, profile) = (pi.get_request(0), pi.profile());
    check_that("the key is in its header", request.get_path("headers"), has_fields(build_auth_header(api, KEY)));
    check_that("it is nowhere else in the request", request.0.to_string().matches(KEY).count(), eq(1));
    check_that("it is in no output", [pi.stdout(), pi.stderr()], does_not_contain(KEY));
    assert_precondition("the session was written", profile.read_session().find_all("message:assistant"), has_length(1));
    check_that(
        "it is in no file",
        Vec::from_iter(profile.list_files("").iter().map(|file| profile.read_text(file))),
        does_not_contain(KEY),
    );
}

/// A PNG from an earlier prompt is sent again, unchanged, with the next.
#[contract(source = "docs/rpc-commands.md#prompt", gate = "QG-004")]
async fn png_stays_in_history(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let pi = Pi::new()
        .with_api(api)
        .with_replies([reply_with_text("red"), reply_with_text("still red")])
        .snapshot_events(["request"])
        .start_rpc()
        .await;
    pi.call_command(with_image(build_prompt("look"))).await;
    pi.wait_until_settled().await;

    pi.run_turn("again").await;

    let request = pi.get_request(1);
    check_that(
        "it keeps its place",
        request.conversation(),
        eq(["user: look", "image", "assistant: red", "user: again"]),
    );
    check_that("it keeps its bytes", &request, contains(RED_PIXEL));
    check_that("it keeps its type", &request, contains("image/png"));
}

/// A tool call is run, and the next request has the call and its result under the provider's id.
#[contract(
    source = "docs/how-pi-works.md#agent-loop",
    covers = "provider:{api} event:tool_execution_start event:tool_execution_end",
    gate = "QG-004"
)]
async fn tool_round_trip(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let pi = Pi::new().with_api(api).with_file("project/note.txt", "milk").snapshot_events(TURN_EVENTS);
    let pi = pi
        .with_replies([reply_with_tool_call("read", json!({"path": "note.txt"})), reply_with_text("done")])
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    let request = pi.get_request(1);
    check_that(
        "the tool gets its arguments",
        turn.collect_field("tool_execution_start", "args.path"),
        eq(["note.txt"]),
    );
    check_that("the tool succeeds", turn.collect_field("tool_execution_end", "isError"), eq([false]));
    check_that("the result follows the call", request.conversation(), eq(["user: go", "call: read", "result: milk"]));
    check_that("both have the provider's id", request.0.to_string().matches("\"call_1_0\"").count(), eq(2));
    check_that("the model has the last word", turn.reply_text(), eq("done"));
}
