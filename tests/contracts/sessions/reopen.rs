use pi_conformance_harness::prelude::*;

use crate::extensions::support::call_member;
use crate::history::navigate_to_first_reply;

/// One turn in a Pi that then exits, and a description of a second Pi that opens its session file.
async fn run_first_process() -> (RpcProcess, Pi) {
    let first = Pi::with_name("first").with_replies([reply_with_text("uno")]).start_rpc().await;
    first.run_turn("one").await;
    let second = configure_reopen(&first).await;
    (first, second)
}

/// Ends `first`, and describes a Pi that opens its session file.
async fn configure_reopen(first: &RpcProcess) -> Pi {
    first.close_and_wait().await;
    Pi::with_name("reopened")
        .with_profile_of(first)
        .with_args(["--session", first.initial_state().get_str("sessionFile")])
}

/// A session that is opened again keeps its id and its file.
#[contract(source = "docs/sessions.md", covers = "flag:--session", gate = "QG-002")]
async fn keeps_the_session_id() {
    let (first, second) = run_first_process().await;

    let (before, after) = (first.initial_state(), second.start_rpc().await.initial_state());

    assert_precondition("the session has an id", &before["sessionId"], is_present());
    check_that("the id is the same", &after["sessionId"], eq(&before["sessionId"]));
    check_that("the file is the same", &after["sessionFile"], eq(&before["sessionFile"]));
}

/// A session that is opened again has the messages that it had before, field for field.
#[contract(source = "docs/rpc-commands.md#get_messages", covers = "command:get_messages", gate = "QG-002")]
async fn keeps_the_history() {
    let (first, second) = run_first_process().await;

    let history = second.start_rpc().await.call_command(build_command("get_messages")).await;

    assert_precondition("the first turn took place", first.transcript().reply_text(), eq("uno"));
    check_that(
        "the messages are the same",
        &history["messages"],
        eq(first.transcript().collect_field("message_end", "message")),
    );
}

/// The first turn of a session that is opened again sends the earlier conversation to the provider.
#[contract(source = "docs/session-format.md#context-building", gate = "QG-002")]
async fn sends_the_history_to_the_provider() {
    let (_, second) = run_first_process().await;
    let pi = second
        .with_replies([reply_with_text("dos")])
        .snapshot_events(TURN_EVENTS)
        .snapshot_events(["request"])
        .start_rpc()
        .await;

    pi.run_turn("two").await;

    check_that(
        "the request has both turns",
        pi.get_request(0).conversation(),
        eq(["user: one", "assistant: uno", "user: two"]),
    );
}

