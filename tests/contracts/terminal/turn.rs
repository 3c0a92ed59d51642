use pi_conformance_harness::prelude::*;

/// A prompt that is typed and entered goes to the model, and the reply appears on the screen.
#[contract(source = "docs/usage.md#enter-a-prompt", covers = "hook:agent_settled", needs = "unix")]
async fn shows_the_reply(#[values("regular", "fullscreen")] mode: &str) {
    let pi =
        Pi::new().with_args(["--tui-mode", mode]).with_replies([reply_with_text_deltas(["a scripted ", "answer"])]);
    let pi = pi.snapshot_events(["request"]).start_terminal().await;

    pi.submit_input("my question").await;
    pi.wait_for_settled_runs(1).await;

    check_that("the model gets the prompt", pi.get_request(0).conversation(), eq(["user: my question"]));
    check_that("the reply follows the prompt", pi.screen(), matches("(?s)my question.*a scripted answer"));
}

/// Escape aborts the reply that is streaming, and Pi takes the next prompt.
#[contract(source = "docs/usage.md#change-direction", needs = "unix")]
async fn escape_interrupts() {
    let never = Gate::new();
    let pi = Pi::new()
        .with_replies([reply_with_text("half an answer").pause_at_gate(&never), reply_with_text("a whole answer")])
        .start_terminal()
        .await;
    pi.submit_input("first question").await;
    pi.wait_for_text("half an answer").await;

    pi.write_stdin(Terminal::ESCAPE);
    pi.wait_for_settled_runs(1).await;
    pi.submit_input("second question").await;
    pi.wait_for_settled_runs(2).await;

    let session = pi.profile().read_session();
    check_that(
        "only the first is aborted",
        session.collect_field("message:assistant", "message.stopReason"),
        eq(["aborted", "stop"]),
    );
    check_that("the next reply is shown", pi.screen(), contains("a whole answer"));
}

/// In the terminal, an extension's `ctx.mode` is "tui".
#[contract(source = "docs/extensions.md#ctxmode", covers = "hook:session_start", needs = "unix")]
async fn extensions_see_the_tui_mode() {
    let pi = Pi::new()
        .observe_hooks(["session_start"])
        .snapshot_events(["observed data.reason data.ctx.mode"])
        .start_terminal()
        .await;

    pi.write_stdin(Terminal::CTRL_D);

    check_that(
        "the mode is tui",
        pi.wait_for_exit().await.collect_field("observed:session_start", "data.ctx.mode"),
        eq(["tui"]),
    );
}
