use pi_conformance_harness::prelude::*;

/// Aborting one worker's turn leaves another worker's turn to finish.
#[contract(source = "docs/rpc-commands.md#abort", covers = "command:abort", gate = "QG-005")]
async fn spares_the_other_turn(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let (never, later) = (Gate::new(), Gate::new());
    let left = Pi::with_name("left")
        .with_api(api)
        .with_replies([reply_with_text("L").pause_at_gate(&never)])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;
    let right = Pi::with_name("right")
        .with_api(api)
        .with_replies([reply_with_text("R").pause_at_gate(&later)])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;
    join!(left.prompt_until_streaming("go"), right.prompt_until_streaming("go"));

    left.call_command(build_abort()).await;
    later.open();

    check_that("the aborted turn says so", left.wait_until_settled().await.stop_reason(), eq("aborted"));
    check_that("the other turn finishes", right.wait_until_settled().await.stop_reason(), eq("stop"));
}

/// Aborting one worker's shell command leaves another worker's to finish.
#[contract(source = "docs/rpc-commands.md#abort_bash", covers = "command:abort_bash", gate = "QG-005")]
async fn spares_the_other_shell() {
    let (never, later) = (Gate::new(), Gate::new());
    let projections = ["response:bash data.cancelled data.exitCode data.output"];
    let left = Pi::with_name("left").with_gate("shell", &never).snapshot_events(projections).start_rpc().await;
    let right = Pi::with_name("right").with_gate("shell", &later).snapshot_events(projections).start_rpc().await;
    let script = build_bash(&format!("{}; echo done", build_gate_command("shell")));
    let (aborted, spared) = (left.send_command(script.clone()), right.send_command(script));
    join!(left.wait_for_gate("the shell starts", &never), right.wait_for_gate("the shell starts", &later));

    left.call_command(build_command("abort_bash")).await;
    check_that(
        "the aborted command says so",
        left.wait_for_response(&aborted).await.get_path("data.cancelled"),
        eq(true),
    );
    later.open();

    let finished = json!({"cancelled": false, "exitCode": 0, "output": "done\n"});
    check_that(
        "the other command finishes",
        right.wait_for_response(&spared).await.get_path("data"),
        has_fields(finished),
    );
}
