//! What `admit` asks of a Pi. It is no contract, but is made of their checks and fixtures.

use pi_conformance_harness::prelude::*;
use pi_conformance_harness::{ScenarioFuture, begin_step};

use crate::extensions::{Reader, check_is_error};
use crate::package::bundle::check_is_recognised;
use crate::sessions::layout::{check_header, check_location};

pub fn start_admission_scenario() -> ScenarioFuture<'static> {
    Box::pin(run_admission_steps())
}

async fn run_admission_steps() {
    if get_target().package_directory().is_some() {
        begin_step("bundle");
        check_is_recognised();
    }

    begin_step("identity");
    let first_reply = Gate::new();
    let pi = Pi::new().with_replies([
        reply_with_text("one").pause_at_gate(&first_reply),
        reply_with_tool_call("probe", json!({})),
        reply_with_text("two"),
    ]);
    let pi = pi.with_extension("call").with_extension("send-message").with_extension("flag-by-hook");
    let pi = pi.observe_hooks(["message_start"]).start_rpc().await;
    check_that(
        "it is on the chosen model",
        pi.initial_state().get_path("model"),
        has_fields(json!({"provider": "lab", "id": "m"})),
    );

    begin_step("framing");
    check_only_json(&pi);

    begin_step("session_layout");
    check_location(&pi);

    begin_step("dialog");
    let asked = pi.send_command(build_prompt(r#"/call ["ctx.ui.confirm", "Admit", "Go on?"]"#));
    let dialog = pi.wait_for_event("extension_ui_request:confirm|response:prompt").await;
    check_that("the command waits at its dialog", &dialog["method"], eq("confirm"));
    pi.respond_to_dialog(&dialog, json!({"confirmed": true}));
    pi.wait_for_response(&asked).await;
    check_that("it gets the answer", pi.transcript().find_observations("returned"), eq([json!({"value": true})]));

    begin_step("receipt");
    pi.prompt_until_streaming(r#"/send {"triggerTurn": true}"#).await;
    let received = json!({"message": {"role": "custom", "customType": "probe", "content": "ping"}});
    check_that(
        "message_start shows extensions the message",
        pi.transcript().find_observations("message_start"),
        includes_item(received),
    );
    check_that("the model gets it", pi.get_request(0).conversation(), eq(["user: ping"]));

    begin_step("follow_up");
    pi.call_command(build_prompt(r#"/send {"deliverAs": "followUp"}"#)).await;
    first_reply.open();
    pi.wait_for_event("tool_execution_start").await;
    check_that(
        "it follows the reply",
        pi.get_request(1).conversation(),
        eq(["user: ping", "assistant: one", "user: ping"]),
    );

    begin_step("settlement");
    check_that("the run settles after its last reply", pi.wait_until_settled().await.reply_text(), eq("two"));
    check_that("Pi is idle", pi.get_state().await.get_path("isStreaming"), eq(false));

    begin_step("tool_error_override");
    check_is_error(&pi, Reader::Event);
    check_is_error(&pi, Reader::Session);

    begin_step("persisted_header");
    check_header(&pi);
    check_only_json(&pi);
}

fn check_only_json(pi: &RpcProcess) {
    check_that("stdout lines that are not JSON", pi.transcript().collect_field("not_json", "text"), has_length(0));
}
