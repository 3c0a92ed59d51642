use pi_conformance_harness::prelude::*;

use super::support::*;

/// A handler that has not returned holds the run, which goes on from there once it does.
#[contract(source = "docs/extensions.md#tool_call", covers = "hook:tool_call")]
async fn a_waiting_handler_holds_the_run() {
    let gate = Gate::new();
    let pi =
        Pi::new().observe_hooks(["tool_call"]).with_gate("tool_call", &gate).with_file("project/note.txt", "early");
    let pi = pi
        .with_replies([reply_with_tool_call("read", json!({"path": "note.txt"})), reply_with_text("done")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;
    pi.call_command(build_prompt("go")).await;
    pi.wait_for_gate("the handler", &gate).await;

    check_that("the session is busy meanwhile", pi.get_state().await.get_path("isStreaming"), eq(true));
    pi.profile().write_file("project/note.txt", "late");
    gate.open();

    let run = pi.wait_until_settled().await;
    check_that(
        "the tool runs only afterwards",
        run.find_first("tool_execution_end").get_text("result.content"),
        eq("late"),
    );
    check_that("the run finishes", run.reply_text(), eq("done"));
}

/// A handler that throws is reported as an `extension_error`, and neither later handlers nor the run are stopped.
#[contract(source = "docs/extensions.md#error-handling", covers = "event:extension_error hook:agent_start")]
async fn a_throwing_handler_is_reported() {
    let pi = with_hook_results(Pi::new(), json!({"agent_start": "broken"}))
        .observe_hooks(["agent_start"])
        .with_replies([reply_with_text("ok")]);
    let pi = pi
        .allow_extension_errors()
        .snapshot_events(TURN_EVENTS)
        .snapshot_events(["extension_error event error"])
        .start_rpc()
        .await;

    let run = pi.run_turn("go").await;

    let error =
        json!({"extensionPath": get_fixture_path("extensions/answer.ts"), "event": "agent_start", "error": "broken"});
    check_that("it is reported once, with its origin", run.find_all("extension_error"), has_fields(json!([error])));
    check_that("the next handler runs", run.find_observations("agent_start"), has_length(1));
    check_that("the run finishes", run.reply_text(), eq("ok"));
}

/// The function that `on` returns removes that handler, and no other.
#[contract(source = "docs/extensions.md#pionevent-handler", covers = "api:on")]
async fn a_handler_unsubscribes() {
    let pi = Pi::new()
        .with_extension("unsubscribe")
        .with_replies([reply_with_text("uno"), reply_with_text("dos")])
        .snapshot_events(["observed"])
        .start_rpc()
        .await;

    pi.run_turn("one").await;
    pi.run_turn("two").await;

    check_that(
        "only the other runs again",
        pi.transcript().collect_field("observed", "name"),
        eq(["once", "always", "always"]),
    );
}
