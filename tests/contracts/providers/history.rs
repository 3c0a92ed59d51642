//! What earlier messages become in a request.

use pi_conformance_harness::prelude::*;

use crate::extensions::support::*;
use crate::image::with_image;

/// A prompt that is only an image is sent without an empty text beside it.
#[contract(source = "CHANGELOG.md#0.87.1", contradicts = "CHANGELOG.md#0.87.1")]
async fn an_image_alone_has_no_empty_text(#[values(Completions, Responses, Anthropic)] api: Api) {
    let pi = Pi::new().with_api(api).with_replies([reply_with_text("red")]).start_rpc().await;

    pi.call_command(with_image(build_prompt(""))).await;
    pi.wait_until_settled().await;

    let request = pi.get_request(0);
    let messages = request.get_array(if api == Responses { "body.input" } else { "body.messages" });
    let user = messages.iter().find(|message| message["role"] == "user");
    check_that("the image is sent", request.conversation(), eq(["image"]));
    check_that("no part is an empty text", user.map(|it| it.get_path("content")), excludes_item(json!({"text": ""})));
}

/// A tool's output that is only white space is not sent as such, which providers refuse.
#[contract(source = "CHANGELOG.md#1.4.0")]
async fn blank_output_is_replaced(#[values(Completions, Responses, Google)] api: Api) {
    let pi = Pi::new()
        .with_api(api)
        .with_replies([reply_with_tool_call("bash", json!({"command": r"printf '\r\n'"})), reply_with_text("done")]);
    let pi = pi.start_rpc().await;

    let turn = pi.run_turn("go").await;

    assert_precondition(
        "the output is blank",
        turn.find_last("tool_execution_end").get_text("result.content"),
        matches(r"^\s+$"),
    );
    check_that("it is not sent", pi.get_request(1).get_path("body"), does_not_contain("\r\n"));
}

/// After a switch of model, the earlier model's thinking is not sent as part of its replies.
#[contract(source = "CHANGELOG.md#1.3.0", covers = "command:set_model")]
async fn another_models_thinking_is_dropped() {
    let pi = Pi::new().with_provider_config(json!({"models": [{"id": "m", "reasoning": true}, {"id": "other"}]}));
    let pi = pi
        .with_replies([reply_with_thinking("a musing").append_content(reply_with_text("uno")), reply_with_text("dos")])
        .snapshot_events(["request"])
        .start_rpc()
        .await;
    pi.run_turn("one").await;

    pi.call_command(build_set_model("lab", "other")).await;
    pi.run_turn("two").await;

    check_that("the reply is sent", pi.get_request(1).conversation(), contains("uno"));
    check_that("the thinking is not", pi.get_request(1), does_not_contain("a musing"));
}

/// With every tool turned off in a session that has used one, a request has no empty `tools`.
#[contract(source = "CHANGELOG.md#1.5.1", covers = "api:setActiveTools")]
async fn no_empty_list_of_tools_is_sent() {
    let pi = configure_caller()
        .with_replies([
            reply_with_tool_call("bash", json!({"command": "echo ran"})),
            reply_with_text("uno"),
            reply_with_text("dos"),
        ])
        .start_rpc()
        .await;
    pi.run_turn("one").await;

    call_member(&pi, json!(["pi.setActiveTools", []])).await;
    pi.run_turn("two").await;

    check_that("the field is left out", pi.get_request(2).get_path("body.tools"), is_missing());
}

/// A reasoning model of a compatible provider other than OpenAI gets the system prompt in the role `system`.
#[contract(source = "CHANGELOG.md#1.6.0")]
async fn the_system_role_is_system() {
    let pi = Pi::new().with_model_config(json!({"reasoning": true})).with_replies([reply_with_text("ok")]);
    let pi = pi.snapshot_events(["request body.messages.0.role"]).start_rpc().await;

    pi.run_turn("go").await;

    check_that("the role is system", pi.get_request(0).get_path("body.messages.0.role"), eq("system"));
}

/// The `$defs` that a tool's parameters refer to are sent with them.
#[contract(source = "CHANGELOG.md#1.5.1")]
async fn a_schema_keeps_its_definitions(#[values(Completions, Responses, Anthropic, Google)] api: Api) {
    let cup = json!({"type": "object", "properties": {"saucer": {"type": "boolean"}}});
    let schema = json!({"type": "object", "properties": {"cup": {"$ref": "#/$defs/Cup"}}, "$defs": {"Cup": cup}});
    let pi = configure_echo_tool(schema).with_api(api).with_replies([reply_with_text("ok")]).start_rpc().await;

    pi.run_turn("go").await;

    check_that("the definition is sent", pi.get_request(0).get_path("body.tools"), contains("saucer"));
}

/// A prompt cache that is about to expire is refreshed when a `cache_warming_decision` handler says so.
#[contract(source = "docs/extensions.md#cache_warming_decision", covers = "hook:cache_warming_decision")]
async fn a_hook_has_the_cache_refreshed() {
    let (never, refresh) = (Gate::new(), Gate::new());
    // Pi refreshes ten seconds before the cache expires.
    let pi = Pi::new().with_model_config(json!({"promptCache": {"short": 10.05}}));
    let pi = with_hook_results(pi, json!({"cache_warming_decision": {"action": "warm"}}))
        .with_replies([reply_with_text("half").pause_at_gate(&never)]);
    let pi = pi.with_reply_rule(
        |request| request.get_path("body.max_completion_tokens") == 1,
        reply_with_text("").pause_before_headers(&refresh),
    );
    let pi = pi.start_rpc().await;
    require_feature("a lifetime for the prompt cache", pi.initial_state().get_path("model.promptCache"), is_present());

    pi.prompt_until_streaming("go").await;
    pi.wait_for_gate("the refresh", &refresh).await;

    check_that(
        "it repeats the request",
        pi.get_request(1).get_path("body.messages"),
        eq(pi.get_request(0).get_path("body.messages")),
    );
}
