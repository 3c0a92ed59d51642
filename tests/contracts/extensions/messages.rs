use pi_conformance_harness::prelude::*;

use super::support::*;

/// Sends "ping" while a reply with a tool call streams. The run has two responses, and a third if it asks for one.
async fn send_ping_during_run(options: Value) -> RpcProcess {
    let gate = Gate::new();
    let first = reply_with_text("wait")
        .append_content(reply_with_tool_call("bash", json!({"command": "printf ran"})))
        .pause_at_gate(&gate);
    let pi = configure_caller()
        .with_replies([first, reply_with_text("second"), reply_with_text("third")])
        .snapshot_events(["agent_settled", "request"])
        .start_rpc()
        .await;
    pi.prompt_until_streaming("go").await;
    call_member(&pi, json!(["pi.sendMessage", build_ping_message(), options])).await;
    gate.open();
    pi.wait_until_settled().await;
    pi
}

/// For each request after the first, what follows the prompt, the reply and its tool call.
fn list_later_messages(pi: &RpcProcess) -> Vec<Vec<String>> {
    pi.requests().iter().skip(1).map(|request| request.conversation().into_iter().skip(3).collect()).collect()
}

/// A message sent as "steer" during a run reaches the model in the very next request, after the tool results.
#[contract(source = "docs/extensions.md#pisendmessagemessage-options", covers = "api:sendMessage")]
async fn steer_joins_the_next_request() {
    let pi = send_ping_during_run(json!({"deliverAs": "steer"})).await;

    check_that("it follows the tool result", list_later_messages(&pi), eq([["result: ran", "user: ping"]]));
}

/// A message sent as "followUp" during a run waits until the model calls no more tools, then gets a turn of its own.
#[contract(source = "docs/extensions.md#pisendmessagemessage-options", covers = "api:sendMessage")]
async fn follow_up_waits_for_the_last_turn() {
    let pi = send_ping_during_run(json!({"deliverAs": "followUp"})).await;

    let expected = json!([["result: ran"], ["result: ran", "assistant: second", "user: ping"]]);
    check_that("it follows the final reply", list_later_messages(&pi), eq(expected));
}

/// A message sent as "nextTurn" stays out of the current run, starts none, and goes with the next prompt.
#[contract(source = "docs/extensions.md#pisendmessagemessage-options", covers = "api:sendMessage")]
async fn next_turn_waits_for_a_prompt() {
    let pi = send_ping_during_run(json!({"deliverAs": "nextTurn", "triggerTurn": true})).await;

    pi.run_turn("more").await;

    let expected = json!([["result: ran"], ["result: ran", "assistant: second", "user: more", "user: ping"]]);
    check_that("it follows the next prompt", list_later_messages(&pi), eq(expected));
}

/// A message sent to an idle session without `triggerTurn` starts no run, and is history for the next one.
#[contract(source = "docs/extensions.md#pisendmessagemessage-options", covers = "api:sendMessage entry:custom_message")]
async fn an_idle_message_is_only_stored() {
    let pi = configure_caller().with_replies([reply_with_text("ok")]).snapshot_events(TURN_EVENTS).start_rpc().await;

    call_member(&pi, json!(["pi.sendMessage", build_ping_message()])).await;
    pi.run_turn("go").await;

    check_that("the first request is the prompt's", pi.get_request(0).conversation(), eq(["user: ping", "user: go"]));
    check_that(
        "it is stored",
        pi.profile().read_session().find_all("custom_message"),
        has_fields(json!([build_ping_message()])),
    );
}

/// A session's first run has the system prompt also when `sendMessage` with `triggerTurn` starts it.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/5581 CHANGELOG.md#1.2.0",
    covers = "api:sendMessage flag:--system-prompt"
)]
async fn a_triggered_first_run_has_the_system_prompt() {
    let pi =
        configure_caller().with_args(["--system-prompt", "Be a lighthouse."]).with_replies([reply_with_text("ok")]);
    let pi = pi.snapshot_events(["request"]).start_rpc().await;

    call_member(&pi, json!(["pi.sendMessage", build_ping_message(), {"triggerTurn": true}])).await;
    pi.wait_until_settled().await;

    check_that("the request has the system prompt", pi.get_request(0).system_prompt(), contains("Be a lighthouse."));
}

/// `sendUserMessage` on an idle session starts a run with a user message, whose `input` event names an extension as its
/// source.
#[contract(source = "docs/extensions.md#pisendusermessagecontent-options", covers = "api:sendUserMessage hook:input")]
async fn a_user_message_starts_a_run() {
    let pi = configure_caller()
        .observe_hooks(["input"])
        .with_replies([reply_with_text("ok")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;

    call_member(&pi, json!(["pi.sendUserMessage", "hello"])).await;
    let turn = pi.wait_until_settled().await;

    check_that(
        "it is the user's message",
        turn.find_first("message_end:user").get_text("message.content"),
        eq("hello"),
    );
    check_that("the model gets it", pi.get_request(0).conversation(), eq(["user: hello"]));
    check_that(
        "its source is known",
        turn.find_observations("input"),
        has_fields(json!([{"text": "hello", "source": "extension"}])),
    );
}

/// A message sent during a run with `triggerTurn: false` is history after the result of the running tool.
#[contract(source = "CHANGELOG.md#0.84.2 CHANGELOG.md#0.84.4", covers = "api:sendMessage")]
async fn a_silent_message_keeps_a_call_with_its_result() {
    let gate = Gate::new();
    let pi = configure_caller()
        .with_gate("shell", &gate)
        .with_replies([reply_with_tool_call("bash", json!({"command": build_gate_command("shell")}))]);
    let pi = pi
        .with_replies([reply_with_text("uno"), reply_with_text("dos")])
        .snapshot_events(["request"])
        .start_rpc()
        .await;
    pi.call_command(build_prompt("one")).await;
    pi.wait_for_gate("the tool starts", &gate).await;

    call_member(&pi, json!(["pi.sendMessage", build_ping_message(), {"triggerTurn": false}])).await;
    gate.open();
    pi.wait_until_settled().await;
    pi.run_turn("two").await;

    let after_the_call = ["result: (no output)", "user: ping", "assistant: uno", "user: two"];
    check_that("it follows the result", pi.get_request(2).conversation().get(2..), eq(after_the_call));
}

/// A message that waits as "nextTurn" also goes with a run that `triggerTurn` starts.
#[contract(source = "CHANGELOG.md#1.2.0", covers = "api:sendMessage")]
async fn next_turn_joins_a_triggered_run() {
    let pi = configure_caller().with_replies([reply_with_text("ok")]).snapshot_events(["request"]).start_rpc().await;
    let aside = json!({"customType": "probe", "content": "aside", "display": true});
    call_member(&pi, json!(["pi.sendMessage", aside, {"deliverAs": "nextTurn"}])).await;

    call_member(&pi, json!(["pi.sendMessage", build_ping_message(), {"triggerTurn": true}])).await;
    pi.wait_until_settled().await;

    check_that("the request has both", pi.get_request(0).conversation(), eq(["user: ping", "user: aside"]));
}
