use pi_conformance_harness::prelude::*;

use super::support::*;

/// The text that an `input` handler transforms a prompt into is all that the model gets of it.
#[contract(source = "docs/extensions.md#input", covers = "hook:input")]
async fn a_prompt_is_transformed() {
    let pi = with_hook_results(
        Pi::new().observe_hooks(["input"]),
        json!({"input": {"action": "transform", "text": "instead"}}),
    );
    let pi = pi
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["observed data.text data.source", "request"])
        .start_rpc()
        .await;

    let run = pi.run_turn("go").await;

    check_that(
        "the hook is shown the prompt",
        run.find_observations("input"),
        has_fields(json!([{"text": "go", "source": "rpc"}])),
    );
    check_that("the model gets the new text", pi.get_request(0).conversation(), eq(["user: instead"]));
}

/// A prompt that an `input` handler calls handled starts no run and leaves no history.
#[contract(source = "docs/extensions.md#input", covers = "hook:input")]
async fn a_handled_prompt_goes_no_further() {
    let pi =
        with_hook_results(Pi::new(), json!({"input": {"action": "handled"}})).with_replies([reply_with_text("ok")]);
    let pi = pi.snapshot_events(TURN_EVENTS).start_rpc().await;

    pi.call_command(build_prompt("swallowed")).await;
    pi.run_turn("go").await;

    check_that("the model gets only the next prompt", pi.get_request(0).conversation(), eq(["user: go"]));
}

/// The `result` that a `user_bash` handler returns stands for a direct shell command, which is not run.
#[contract(source = "docs/extensions.md#user_bash", covers = "hook:user_bash command:bash")]
async fn a_shell_command_is_intercepted() {
    let result = json!({"output": "from afar", "exitCode": 7, "cancelled": false, "truncated": false});
    let pi =
        with_hook_results(Pi::new(), json!({"user_bash": {"result": result}})).with_replies([reply_with_text("ok")]);
    let pi = pi.snapshot_events(["response:bash data.output data.exitCode"]).start_rpc().await;

    check_that(
        "the client gets the hook's result",
        pi.call_command(build_bash("echo > ran.txt")).await,
        has_fields(result),
    );
    pi.run_turn("go").await;

    check_that("the command is not run", pi.profile().read_text("project/ran.txt"), is_missing());
    check_that("the model gets the hook's output", pi.get_request(0).conversation(), contains("from afar"));
}

/// When a `user_bash` handler throws, the command is not run.
#[contract(source = "CHANGELOG.md#0.86.0", covers = "hook:user_bash")]
async fn a_throwing_handler_stops_a_shell_command() {
    let pi = with_hook_results(Pi::new(), json!({"user_bash": "no shell here"})).allow_extension_errors();
    let pi = pi.snapshot_events(["response:bash"]).start_rpc().await;

    pi.try_call_command(build_bash("echo > ran.txt")).await;

    check_that("it is not run", pi.profile().read_text("project/ran.txt"), is_missing());
}

/// A message that is queued with `steer` or `follow_up` passes through `input` handlers, as a prompt does.
#[contract(source = "CHANGELOG.md#0.86.0", covers = "hook:input")]
async fn queued_messages_are_shown() {
    let never = Gate::new();
    let pi = Pi::new().observe_hooks(["input"]).with_replies([reply_with_text("half").pause_at_gate(&never)]);
    let pi = pi.snapshot_events(["observed data.text data.source data.streamingBehavior"]).start_rpc().await;
    pi.prompt_until_streaming("go").await;

    for kind in ["steer", "follow_up"] {
        pi.call_command(json!({"type": kind, "message": kind})).await;
    }

    check_that(
        "the hook sees each",
        pi.transcript().collect_field("observed:input", "data.text"),
        eq(["go", "steer", "follow_up"]),
    );
}
