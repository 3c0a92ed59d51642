use pi_conformance_harness::prelude::*;

use crate::providers::reply_with_status;

/// The first line of JSON mode is the header of the session that it stores.
#[contract(source = "docs/json.md#session-header", covers = "flag:--mode")]
async fn starts_with_the_session_header() {
    let pi = Pi::new()
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["session version cwd"])
        .start_cli(["--mode", "json", "go"])
        .await;

    let all = pi.wait_for_exit().await;

    let header = json!({"type": "session", "cwd": pi.profile().resolve_path("project")});
    check_that("the first line is a header", all.0.first(), has_fields(header));
    check_that("it is the stored one", all.0.first(), eq(pi.profile().read_session().find_first("session")));
}

/// JSON mode streams the events of each prompt's run, and nothing but records, and then exits with 0.
#[contract(
    source = "docs/cli-integration.md#stream-json-events docs/json.md#event-sequence",
    covers = "flag:--mode event:turn_start event:turn_end event:message_start"
)]
async fn streams_each_run_and_exits() {
    const RUN: [&str; 7] = [
        "agent_start",
        "turn_start",
        "message_start:assistant",
        "message_update:text_delta",
        "turn_end",
        "agent_end",
        "agent_settled",
    ];
    let pi = Pi::new()
        .with_replies([reply_with_text("1"), reply_with_text("2")])
        .snapshot_events(TURN_EVENTS)
        .snapshot_events(["not_json", "exit"]);

    let all = pi.start_cli(["--mode", "json", "one", "two"]).await.wait_for_exit().await;

    check_that("each prompt has a whole run", all.list_in_order(&RUN), eq(RUN.repeat(2)));
    check_that(
        "the replies are in it",
        all.collect_field("message_end:assistant", "message.content.0.text"),
        eq(["1", "2"]),
    );
    check_that("every line is a record", all.find_all("not_json"), has_length(0));
    check_that("Pi exits with 0", all.find_last("exit").get_path("code"), eq(0));
}

/// When the provider refuses the only request, JSON mode exits non-zero, as print mode does.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/9089",
    disputed = "https://github.com/earendil-works/pi/issues/9089 docs/cli-integration.md#stream-json-events",
    covers = "flag:--mode"
)]
async fn provider_error_exits_non_zero() {
    let pi = Pi::new().with_replies([reply_with_status(401)]).snapshot_events(["message_end:assistant", "exit"]);

    let all = pi.start_cli(["--print", "--mode", "json", "go"]).await.wait_for_exit().await;

    check_that("the stream has the error", all.stop_reason(), eq("error"));
    check_that("Pi exits non-zero", all.find_last("exit").get_path("code"), ne(0));
}