/// A session that ends in a tool call cut off at the output limit is resumed without sending the call's result alone.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/11227 CHANGELOG.md#1.4.0",
    covers = "flag:--continue",
    needs = "unix"
)]
async fn sends_no_result_without_its_cut_off_call() {
    let (gate, cut_off) = (
        Gate::new(),
        reply_with_raw_tool_call("write", r#"{"path": "a.txt", "content": "hal"#).with_length_stop_reason(),
    );
    let first = Pi::with_name("first")
        .with_replies([cut_off, reply_with_text("never").pause_before_headers(&gate)])
        .start_rpc()
        .await;
    first.call_command(build_prompt("one")).await;
    first.wait_for_gate("the request after the call", &gate).await;
    first.send_signal(Signal::Kill);
    first.wait_for_exit().await;
    assert_precondition(
        "it ends in a result",
        first.profile().read_session().find_last("message").get_path("message.role"),
        eq("toolResult"),
    );

    let pi = Pi::with_name("resumed")
        .with_profile_of(&first)
        .with_args(["--continue"])
        .with_replies([reply_with_text("dos")])
        .start_rpc()
        .await;
    pi.run_turn("two").await;

    let sent = pi.get_request(0).conversation();
    let count = |kind: &str| sent.iter().filter(|line| line.starts_with(kind)).count();
    check_that("the session is resumed", sent.first(), eq("user: one"));
    check_that("there are as many results as calls", count("result:"), eq(count("call:")));
    snapshot_value("roles", pi.get_request(0).collect_field("body.messages", "role"));
}

/// A session whose file does not end in a whole line keeps its history, and what is added is read the next time.
#[contract(source = "CHANGELOG.md#0.84.4")]
#[case::no_final_newline("")]
#[case::torn_line("\n{\"type\":\"mess")]
async fn survives_a_broken_end(#[case] end: &str) {
    let (first, second) = run_first_process().await;
    let file = first.initial_state().get_str("sessionFile").to_owned();
    first.profile().write_file(&file, first.profile().read_text(&file).unwrap_or_default().trim_end().to_owned() + end);
    let second = second.with_replies([reply_with_text("dos")]).start_rpc().await;
    second.run_turn("two").await;
    second.close_and_wait().await;

    let third = Pi::with_name("third")
        .with_profile_of(&first)
        .with_args(["--session", &file])
        .with_replies([reply_with_text("tres")])
        .start_rpc()
        .await;
    third.run_turn("three").await;

    let whole = ["user: one", "assistant: uno", "user: two", "assistant: dos", "user: three"];
    check_that("nothing is lost", third.get_request(0).conversation(), eq(whole));
}

/// A session that is opened again has the tools that were active in it.
#[contract(source = "CHANGELOG.md#1.3.0", covers = "api:setActiveTools")]
async fn keeps_the_active_tools() {
    let first = Pi::with_name("first").with_extension("call").with_replies([reply_with_text("uno")]).start_rpc().await;
    call_member(&first, json!(["pi.setActiveTools", ["read", "ls"]])).await;
    first.run_turn("one").await;

    let pi = configure_reopen(&first).await.with_replies([reply_with_text("dos")]).start_rpc().await;
    pi.run_turn("two").await;

    check_that("they are offered", pi.get_request(0).tool_names(), eq(["read", "ls"]));
}

/// A session that is opened again is offered the tool of an extension that has been added meanwhile.
#[contract(source = "CHANGELOG.md#1.4.0")]
async fn offers_a_new_extensions_tool() {
    let pi =
        run_first_process().await.1.with_extension("shout").with_replies([reply_with_text("dos")]).start_rpc().await;

    pi.run_turn("two").await;

    check_that("it is offered", pi.get_request(0).tool_names(), includes_item("shout"));
}

/// When the model of a session is gone, print mode says that it uses another.
#[contract(source = "CHANGELOG.md#1.6.0")]
async fn says_when_its_model_is_gone() {
    let pi = run_first_process()
        .await
        .1
        .with_model_config(json!({"id": "other"}))
        .without_flag("--provider")
        .without_flag("--model");

    let pi = pi.with_replies([reply_with_text("dos")]).start_cli(["-p", "two"]).await;
    pi.wait_for_exit().await;

    assert_precondition("the other model is used", pi.get_request(0).get_path("body.model"), eq("other"));
    check_that("it names the lost one", pi.stderr(), contains("lab/m"));
}

/// A thinking level that is still in force after a move back in the tree is restored when the session is opened again.
#[contract(source = "CHANGELOG.md#1.5.1", covers = "command:set_thinking_level")]
async fn keeps_the_thinking_level_of_a_branch() {
    let reasoning = json!({"reasoning": true});
    let first = Pi::with_name("first")
        .with_model_config(reasoning.clone())
        .with_args(["--thinking", "low"])
        .with_extension("session-commands");
    let first = first.with_reply_rule(|_| true, reply_with_text("ok")).start_rpc().await;
    first.run_turn("one").await;
    first.call_command(json!({"type": "set_thinking_level", "level": "high"})).await;
    navigate_to_first_reply(&first, false).await;
    first.run_turn("two").await;
    assert_precondition(
        "the new level is in force",
        first.get_request(1).get_path("body.reasoning_effort"),
        eq("high"),
    );

    let pi = configure_reopen(&first).await.with_model_config(reasoning).start_rpc().await;

    check_that("it is restored", pi.initial_state().get_path("thinkingLevel"), eq("high"));
}
