use pi_conformance_harness::prelude::*;

use super::support::*;

fn build_user_message(text: &str) -> Value {
    json!({"role": "user", "content": [{"type": "text", "text": text}], "timestamp": 0})
}

/// The messages that a `context` handler returns replace the request's conversation, but not its system prompt or its
/// tools.
#[contract(
    source = "https://github.com/ranxianglei/billion-context-pi/issues/477 CHANGELOG.md#0.87.0",
    covers = "hook:context flag:--append-system-prompt"
)]
async fn context_replaces_only_the_conversation() {
    let pi = with_hook_results(Pi::new(), json!({"context": {"messages": [build_user_message("instead")]}}))
        .with_replies([reply_with_text("ok")]);
    let pi =
        pi.with_args(["--append-system-prompt", "Be a lighthouse."]).snapshot_events(["request"]).start_rpc().await;

    pi.run_turn("go").await;

    check_that("the conversation is replaced", pi.get_request(0).conversation(), eq(["user: instead"]));
    check_that("the system prompt stays", pi.get_request(0).system_prompt(), contains("Be a lighthouse."));
    check_that("the tools stay", pi.get_request(0).tool_names(), includes_item("read"));
}

/// The messages that a `context_with_system` handler returns are the whole request, system prompt included.
#[contract(source = "docs/extensions.md#context_with_system", covers = "hook:context_with_system")]
async fn context_with_system_replaces_everything() {
    let messages =
        json!([{"role": "system", "content": "Be a lighthouse.", "timestamp": 0}, build_user_message("instead")]);
    let pi = Pi::new()
        .observe_hooks(["context_with_system"])
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["request"]);
    let pi = with_hook_results(pi, json!({"context_with_system": {"messages": messages}})).start_rpc().await;

    require_hook(&pi.run_turn("go").await, "context_with_system");

    check_that("the conversation is replaced", pi.get_request(0).conversation(), eq(["user: instead"]));
    check_that("the system prompt is replaced", pi.get_request(0).system_prompt(), eq("Be a lighthouse."));
}

/// A `before_provider_headers` handler adds a header by setting it, and removes one by setting it to null.
#[contract(source = "docs/extensions.md#before_provider_headers", covers = "hook:before_provider_headers")]
async fn headers_are_edited_in_place() {
    let pi = Pi::new()
        .with_extension("edit-headers")
        .with_provider_config(json!({"headers": {"x-kept": "1", "x-dropped": "1"}}));
    let pi = pi
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["request headers.x-kept headers.x-added headers.x-dropped"])
        .start_rpc()
        .await;

    pi.run_turn("go").await;

    check_that("an untouched header stays", pi.get_request(0).get_path("headers.x-kept"), eq("1"));
    check_that("a header is added", pi.get_request(0).get_path("headers.x-added"), eq("by the hook"));
    check_that("a header is removed", pi.get_request(0).get_path("headers.x-dropped"), is_missing());
}

/// What a `before_provider_request` handler returns is the body that the provider gets.
#[contract(source = "docs/extensions.md#before_provider_request", covers = "hook:before_provider_request")]
async fn the_payload_is_replaced() {
    let body = json!({"model": "m", "stream": true, "messages": [{"role": "user", "content": "instead"}]});
    let pi = Pi::new()
        .observe_hooks(["before_provider_request"])
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["request"]);
    let pi = with_hook_results(pi, json!({"before_provider_request": body})).start_rpc().await;

    let run = pi.run_turn("go").await;

    check_that("the hook is shown Pi's payload", run.collect_field("observed", "data.payload.model"), eq(["m"]));
    check_that("the provider gets the hook's", pi.get_request(0).get_path("body"), eq(body));
}

/// `after_provider_response` gives the status and headers of a response before its stream is read.
#[contract(source = "docs/extensions.md#after_provider_response", covers = "hook:after_provider_response")]
async fn the_response_head_is_shown() {
    let pi = Pi::new()
        .observe_hooks(["after_provider_response"])
        .with_replies([reply_with_text("ok").with_header("x-quota", "7")]);
    let pi = pi.snapshot_events(["observed data.status data.headers.x-quota"]).start_rpc().await;

    let run = pi.run_turn("go").await;

    check_that(
        "it has the head",
        run.collect_field("observed", "data"),
        has_fields(json!([{"status": 200, "headers": {"x-quota": "7"}}])),
    );
    let order = ["observed", "message_update:text_delta"];
    check_that("it precedes the text", run.list_in_order(&order), eq(order));
}

/// `provider_stream_event` gives each event of the stream, in order and in the provider's own form.
#[contract(source = "docs/extensions.md#provider_stream_event", covers = "hook:provider_stream_event")]
async fn raw_stream_events_are_shown() {
    let pi = Pi::new()
        .observe_hooks(["provider_stream_event"])
        .with_replies([reply_with_text_deltas(["do", "ne"])])
        .start_rpc()
        .await;

    let run = pi.run_turn("go").await;

    require_hook(&run, "provider_stream_event");
    let pieces =
        run.collect_field("observed", "data.data.choices.0.delta.content").into_iter().filter_map(Value::as_str);
    check_that("the pieces come raw", Vec::from_iter(pieces.filter(|piece| !piece.is_empty())), eq(["do", "ne"]));
    let origin = json!({"provider": "lab", "api": "openai-completions", "model": "m"});
    check_that("their origin is named", run.find_first("observed").get_path("data"), has_fields(origin));
}

/// The `systemPrompt` that a `before_agent_start` handler returns is that of this run, and not of the next.
#[contract(source = "docs/extensions.md#before_agent_start", covers = "hook:before_agent_start")]
async fn a_returned_system_prompt_lasts_one_run() {
    let pi = with_hook_results(Pi::new(), json!({"before_agent_start": {"systemPrompt": "Be a lighthouse."}}));
    let pi = pi
        .with_args(["--system-prompt", "Be a harbour."])
        .with_replies([reply_with_text("one"), reply_with_text("two")])
        .start_rpc()
        .await;

    pi.run_turn("go").await;
    pi.run_turn("more").await;

    check_that("this run has only the hook's", pi.get_request(0).system_prompt(), eq("Be a lighthouse."));
    check_that("the next has Pi's again", pi.get_request(1).system_prompt(), contains("Be a harbour."));
    check_that("the next lacks the hook's", pi.get_request(1).system_prompt(), does_not_contain("lighthouse"));
}

/// After a switch of model, the system prompt that `before_agent_start` is shown no longer names the earlier one.
#[contract(source = "CHANGELOG.md#1.10.0", covers = "hook:before_agent_start")]
async fn the_system_prompt_follows_the_model() {
    let pi = Pi::new().with_model_config(json!({"id": "earlier-model"})).observe_hooks(["before_agent_start"]);
    let pi = pi.with_provider_config(json!({"models": [{"id": "earlier-model"}, {"id": "later-model"}]}));
    let pi = pi.with_replies([reply_with_text("uno"), reply_with_text("dos")]).start_rpc().await;
    pi.run_turn("one").await;
    require_feature(
        "a system prompt that names the model",
        pi.get_request(0).system_prompt(),
        contains("earlier-model"),
    );

    pi.call_command(build_set_model("lab", "later-model")).await;
    let turn = pi.run_turn("two").await;

    check_that(
        "it names the new one",
        turn.find_first("observed").get_path("data.systemPrompt"),
        contains("later-model"),
    );
}
