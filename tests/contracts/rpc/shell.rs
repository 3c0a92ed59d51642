use pi_conformance_harness::prelude::*;

/// `bash` runs a command in the project without the model, streams its output under its id, and returns its status.
#[contract(source = "docs/rpc-commands.md#bash", covers = "command:bash event:bash_execution_update")]
async fn returns_output_and_status() {
    let projections = ["response:bash data.output data.exitCode data.cancelled"];
    let pi = Pi::new().with_file("project/note.txt", "milk\n").snapshot_events(projections).start_rpc().await;

    let result = pi.call_command(json!({"id": "mine", "type": "bash", "command": "cat note.txt >&2; exit 3"})).await;

    let all = pi.close_and_wait().await;
    check_that(
        "the result is the command's",
        result,
        has_fields(json!({"output": "milk\n", "exitCode": 3, "cancelled": false})),
    );
    check_that(
        "the output is streamed",
        all.find_all("bash_execution_update"),
        has_fields(json!([{"id": "mine", "delta": "milk\n"}])),
    );
    check_that("the model is not asked", pi.requests(), has_length(0));
}

/// The output of `bash` reaches the model with the next prompt, unless the command had `excludeFromContext`.
#[contract(source = "docs/rpc-commands.md#bash", covers = "command:bash")]
async fn output_joins_the_next_prompt() {
    let pi = Pi::new().with_replies([reply_with_text("ok")]).snapshot_events(["request"]).start_rpc().await;
    pi.call_command(build_bash("echo $((6 * 7))")).await;
    pi.call_command(json!({"type": "bash", "command": "echo private", "excludeFromContext": true})).await;

    pi.run_turn("go").await;

    let conversation = pi.get_request(0).conversation();
    check_that("the output comes before the prompt", conversation.first(), contains("42"));
    check_that("the excluded command is left out", &conversation, does_not_contain("private"));
}

/// A colour code is removed from the output of `bash` also when it arrives in two pieces.
#[contract(source = "CHANGELOG.md#1.1.0", covers = "command:bash")]
async fn a_split_colour_code_is_removed() {
    let rest = Gate::new();
    let pi = Pi::new().with_gate("rest", &rest).snapshot_events(["response:bash data.output"]).start_rpc().await;
    let sent =
        pi.send_command(build_bash(&format!(r"printf 'red \033[3'; {}; printf '1mtea'", build_gate_command("rest"))));
    pi.wait_for_event("bash_execution_update").await;

    rest.open();

    check_that("only the text is left", pi.wait_for_response(&sent).await.get_path("data.output"), eq("red tea"));
}

/// A `bash` command whose shell dies from a signal has a status other than 0.
#[contract(source = "CHANGELOG.md#0.86.0", covers = "command:bash", needs = "unix")]
async fn a_killed_shell_has_a_failing_status() {
    let pi = Pi::new().snapshot_events(["response:bash data.exitCode data.cancelled"]).start_rpc().await;

    check_that("it is not 0", pi.call_command(build_bash("kill -KILL $$")).await.get_path("exitCode"), ne(0));
}

/// The output of a command with `excludeFromContext` does not count as context.
#[contract(source = "CHANGELOG.md#1.7.0", covers = "command:bash")]
async fn excluded_output_takes_no_context() {
    let pi = Pi::new().with_replies([reply_with_text("ok").with_usage(10, 5)]).start_rpc().await;
    pi.run_turn("go").await;

    pi.call_command(json!({"type": "bash", "command": "printf %9000s", "excludeFromContext": true})).await;

    check_that(
        "the context is as large as before",
        pi.call_command(build_command("get_session_stats")).await.get_path("contextUsage.tokens"),
        eq(15),
    );
}
