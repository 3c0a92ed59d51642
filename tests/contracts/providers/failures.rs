use pi_conformance_harness::prelude::*;

use super::reply_with_status;

/// With retry off, each of 401, 429 and 500 ends the turn after one request, as an error with status and reason.
#[contract(source = "docs/rpc.md#errors docs/settings.md#network-and-retries", gate = "QG-004")]
async fn http_error_ends_the_turn(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let statuses = [401, 429, 500];
    let pi = Pi::new().with_api(api).with_replies(statuses.map(reply_with_status));
    let pi = pi.snapshot_events(["message_end:assistant", "auto_retry_start", "agent_settled"]).start_rpc().await;

    for (earlier, status) in statuses.into_iter().enumerate() {
        let turn = pi.run_turn("go").await;

        let error = turn.find_last("message_end:assistant").get_path("message.errorMessage");
        check_that(&format!("{status} is an error"), turn.stop_reason(), eq("error"));
        check_that(&format!("{status} is named"), error, contains(&status.to_string()));
        check_that(&format!("{status} keeps its reason"), error, contains("the provider says no"));
        check_that(&format!("{status} is not retried"), pi.requests().len(), eq(earlier + 1));
    }
}

/// With retry off, a prompt for a provider whose port is closed is accepted, and settles as an assistant error.
#[contract(source = "docs/rpc.md#errors", gate = "QG-002 QG-006")]
async fn closed_port_settles_as_an_error() {
    let down = format!("http://127.0.0.1:{}/v1", reserve_closed_port().await);
    let pi = Pi::new().with_provider_config(json!({"baseUrl": down})).snapshot_events(TURN_EVENTS).start_rpc().await;

    let turn = pi.run_turn("go").await;

    check_that("there is one error", turn.collect_field("message_end:assistant", "message.stopReason"), eq(["error"]));
    check_that(
        "it gives a reason",
        turn.find_last("message_end:assistant").get_path("message.errorMessage"),
        matches(r"\w"),
    );
}

/// A prompt for a provider whose key is not in the environment is refused, and nothing is sent.
#[contract(source = "docs/models.md#authenticate docs/rpc-commands.md#prompt")]
async fn missing_key_refuses_the_prompt() {
    let pi = Pi::new().without_env("LAB_KEY").snapshot_events(["response:prompt", "agent_start"]).start_rpc().await;

    let response = pi.try_call_command(build_prompt("go")).await;
    pi.close_and_wait().await;

    check_that("the prompt is refused", response.get_path("success"), eq(false));
    check_that("nothing is sent", pi.requests(), has_length(0));
}

/// The error for a provider whose port is closed says that the connection was refused.
#[contract(source = "CHANGELOG.md#1.5.1", needs = "package")]
async fn a_connection_error_names_its_cause() {
    let down = format!("http://127.0.0.1:{}/v1", reserve_closed_port().await);

    let turn = Pi::new().with_provider_config(json!({"baseUrl": down})).start_rpc().await.run_turn("go").await;

    check_that(
        "it says refused",
        turn.find_last("message_end:assistant").get_path("message.errorMessage"),
        matches("(?i)refused"),
    );
}
