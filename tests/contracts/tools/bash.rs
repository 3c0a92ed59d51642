use pi_conformance_harness::prelude::*;

use super::{ToolResult, run_tool};

async fn run_bash(pi: Pi, command: &str) -> ToolResult {
    run_tool(pi, reply_with_tool_call("bash", json!({"command": command}))).await
}

/// `lines` lines of `filler`, between a first and a last line that say so.
fn build_output(lines: usize, filler: &[u8]) -> Vec<u8> {
    [b"first line\n", &[filler, b"\n"].concat().repeat(lines)[..], b"last line\n"].concat()
}

/// A command that exits non-zero is an error, and the model gets its stdout, its stderr and its status.
#[contract(source = "docs/cli.md#tools", covers = "tool:bash")]
async fn failure_has_output_and_status() {
    let result = run_bash(Pi::new(), "echo to stdout; echo to stderr >&2; exit 3").await;

    check_that("it is an error", result.failed, eq(true));
    for part in ["to stdout", "to stderr", "exited with code 3"] {
        check_that(&format!("the model gets \"{part}\""), &result.result, contains(part));
    }
}

/// A command whose shell dies from a signal is an error, not a success with partial output.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/9577 CHANGELOG.md#0.86.0",
    covers = "tool:bash",
    needs = "unix"
)]
async fn killed_shell_is_an_error() {
    let result = run_bash(Pi::new(), "echo partial; kill -KILL $$").await;

    check_that("it is an error", result.failed, eq(true));
    snapshot_value("result", result.result);
}

/// Of output past 2000 lines or 50 KiB the model gets the end, and the name of a file that has every byte.
#[contract(source = "docs/cli.md#tools dist/core/tools/bash.js", covers = "tool:bash")]
#[case::zero_exit(build_output(3000, b"text"), 0)]
#[case::non_zero_exit(build_output(3000, b"text"), 3)]
#[case::not_utf8(build_output(1000, &b"text \xff\xfe\xc3 ".repeat(10)), 0)]
async fn long_output_is_spooled(#[case] output: Vec<u8>, #[case] status: u8) {
    let result =
        run_bash(Pi::new().with_file("project/output", output.clone()), &format!("cat output; exit {status}")).await;

    let (shown, notice) = result.result.split_once("last line\n").unwrap_or_default();
    check_that("the status decides whether it is an error", result.failed, eq(status != 0));
    check_that("the model gets the end", shown, contains("text"));
    check_that("the model does not get the start", &result.result, does_not_contain("first line"));
    check_that("what it gets is within the limits", shown.lines().count() < 2000 && shown.len() < 50 * 1024, eq(true));
    let spool = result.pi.profile().read_bytes(find_captures(r"Full output: (.+)\]", notice).concat());
    check_that("the file has every byte", spool == Some(output), eq(true));
    snapshot_value("notice", notice.trim());
}

/// Of long output the `bash` command returns the end, and the name of a file that comes to hold all of it.
#[contract(source = "docs/rpc-commands.md#bash", covers = "command:bash")]
async fn long_direct_output_is_spooled() {
    let output = build_output(1500, &b"text ".repeat(10));
    let pi = Pi::new()
        .with_file("project/output", output.clone())
        .snapshot_events(["response:bash data.truncated"])
        .start_rpc()
        .await;

    let result = pi.call_command(build_bash("cat output")).await;

    check_that("it says that it is truncated", result.get_path("truncated"), eq(true));
    check_that("it has the end", result.get_path("output"), contains("last line"));
    check_that("it does not have the start", result.get_path("output"), does_not_contain("first line"));
    let spool = || pi.profile().read_bytes(result.get_str("fullOutputPath"));
    pi.wait_until("the file has all the output", || spool().as_ref() == Some(&output)).await;
}

/// Output that ends in a line past 50 KiB and an empty line shows the end of that line.
#[contract(source = "CHANGELOG.md#1.6.1", covers = "tool:bash")]
async fn a_long_last_line_is_shown() {
    let pi = Pi::new().with_file("project/output", format!("{}the end\n\n", "x".repeat(60_000)));

    check_that("the model gets its end", run_bash(pi, "cat output").await.result, contains("xthe end"));
}

/// A command's environment names Pi, the session and the model.
#[contract(source = "docs/environment-variables.md#shell-tool-session-environment", covers = "tool:bash")]
async fn the_environment_describes_the_session() {
    let result =
        run_bash(Pi::new(), r#"printf %s "$AI_AGENT|$PI_PROVIDER|$PI_MODEL|$PI_SESSION_ID|$PI_SESSION_FILE""#).await;

    let state = result.pi.initial_state();
    check_that(
        "it has each",
        result.result,
        eq(format!("pi|lab|m|{}|{}", state.get_str("sessionId"), state.get_str("sessionFile"))),
    );
}
