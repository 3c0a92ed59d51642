use pi_conformance_harness::prelude::*;

use crate::image::with_image;

fn build_queue_command(kind: &str, message: &str) -> Value {
    json!({"type": kind, "message": message})
}

fn build_queued_prompt(behavior: &str, message: &str) -> Value {
    json!({"type": "prompt", "message": message, "streamingBehavior": behavior})
}

/// A Pi that is streaming a reply, which calls a tool once `gate` opens. Each later request is answered with text.
async fn start_streaming_pi(gate: &Gate) -> RpcProcess {
    let first = reply_with_text("wait")
        .append_content(reply_with_tool_call("read", json!({"path": "note.txt"})))
        .pause_at_gate(gate);
    let pi = Pi::new().with_file("project/note.txt", "milk").with_replies([first]);
    let pi = pi
        .with_reply_rule(|request| request.conversation().len() > 1, reply_with_text("ok"))
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;
    pi.prompt_until_streaming("go").await;
    pi
}

/// Lets the run finish, and returns what the model was last sent after the tool call.
async fn collect_delivered_messages(pi: &RpcProcess, gate: &Gate) -> Vec<String> {
    gate.open();
    pi.wait_until_settled().await;
    let conversation = pi.requests().pop().unwrap_or_default().conversation();
    conversation.into_iter().skip_while(|line| line != "call: read").skip(1).collect()
}

/// During a run, a prompt without `streamingBehavior` is refused and never reaches the model.
#[contract(source = "docs/rpc-commands.md#prompt", covers = "command:prompt")]
async fn plain_prompt_is_refused_while_busy() {
    let gate = Gate::new();
    let pi = start_streaming_pi(&gate).await;

    check_that("the prompt is refused", pi.try_call_command(build_prompt("A")).await.get_path("success"), eq(false));

    check_that("the run goes on without it", collect_delivered_messages(&pi, &gate).await, eq(["result: milk"]));
}

/// Steering messages are delivered one at a time, the first right after the results of the current tool calls.
#[contract(source = "docs/rpc-commands.md#steer", covers = "command:steer command:prompt")]
async fn steering_follows_the_tool_results() {
    let gate = Gate::new();
    let pi = start_streaming_pi(&gate).await;

    pi.call_command(build_queue_command("steer", "A")).await;
    pi.call_command(build_queued_prompt("steer", "B")).await;

    let expected = ["result: milk", "user: A", "assistant: ok", "user: B"];
    check_that("each steers the next request", collect_delivered_messages(&pi, &gate).await, eq(expected));
}

/// Follow-ups are delivered one at a time, each only when the model has finished, and all before Pi settles.
#[contract(source = "docs/rpc-commands.md#follow_up", covers = "command:follow_up command:prompt")]
async fn follow_up_waits_for_the_end() {
    let gate = Gate::new();
    let pi = start_streaming_pi(&gate).await;

    pi.call_command(build_queue_command("follow_up", "A")).await;
    pi.call_command(build_queued_prompt("followUp", "B")).await;

    let expected = ["result: milk", "assistant: ok", "user: A", "assistant: ok", "user: B"];
    check_that("each waits for a finished reply", collect_delivered_messages(&pi, &gate).await, eq(expected));
}

/// In the mode `all`, a queue delivers its messages together.
#[contract(source = "docs/rpc-commands.md#queue-modes", covers = "command:{case}")]
#[case::set_steering_mode("set_steering_mode", "steer")]
#[case::set_follow_up_mode("set_follow_up_mode", "follow_up")]
async fn mode_all_delivers_together(#[case] set_mode: &str, #[case] kind: &str) {
    let gate = Gate::new();
    let pi = start_streaming_pi(&gate).await;

    pi.call_command(json!({"type": set_mode, "mode": "all"})).await;
    pi.call_command(build_queue_command(kind, "A")).await;
    pi.call_command(build_queue_command(kind, "B")).await;

    check_that(
        "no reply comes between them",
        collect_delivered_messages(&pi, &gate).await.join(", "),
        contains("user: A, user: B"),
    );
}

/// `clear_queue` returns the queued messages, announces the empty queue, and the model never gets them.
#[contract(source = "docs/rpc-commands.md#clear_queue", covers = "command:clear_queue event:queue_update")]
async fn clearing_takes_the_messages_back() {
    let gate = Gate::new();
    let pi = start_streaming_pi(&gate).await;
    pi.call_command(build_queue_command("steer", "A")).await;
    pi.call_command(build_queue_command("follow_up", "B")).await;

    let taken = pi.call_command(build_command("clear_queue")).await;

    let (full, empty) = (json!({"steering": ["A"], "followUp": ["B"]}), json!({"steering": [], "followUp": []}));
    check_that("both are returned", taken, has_fields(full.clone()));
    check_that("neither is delivered", collect_delivered_messages(&pi, &gate).await, eq(["result: milk"]));
    check_that("the full queue was announced", pi.transcript().find_all("queue_update"), includes_item(full));
    check_that("the empty queue is announced", pi.transcript().find_last("queue_update"), has_fields(empty));
}

/// Two follow-up prompts that reach an idle Pi in one write are both delivered to the model.
#[contract(source = "https://github.com/earendil-works/pi/issues/12186 CHANGELOG.md#1.8.0", covers = "command:prompt")]
async fn simultaneous_follow_ups_both_arrive() {
    let pi = Pi::new().with_reply_rule(|_| true, reply_with_text("ok")).start_rpc().await;
    let [first, second] =
        ["A", "B"].map(|it| json!({"id": it, "type": "prompt", "message": it, "streamingBehavior": "followUp"}));

    pi.write_stdin(format!("{first}\n{second}\n"));
    let responses = [pi.wait_for_response(&first).await, pi.wait_for_response(&second).await];
    // Pi may also settle for a prompt that it drops, so wait for a run that the model has answered.
    pi.wait_for_event_across_runs("message_end:assistant").await;
    pi.wait_until_settled().await;
    pi.run_turn("C").await;

    let mut prompts = pi.requests().pop().unwrap_or_default().conversation();
    prompts.retain(|line| line.starts_with("user: "));
    check_that("both are accepted", responses.map(|it| it["success"].clone()), eq([true, true]));
    check_that("the model gets both", &prompts, eq(["user: A", "user: B", "user: C"]));
    snapshot_value("the model got", prompts);
}

/// A queued message that is only an image leaves the queue when it is delivered.
#[contract(source = "CHANGELOG.md#1.5.1", covers = "command:steer command:follow_up")]
async fn an_image_alone_leaves_the_queue() {
    let gate = Gate::new();
    let pi = start_streaming_pi(&gate).await;

    pi.call_command(with_image(build_queue_command("steer", ""))).await;
    pi.call_command(with_image(build_queue_command("follow_up", ""))).await;

    check_that(
        "both are delivered",
        collect_delivered_messages(&pi, &gate).await,
        eq(["result: milk", "image", "assistant: ok", "image"]),
    );
    check_that("nothing is pending", pi.get_state().await.get_path("pendingMessageCount"), eq(0));
}
