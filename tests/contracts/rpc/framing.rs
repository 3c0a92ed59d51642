use pi_conformance_harness::prelude::*;

const SEPARATED: &str = "one\u{2028}two\u{2029}three";

/// U+2028 and U+2029, written raw inside a command, reach the provider unchanged.
#[contract(source = "docs/rpc.md#framing", covers = "command:prompt")]
async fn unicode_separators_survive_inbound() {
    let pi = Pi::new()
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["message_end:user", "request"])
        .start_rpc()
        .await;

    pi.run_turn(SEPARATED).await;

    check_that(
        "the provider gets the whole text",
        pi.get_request(0).conversation(),
        eq([format!("user: {SEPARATED}")]),
    );
}

/// U+2028 and U+2029 in a reply come out inside one record.
#[contract(source = "docs/rpc.md#framing", covers = "event:message_end")]
async fn unicode_separators_survive_outbound() {
    let pi = Pi::new()
        .with_replies([reply_with_text(SEPARATED)])
        .snapshot_events(["message_end:assistant", "not_json"])
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    check_that("the reply is whole", turn.reply_text(), eq(SEPARATED));
    check_that("every line is a record", turn.find_all("not_json"), has_length(0));
    snapshot_value("the separators are written raw", pi.stdout().contains(SEPARATED));
}

/// Only LF ends a command: two commands joined by any other line break are one malformed record.
#[contract(source = "docs/rpc.md#framing")]
#[case::cr('\r')]
#[case::u2028('\u{2028}')]
#[case::u2029('\u{2029}')]
async fn only_lf_ends_a_record(#[case] separator: char) {
    let pi = Pi::new().snapshot_events(["response:parse", "response:get_messages"]).start_rpc().await;

    pi.write_stdin(format!("{0}{separator}{0}\n", build_command("get_messages")));
    pi.get_state().await;
    let all = pi.close_and_wait().await;

    check_that("neither half is run", all.find_all("response:get_messages"), has_length(0));
    check_that("the line is refused once", all.collect_field("response:parse", "success"), eq([false]));
}

/// A command may end in CRLF.
#[contract(source = "docs/rpc.md#framing")]
async fn crlf_is_accepted() {
    let pi = Pi::new().snapshot_events(["response:parse", "response:get_messages"]).start_rpc().await;

    pi.write_stdin(format!("{}\r\n", build_command("get_messages")));

    check_that(
        "the command is run",
        pi.wait_for_event("response").await,
        has_fields(json!({"command": "get_messages", "success": true})),
    );
}

/// Each response repeats the id of its command, also when responses come in another order or report a failure.
#[contract(source = "docs/rpc.md#correlate-commands-and-responses", covers = "command:bash command:get_state")]
async fn responses_carry_the_request_id() {
    let gate = Gate::new();
    let pi = Pi::new().with_gate("shell", &gate).snapshot_events(["response id success"]).start_rpc().await;

    pi.send_command(json!({"id": "slow", "type": "bash", "command": build_gate_command("shell")}));
    pi.wait_for_gate("the shell command starts", &gate).await;
    pi.send_command(json!({"id": "quick \u{2028}é", "type": "get_state"}));
    let quick = pi.wait_for_event("response").await;
    pi.send_command(json!({"id": "failing", "type": "no_such_command"}));
    let failing = pi.wait_for_event("response").await;
    gate.open();
    let slow = pi.wait_for_event("response").await;

    check_that(
        "the later command is answered first",
        quick,
        has_fields(json!({"id": "quick \u{2028}é", "command": "get_state"})),
    );
    check_that("a failure has its id", failing, has_fields(json!({"id": "failing", "success": false})));
    check_that("the earlier command keeps its id", slow, has_fields(json!({"id": "slow", "command": "bash"})));
}

/// A line that is valid JSON but not an object is refused, and does not end the process.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/4901",
    disputed = "https://github.com/earendil-works/pi/issues/4901"
)]
async fn null_line_is_survived() {
    let pi = Pi::new().snapshot_events(["exit"]).start_rpc().await;

    pi.write_stdin("null\n");
    // Nothing else is sent before Pi reacts: one that is about to die could still answer it, or exit in good order.
    let reaction = pi.wait_for_event_across_runs("response|exit").await;

    check_that("the line is refused", reaction, has_fields(json!({"type": "response", "success": false})));
    check_that("Pi lives until stdin closes", pi.close_and_wait().await.find_last("exit").get_path("code"), eq(0));
}
