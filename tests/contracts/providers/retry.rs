use pi_conformance_harness::prelude::*;

use super::reply_with_status;

const RETRIES: [&str; 4] =
    ["message_end:assistant", "auto_retry_start attempt", "auto_retry_end success attempt", "agent_settled"];

fn configure_retries(settings: Value) -> Pi {
    let quick = json!({"retry": {"enabled": true, "baseDelayMs": 1}});
    Pi::new().with_settings(quick).with_settings(json!({"retry": settings}))
}

fn configure_retry_settings(settings: Value) -> Pi {
    configure_retries(settings).snapshot_events(RETRIES)
}

/// With retry on, 429 and 500 are retried with the same conversation before Pi settles, and 401 is not.
#[contract(
    source = "docs/json.md#retry-events docs/rpc-commands.md#set_auto_retry",
    covers = "event:auto_retry_start event:auto_retry_end",
    gate = "QG-004"
)]
async fn only_transient_errors(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let replies = [reply_with_status(429), reply_with_status(500), reply_with_text("at last"), reply_with_status(401)];
    let pi = configure_retry_settings(json!({"maxRetries": 3})).with_api(api).with_replies(replies).start_rpc().await;

    let transient = pi.run_turn("go").await;
    let unauthorised = pi.run_turn("again").await;

    check_that("each retry is announced", transient.collect_field("auto_retry_start", "attempt"), eq([1, 2]));
    check_that("the recovery is announced", transient.collect_field("auto_retry_end", "success"), eq([true]));
    check_that("the turn ends with the reply", transient.reply_text(), eq("at last"));
    check_that("the failures are not sent to the model", pi.get_request(2).conversation(), eq(["user: go"]));
    check_that("401 is an error", unauthorised.stop_reason(), eq("error"));
    check_that("401 is not retried", pi.requests().len(), eq(4));
}

/// After `retry.maxRetries` retries Pi gives up, and settles with the error.
#[contract(source = "docs/settings.md#network-and-retries", covers = "event:auto_retry_end")]
async fn gives_up_at_the_limit() {
    let pi = configure_retry_settings(json!({"maxRetries": 2}))
        .with_reply_rule(|_| true, reply_with_status(500))
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    check_that("two retries follow the first request", pi.requests().len(), eq(3));
    check_that("the failure is announced", turn.collect_field("auto_retry_end", "success"), eq([false]));
    check_that("the turn is an error", turn.stop_reason(), eq("error"));
}

/// `set_auto_retry` turns retrying on and off for the turns that follow.
#[contract(source = "docs/rpc-commands.md#set_auto_retry", covers = "command:set_auto_retry")]
async fn is_switched_by_command() {
    let pi = configure_retry_settings(json!({"enabled": false}))
        .with_replies([reply_with_status(500), reply_with_text("ok"), reply_with_status(500)])
        .start_rpc()
        .await;

    for (enabled, ending, label) in [(true, "stop", "on, it recovers"), (false, "error", "off, it fails at once")] {
        pi.call_command(json!({"type": "set_auto_retry", "enabled": enabled})).await;

        check_that(label, pi.run_turn("go").await.stop_reason(), eq(ending));
    }
}

/// `abort_retry` ends the wait before a retry, and Pi settles without another request.
#[contract(source = "docs/rpc-commands.md#abort_retry", covers = "command:abort_retry")]
async fn is_cancelled_by_command() {
    let pi = configure_retry_settings(json!({"baseDelayMs": 600_000, "maxAgentDelayMs": 600_000}));
    let pi = pi.with_replies([reply_with_status(500)]).start_rpc().await;
    pi.call_command(build_prompt("go")).await;
    pi.wait_for_event("auto_retry_start").await;

    pi.call_command(build_command("abort_retry")).await;

    check_that(
        "the retry is given up",
        pi.wait_until_settled().await.collect_field("auto_retry_end", "success"),
        eq([false]),
    );
    check_that("no request follows", pi.requests().len(), eq(1));
}

/// An error is retried when its words say that it is passing, and not when they say that a quota is used up.
#[contract(source = "CHANGELOG.md#1.1.0 CHANGELOG.md#1.3.0 CHANGELOG.md#1.6.0 CHANGELOG.md#1.8.0")]
async fn goes_by_the_wording() {
    const PASSING: [&str; 10] = [
        "Overloaded",
        "Selected model is at capacity",
        "server_busy",
        "The upstream provider returned an error",
        "The service is temporarily unavailable",
        "Unable to forward upstream stream",
        "The stream was cut short after the reply had begun",
        "Connection closed.",
        "read ECONNRESET",
        "upstream_error: upstream SSE stream failed",
    ];
    let errors = PASSING.map(|words| (400, words, true)).into_iter().chain([(429, "insufficient_quota", false)]);
    let pi = errors.clone().fold(configure_retries(json!({"maxRetries": 1})), |pi, (status, words, _)| {
        let asked = move |request: &Request| request.conversation().pop() == Some(format!("user: {words}"));
        pi.with_reply_rule(asked, reply_with_http_error(status, "scripted", words))
    });
    let pi = pi.start_rpc().await;

    for (_, words, retried) in errors {
        let retries = pi.run_turn(words).await.find_all("auto_retry_start").len();

        check_that(&format!("{words:?} is {}retried", if retried { "" } else { "not " }), retries > 0, eq(retried));
    }
}

/// The wait before a retry doubles each time, up to `retry.maxAgentDelayMs`.
#[contract(source = "docs/settings.md#network-and-retries CHANGELOG.md#0.86.0", covers = "event:auto_retry_start")]
async fn backs_off_up_to_a_limit() {
    let pi = configure_retries(json!({"maxRetries": 4, "maxAgentDelayMs": 3}))
        .with_reply_rule(|_| true, reply_with_status(500));

    let turn = pi.snapshot_events(["auto_retry_start delayMs"]).start_rpc().await.run_turn("go").await;

    check_that("it doubles, then stays", turn.collect_field("auto_retry_start", "delayMs"), eq([1, 2, 3, 3]));
}
