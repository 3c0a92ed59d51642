use pi_conformance_harness::prelude::*;

use super::support::*;

const HOOK: &str = "before_agent_start";

/// `before_agent_start` fires once for a prompt, with its text, before the run starts.
#[contract(source = "docs/extensions.md#before_agent_start", covers = "hook:before_agent_start event:agent_start")]
async fn fires_for_a_prompt() {
    let pi = Pi::new().observe_hooks([HOOK]).with_replies([reply_with_text("ok")]);
    let pi =
        pi.snapshot_events(TURN_EVENTS).snapshot_events(["observed data.messageType data.prompt"]).start_rpc().await;

    let turn = pi.run_turn("go").await;

    check_that(
        "it fires once, first",
        turn.list_in_order(&["observed", "agent_start"]),
        eq(["observed", "agent_start"]),
    );
    check_that("it has the prompt", turn.find_first("observed").get_path("data.prompt"), eq("go"));
}

/// `before_agent_start` fires for a run that an idle `sendMessage` with `triggerTurn` starts, as `messageType` "custom"
/// and with no `prompt`.
#[contract(source = "CHANGELOG.md#1.2.0", covers = "hook:before_agent_start api:sendMessage")]
async fn fires_for_an_idle_trigger_turn() {
    let pi = Pi::new().observe_hooks([HOOK]).with_extension("send-message").with_replies([reply_with_text("ok")]);
    let pi =
        pi.snapshot_events(TURN_EVENTS).snapshot_events(["observed data.messageType data.prompt"]).start_rpc().await;

    let turn = pi.run_turn(r#"/send {"triggerTurn": true}"#).await;

    check_that(
        "it fires once, first",
        turn.list_in_order(&["observed", "agent_start"]),
        eq(["observed", "agent_start"]),
    );
    let custom = json!({"messageType": "custom", "prompt": null, "message": {"content": "ping"}});
    check_that("it has the message and no prompt", turn.find_first("observed").get_path("data"), has_fields(custom));
}

/// While `before_agent_start` runs, the session is busy: it is not idle, and it reports that it is streaming.
#[contract(source = "docs/extensions.md#lifecycle-overview", covers = "hook:before_agent_start")]
async fn a_starting_run_is_busy() {
    let gate = Gate::new();
    let pi = Pi::new().observe_hooks([HOOK]).with_gate(HOOK, &gate);
    let pi = pi.snapshot_events(["observed data.ctx.isIdle", "response:get_state data.isStreaming"]).start_rpc().await;

    pi.send_command(build_prompt("go"));
    let inside = pi.wait_for_event("observed:before_agent_start").await;

    check_that("the hook sees a busy session", inside.get_path("data.ctx.isIdle"), eq(false));
    check_that("get_state sees a busy session", pi.get_state().await.get_path("isStreaming"), eq(true));
}

/// While `before_agent_start` runs, a second prompt with no `streamingBehavior` is refused instead of starting a run.
#[contract(source = "docs/extensions.md#lifecycle-overview", covers = "hook:before_agent_start")]
async fn a_starting_run_refuses_a_second_prompt() {
    let gate = Gate::new();
    let pi = Pi::new()
        .observe_hooks([HOOK])
        .with_gate(HOOK, &gate)
        .snapshot_events(["observed data.prompt", "response:prompt"])
        .start_rpc()
        .await;
    pi.send_command(build_prompt("first"));
    pi.wait_for_event("observed:before_agent_start").await;

    pi.send_command(build_prompt("second"));
    let next = pi.wait_for_event("response:prompt|observed").await;

    check_that("the second prompt is refused", next, has_fields(json!({"type": "response", "success": false})));
}

/// An abort while `before_agent_start` runs ends the run that is starting.
#[contract(source = "CHANGELOG.md#1.2.0", covers = "hook:before_agent_start")]
async fn an_abort_ends_a_starting_run() {
    let pi = configure_call_at_hook("before_agent_start", json!(["ctx.abort"]))
        .with_replies([reply_with_text("too late")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    check_that("the model does not reply", turn.reply_text(), eq(""));
}

/// The `message` that `before_agent_start` returns is sent after the prompt, and is stored in the session.
#[contract(source = "docs/extensions.md#before_agent_start", covers = "hook:before_agent_start")]
async fn a_returned_message_is_sent_and_stored() {
    let pi = with_hook_results(Pi::new(), json!({HOOK: {"message": build_ping_message()}}));
    let pi = pi.with_replies([reply_with_text("ok")]).snapshot_events(["message_end:custom"]).start_rpc().await;

    pi.run_turn("go").await;

    let entry = json!({"type": "custom_message", "customType": "probe", "content": "ping", "display": true});
    check_that("the request has it", pi.get_request(0).conversation(), eq(["user: go", "user: ping"]));
    check_that("the session has it", pi.profile().read_session(), includes_item(entry));
}
