//! The command line's options. Those that turn discovery off are in `resources`.

mod models;
mod process;
mod sessions;
mod tools;
mod usage;

use pi_conformance_harness::prelude::*;

/// Runs Pi with these arguments until it exits, and returns it with its exit code.
async fn run_to_exit(pi: Pi, args: &[&str]) -> (PiProcess, Value) {
    let pi = pi.snapshot_events(["exit"]).start_cli(args).await;
    let code = pi.wait_for_exit().await.find_last("exit")["code"].clone();
    (pi, code)
}

/// Runs the prompt "go" in print mode, where it is answered.
async fn run_print_mode(pi: Pi) -> PiProcess {
    run_to_exit(pi.with_replies([reply_with_text("ok")]), &["-p", "go"]).await.0
}
