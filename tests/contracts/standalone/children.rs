use std::fs;

use pi_conformance_harness::prelude::*;

use super::{check_no_descendants, configure_sandboxed_standalone};

/// Runs a command of the fixture for one child, and returns how it ended.
async fn run_child_command(pi: &RpcProcess, verb: &str, child: &str) -> Value {
    pi.call_command(build_prompt(&format!("/{verb} {child}"))).await;
    wait_for_child_report(pi, child, verb).await
}

async fn wait_for_child_report(pi: &RpcProcess, child: &str, what: &str) -> Value {
    pi.wait_for_event(&format!("observed:{child}.{what}")).await["data"].take()
}

async fn start_host(pi: Pi, children: &[&str]) -> RpcProcess {
    let pi = pi.with_extension("children").start_rpc().await;
    for child in children {
        check_that(
            &format!("{child} starts"),
            run_child_command(&pi, "start", child).await,
            has_fields(json!({"ok": true})),
        );
    }
    pi
}

/// The children `left` and `right`, each in the middle of a reply that its gate holds.
async fn start_streaming_children(pi: Pi, left: &Gate, right: &Gate) -> RpcProcess {
    let pi = start_host(
        pi.with_replies([reply_with_text("L").pause_at_gate(left), reply_with_text("R").pause_at_gate(right)]),
        &["left", "right"],
    )
    .await;
    for child in ["left", "right"] {
        pi.call_command(build_prompt(&format!("/prompt {child}"))).await;
        wait_for_child_report(&pi, child, "text_delta").await;
    }
    pi
}

fn has_reply(reply: &str) -> Matcher {
    has_fields(json!({"ok": true, "reply": reply}))
}

/// Two child sessions in one Pi stream at the same time, and each keeps to its own conversation and file.
#[contract(source = "docs/sdk.md#session-lifecycle", needs = "linux sandbox standalone")]
async fn run_concurrently() {
    let (left, right) = (Gate::new(), Gate::new());
    let pi = start_streaming_children(configure_sandboxed_standalone("pi").snapshot_events(["request"]), &left, &right)
        .await;

    right.open();
    check_that("the later one finishes first", wait_for_child_report(&pi, "right", "prompt").await, has_reply("R"));
    left.open();
    check_that("the earlier one finishes too", wait_for_child_report(&pi, "left", "prompt").await, has_reply("L"));

    check_that("a request has one conversation", pi.get_request(1).conversation(), eq(["user: task of right"]));
    let stored = pi.profile().read_records("project/left.jsonl");
    check_that(
        "a file has one conversation",
        stored.collect_field("message:assistant", "message.content.0.text"),
        eq(["L"]),
    );
    check_that("the host's session has neither", pi.get_state().await.get_path("messageCount"), eq(0));
}

/// Steering one child session reaches its next request, and not the other's.
#[contract(source = "docs/sdk.md#prompting", needs = "linux sandbox standalone")]
async fn steering_reaches_only_one() {
    let (left, right) = (Gate::new(), Gate::new());
    let is_corrected = |request: &Request| request.conversation().contains(&"user: correction for left".into());
    let pi = configure_sandboxed_standalone("pi")
        .with_reply_rule(is_corrected, reply_with_text("corrected"))
        .snapshot_events(["request"]);
    let pi = start_streaming_children(pi, &left, &right).await;

    run_child_command(&pi, "steer", "left").await;

    right.open();
    check_that(
        "the other one ends as it would have",
        wait_for_child_report(&pi, "right", "prompt").await,
        has_reply("R"),
    );
    left.open();
    check_that(
        "the steered one answers the correction",
        wait_for_child_report(&pi, "left", "prompt").await,
        has_reply("corrected"),
    );
}

/// Aborting one child session leaves the other to finish.
#[contract(source = "docs/sdk.md#prompting", needs = "linux sandbox standalone")]
async fn an_interrupt_spares_the_other() {
    let (never, later) = (Gate::new(), Gate::new());
    let pi = start_streaming_children(configure_sandboxed_standalone("pi"), &never, &later).await;

    pi.call_command(build_prompt("/abort left")).await;
    check_that(
        "the aborted one says so",
        wait_for_child_report(&pi, "left", "assistant").await.get_path("stopReason"),
        eq("aborted"),
    );

    later.open();
    check_that(
        "the other one finishes",
        wait_for_child_report(&pi, "right", "assistant").await.get_path("stopReason"),
        eq("stop"),
    );
}

/// Aborting two child sessions at once ends both runs, and the shell command of each.
#[contract(source = "docs/sdk.md#prompting", needs = "linux sandbox standalone")]
async fn stop_in_parallel() {
    let never = Gate::new();
    let blocked = reply_with_tool_call("bash", json!({"command": build_gate_command("shell")}));
    let pi = start_host(
        configure_sandboxed_standalone("pi").with_gate("shell", &never).with_replies([blocked.clone(), blocked]),
        &["left", "right"],
    )
    .await;
    pi.call_command(build_prompt("/prompt left right")).await;
    pi.wait_until("both shells start", || never.arrival_count() == 2).await;
    assert_precondition("both shells can be seen", pi.list_descendants(), has_length(2));

    pi.call_command(build_prompt("/abort left right")).await;

    for _ in 0..2 {
        let ended = pi.wait_for_event("observed:left.abort|observed:right.abort").await;
        check_that("an abort returns", ended.get_path("data.ok"), eq(true));
    }
    check_no_descendants(&pi).await;
}

