use pi_conformance_harness::prelude::*;

use crate::providers::reply_with_status;

/// Print mode writes the text of the final reply to stdout, and nothing else, and exits with 0.
#[contract(source = "docs/cli-integration.md#print-to-stdout", covers = "flag:--print")]
async fn writes_only_the_final_text() {
    let working = reply_with_text("looking").append_content(reply_with_tool_call("read", json!({"path": "note.txt"})));
    let pi = Pi::new()
        .with_file("project/note.txt", "milk")
        .with_replies([working, reply_with_thinking("hm").append_content(reply_with_text("buy milk"))]);
    let pi = pi.snapshot_events(["not_json", "exit"]).start_cli(["--print", "go"]).await;

    let all = pi.wait_for_exit().await;

    check_that("stdout is the final text", pi.stdout(), eq("buy milk\n"));
    check_that("Pi exits with 0", all.find_last("exit").get_path("code"), eq(0));
}

/// When the provider refuses, print mode gives the reason on stderr, leaves stdout empty and exits with 1.
#[contract(source = "docs/cli-integration.md#print-to-stdout", covers = "flag:--print")]
async fn provider_error_exits_with_1() {
    let pi = Pi::new()
        .with_replies([reply_with_status(401)])
        .snapshot_events(["not_json", "exit"])
        .start_cli(["--print", "go"])
        .await;

    let all = pi.wait_for_exit().await;

    check_that("Pi exits with 1", all.find_last("exit").get_path("code"), eq(1));
    check_that("stderr has the reason", pi.stderr(), contains("the provider says no"));
    check_that("stdout is empty", pi.stdout(), eq(""));
}

/// A reply that is cut off at the output limit is printed, and print mode exits non-zero.
#[contract(source = "docs/cli-integration.md#print-to-stdout", covers = "flag:--print")]
async fn truncated_reply_exits_non_zero() {
    // With fewer tokens than the model's limit, Pi would suspect a full context and try to recover.
    let truncated = reply_with_text("half").with_length_stop_reason().with_usage(10, 8192);
    let pi =
        Pi::new().with_replies([truncated]).snapshot_events(["not_json", "exit"]).start_cli(["--print", "go"]).await;

    let all = pi.wait_for_exit().await;

    check_that("the partial text is printed", pi.stdout(), eq("half\n"));
    check_that("Pi exits non-zero", all.find_last("exit").get_path("code"), ne(0));
}

/// Piped stdin selects print mode without a flag, and is put before the prompt, in the same message.
#[contract(source = "docs/cli-integration.md#print-to-stdout docs/cli.md#invocation-and-output")]
async fn piped_stdin_joins_the_prompt() {
    let pi = Pi::new().with_replies([reply_with_text("ok")]).snapshot_events(["not_json", "exit", "request"]);
    let pi = pi.start_cli_with_input(["summarise"], "one\ntwo\n").await;

    pi.wait_for_exit().await;

    let conversation = pi.get_request(0).conversation();
    check_that("there is one message", &conversation, has_length(1));
    check_that("the input comes before the prompt", conversation.first(), matches(r"^user: one\ntwo\s*summarise$"));
    check_that("the reply is printed", pi.stdout(), eq("ok\n"));
}

/// With `--api-key` and `--no-session`, print mode answers although its agent directory is read-only.
#[contract(source = "https://github.com/Dicklesworthstone/pi_agent_rust/issues/217", needs = "linux sandbox")]
async fn answers_with_a_read_only_agent_directory() {
    // With `--no-approve`, Pi would not read its trust store.
    let pi =
        Pi::new().without_flag("--no-approve").with_read_only_directory("agent").with_replies([reply_with_text("ok")]);
    let pi = pi.snapshot_events(["exit"]).start_cli(["--api-key", "key", "--no-session", "--print", "go"]).await;

    let events = pi.wait_for_exit().await;

    check_that("stdout is the reply", pi.stdout(), eq("ok\n"));
    check_that("exit code", events.find_last("exit").get_path("code"), eq(0));
}
