use pi_conformance_harness::prelude::*;

use super::support::*;

/// Asks `question` before a run, while its reply streams, again once a follow-up is queued, and after the run.
async fn call_at_each_run_phase(question: &str) -> Vec<Value> {
    let gate = Gate::new();
    let pi = configure_caller()
        .with_replies([reply_with_text("first").pause_at_gate(&gate), reply_with_text("second")])
        .snapshot_events(["observed"])
        .start_rpc()
        .await;
    let ask = || call_member(&pi, json!([question]));
    let before = ask().await;
    pi.prompt_until_streaming("go").await;
    let streaming = ask().await;
    pi.call_command(json!({"type": "follow_up", "message": "more"})).await;
    let queued = ask().await;
    gate.open();
    pi.wait_until_settled().await;
    vec![before, streaming, queued, ask().await]
}

/// `ctx.isIdle` is true before and after a run, and false during it.
#[contract(source = "docs/extensions.md#ctxisidle--ctxabort--ctxhaspendingmessages")]
async fn is_idle_follows_the_run() {
    check_that(
        "it is false only during the run",
        call_at_each_run_phase("ctx.isIdle").await,
        eq([true, false, false, true]),
    );
}

/// `ctx.hasPendingMessages` is true from the queueing of a message until its delivery.
#[contract(source = "docs/extensions.md#ctxisidle--ctxabort--ctxhaspendingmessages")]
async fn has_pending_messages_follows_the_queue() {
    let answers = call_at_each_run_phase("ctx.hasPendingMessages").await;

    check_that("it is true only while one is queued", answers, eq([false, false, true, false]));
}

/// `ctx.abort` ends the streaming turn as aborted.
#[contract(source = "docs/extensions.md#ctxisidle--ctxabort--ctxhaspendingmessages")]
async fn abort_ends_the_turn() {
    let pi = configure_caller()
        .with_replies([reply_with_text("half").pause_at_gate(&Gate::new())])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;
    pi.prompt_until_streaming("go").await;

    pi.send_command(build_call_prompt(&json!(["ctx.abort"])));

    check_that("the turn is aborted", pi.wait_until_settled().await.stop_reason(), eq("aborted"));
}

/// During a turn `ctx.signal` is a live signal, which fires when the turn is aborted.
#[contract(source = "docs/extensions.md#ctxsignal", covers = "hook:turn_start")]
async fn signal_fires_on_abort() {
    let pi =
        Pi::new().with_extension("watch-signal").with_replies([reply_with_text("half").pause_at_gate(&Gate::new())]);
    let pi = pi.snapshot_events(["sent:abort", "observed", "agent_settled"]).start_rpc().await;
    pi.prompt_until_streaming("go").await;
    check_that("it has not fired before", pi.transcript().collect_field("observed", "data.aborted"), eq([false]));

    pi.send_command(build_abort());

    check_that(
        "it fires once",
        pi.wait_until_settled().await.collect_field("observed", "data.aborted"),
        eq([false, true]),
    );
}

/// `ctx.sessionManager` reads the same session that is on disk: its id, file, header, entries, branch and leaf.
#[contract(source = "docs/extensions.md#ctxsessionmanager")]
async fn the_session_manager_reads_the_session() {
    let pi = configure_caller().with_replies([reply_with_text("ok")]).start_rpc().await;
    pi.run_turn("go").await;
    let (state, Events(mut entries)) = (pi.get_state().await, pi.profile().read_session());
    assert_precondition("the turn is on disk", &entries, includes_item(json!({"message": {"role": "assistant"}})));
    let (header, leaf) = (entries.remove(0), json!(entries.last()));

    let read = |method: &str| call_member(&pi, json!([format!("ctx.sessionManager.{method}")]));

    check_that("getSessionId", read("getSessionId").await, eq(&header["id"]));
    check_that("getSessionFile", read("getSessionFile").await, eq(&state["sessionFile"]));
    check_that("getCwd", read("getCwd").await, eq(pi.profile().resolve_path("project")));
    check_that("getHeader", read("getHeader").await, eq(&header));
    check_that("getEntries", read("getEntries").await, eq(&entries));
    check_that("getBranch", read("getBranch").await, eq(&entries));
    check_that("getLeafId", read("getLeafId").await, eq(&leaf["id"]));
    check_that("getEntry", call_member(&pi, json!(["ctx.sessionManager.getEntry", leaf["id"]])).await, eq(&leaf));
}
