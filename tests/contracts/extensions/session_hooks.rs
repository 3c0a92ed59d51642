use pi_conformance_harness::prelude::*;

use super::support::*;

/// An extension gets one `session_start` with the reason "startup", which tells it the mode, and one
/// `session_shutdown` with the reason "quit".
#[contract(
    source = "docs/extensions.md#session_start docs/extensions.md#mode-behavior",
    covers = "hook:session_start hook:session_shutdown"
)]
#[case::rpc("rpc", &["--mode", "rpc"])]
#[case::print("print", &["-p", "go"])]
#[case::json("json", &["--mode", "json", "go"])]
async fn start_and_quit(#[case] mode: &str, #[case] args: &[&str]) {
    let pi = Pi::new().observe_hooks(["session_start", "session_shutdown"]).with_replies([reply_with_text("ok")]);

    let transcript =
        pi.snapshot_events(["observed data.reason data.ctx.mode"]).start_cli(args).await.wait_for_exit().await;

    let reasons =
        json!([{"type": "session_start", "reason": "startup"}, {"type": "session_shutdown", "reason": "quit"}]);
    check_that("it starts once, then quits once", transcript.collect_field("observed", "data"), has_fields(reasons));
    check_that("the mode is named", transcript.find_first("observed").get_path("data.ctx.mode"), eq(mode));
}

/// An entry that a `session_start` handler appends is announced to the client.
#[contract(source = "CHANGELOG.md#1.6.0", covers = "event:entry_appended")]
async fn an_entry_from_the_start_is_announced(#[values("json", "rpc")] mode: &str) {
    let pi = configure_call_at_hook("session_start", json!(["pi.appendEntry", "probe"]))
        .snapshot_events(["entry_appended entry.customType"]);

    let transcript = pi.start_cli(["--mode", mode]).await.wait_for_exit().await;

    check_that("it is announced", transcript.collect_field("entry_appended", "entry.customType"), eq(["probe"]));
}

/// `ctx.shutdown` ends an idle Pi in RPC mode, without another command.
#[contract(source = "docs/extensions.md#ctxshutdown CHANGELOG.md#1.5.1")]
async fn a_shutdown_ends_an_idle_pi() {
    let gate = Gate::new();
    let pi =
        Pi::new().with_extension("quit-later").with_gate("quit", &gate).snapshot_events(["exit"]).start_rpc().await;

    gate.open();

    check_that("it exits with 0", pi.wait_for_exit().await.find_last("exit").get_path("code"), eq(0));
}