/// A child session's shell command is killed at its timeout, and the model is told so.
#[contract(source = "docs/sdk.md#configuring-a-session", needs = "linux sandbox standalone")]
async fn a_tool_times_out() {
    let never = Gate::new();
    let blocked = reply_with_tool_call(
        "bash",
        json!({"command": format!("{0} & {0}", build_gate_command("shell")), "timeout": 1}),
    );
    let pi = start_host(
        configure_sandboxed_standalone("pi")
            .with_gate("shell", &never)
            .with_replies([blocked, reply_with_text("done")]),
        &["child"],
    )
    .await;

    check_that("the run goes on", run_child_command(&pi, "prompt", "child").await, has_reply("done"));

    check_that(
        "the result is an error",
        pi.transcript().find_last("observed:child.toolResult").get_path("data.isError"),
        eq(true),
    );
    check_that("the model learns why", pi.get_request(1).conversation(), contains("timed out"));
    check_no_descendants(&pi).await;
}

/// Aborting a child session, as at a deadline, ends a run whose provider has not even sent headers.
#[contract(source = "docs/sdk.md#prompting", needs = "linux sandbox standalone")]
async fn an_abort_at_a_deadline_ends_a_silent_run() {
    let never = Gate::new();
    let pi = start_host(
        configure_sandboxed_standalone("pi")
            .with_replies([reply_with_text("late").pause_before_headers(&never), reply_with_text("in time")]),
        &["child"],
    )
    .await;
    pi.call_command(build_prompt("/prompt child")).await;
    pi.wait_for_gate("the request arrives", &never).await;

    run_child_command(&pi, "abort", "child").await;

    check_that(
        "the run is aborted",
        pi.transcript().find_last("observed:child.assistant").get_path("data.stopReason"),
        eq("aborted"),
    );
    pi.call_command(build_prompt("/prompt child")).await;
    check_that(
        "the child works again",
        wait_for_child_report(&pi, "child", "assistant").await.get_text("content"),
        eq("in time"),
    );
}

/// When a child's session file cannot be written, its prompt is rejected with the cause, and the host goes on.
#[contract(source = "docs/sdk.md#session-storage", needs = "linux sandbox standalone")]
async fn an_unwritable_session_fails_its_prompt() {
    let pi =
        start_host(configure_sandboxed_standalone("pi").with_reply_rule(|_| true, reply_with_text("ok")), &["child"])
            .await;
    assert_precondition(
        "the file is written at first",
        run_child_command(&pi, "prompt", "child").await,
        has_reply("ok"),
    );
    let file = pi.profile().resolve_path("project/child.jsonl");
    assert_precondition(
        "a directory takes its place",
        fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).is_ok(),
        eq(true),
    );

    let ended = run_child_command(&pi, "prompt", "child").await;

    check_that("the prompt is rejected", ended.get_path("ok"), eq(false));
    check_that("the error has the cause", ended.get_path("error"), contains("EISDIR"));
    check_that("the host still takes a turn", pi.run_turn("go").await.reply_text(), eq("ok"));
}

/// A child session that the SDK cannot start is an error for its caller, and one started beside it works.
#[contract(source = "docs/sdk.md#session-storage", needs = "linux sandbox standalone")]
async fn a_failed_start_spares_the_next() {
    let pi = configure_sandboxed_standalone("pi")
        .with_file("project/broken.jsonl", "not a session\n")
        .with_replies([reply_with_text("ok")]);
    let pi = start_host(pi, &[]).await;

    let failed = run_child_command(&pi, "start", "broken").await;
    run_child_command(&pi, "start", "sound").await;

    check_that("the start is rejected", failed.get_path("ok"), eq(false));
    check_that("the error names the file", failed.get_path("error"), contains("broken.jsonl"));
    check_that("the file is untouched", pi.profile().read_text("project/broken.jsonl"), eq("not a session\n"));
    check_that("the sound child works", run_child_command(&pi, "prompt", "sound").await, has_reply("ok"));
}

/// After its host is killed, a child session is revived from its file by another Pi, with its history.
#[contract(source = "docs/sdk.md#session-storage", needs = "linux sandbox standalone")]
async fn are_revived_by_another_host() {
    let first =
        start_host(configure_sandboxed_standalone("first").with_replies([reply_with_text("before")]), &["child"]).await;
    run_child_command(&first, "prompt", "child").await;
    first.send_signal(Signal::Kill);
    first.wait_for_exit().await;
    check_no_descendants(&first).await;

    let second = start_host(
        configure_sandboxed_standalone("second")
            .with_profile_of(&first)
            .with_replies([reply_with_text("after")])
            .snapshot_events(["request"]),
        &["child"],
    )
    .await;

    check_that("it answers", run_child_command(&second, "prompt", "child").await, has_reply("after"));
    let history = ["user: task of child", "assistant: before", "user: task of child"];
    check_that("the model gets its history", second.get_request(0).conversation(), eq(history));
}
