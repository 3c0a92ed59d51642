use pi_conformance_harness::prelude::*;

use super::run_print_mode;

/// Checks which tools the model is offered, with an extension that registers `shout`.
async fn check_offered(pi: Pi, expected: &[&str]) {
    let request = run_print_mode(pi.with_extension("shout")).await.get_request(0);
    check_that("exactly these are offered", request.tool_names(), eq(expected));
    snapshot_value("tools", request.tool_names());
}

/// `--exclude-tools` takes built-in and registered tools away from the model.
#[contract(source = "docs/cli.md#tools", covers = "flag:--exclude-tools")]
async fn exclude_tools_removes_those_named() {
    check_offered(Pi::new().with_args(["--exclude-tools", "bash,shout"]), &["read", "edit", "write"]).await;
}

/// `--no-builtin-tools` leaves the model only the tools of extensions.
#[contract(source = "docs/cli.md#tools", covers = "flag:--no-builtin-tools")]
async fn no_builtin_tools_keeps_the_registered() {
    check_offered(Pi::new().with_args(["--no-builtin-tools"]), &["shout"]).await;
}

/// `--no-tools` leaves the model no tool at all.
#[contract(source = "docs/cli.md#tools", covers = "flag:--no-tools")]
async fn no_tools_removes_all() {
    check_offered(Pi::new().with_args(["--no-tools"]), &[]).await;
}

/// `--tools` with `+name` and `-name` changes the default selection instead of replacing it.
#[contract(source = "docs/cli.md#tools", covers = "flag:--tools")]
async fn tools_adds_and_removes() {
    check_offered(Pi::new().with_args(["--tools", "+ls,-write"]), &["read", "bash", "edit", "ls", "shout"]).await;
}

/// The setting `defaultTools` chooses the built-in tools, and keeps those of extensions.
#[contract(source = "docs/settings.md#tools CHANGELOG.md#0.84.2")]
async fn default_tools_keeps_the_registered() {
    check_offered(Pi::new().with_settings(json!({"defaultTools": ["ls"]})), &["ls", "shout"]).await;
}
