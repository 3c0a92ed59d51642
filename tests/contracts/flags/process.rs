use pi_conformance_harness::prelude::*;

use super::{run_print_mode, run_to_exit};
use crate::sessions::queries::decode_exported_session;

/// `--agent-dir` takes the place of `PI_CODING_AGENT_DIR`, for the configuration and for sessions.
#[contract(source = "docs/cli.md#sessions", covers = "flag:--agent-dir")]
async fn agent_dir_overrides_the_variable() {
    let pi = Pi::new().with_env("PI_CODING_AGENT_DIR", "../home/other").with_args(["--agent-dir", "../agent"]);

    let pi = run_print_mode(pi).await;

    check_that("its models are used", pi.stdout(), eq("ok\n"));
    check_that("the session is stored there", pi.profile().list_files("agent/sessions"), has_length(1));
    check_that("the other directory is not written", pi.profile().list_files("home/other"), has_length(0));
}

/// `--offline` keeps Pi from installing a missing package, and reaches its commands as `PI_OFFLINE=1`.
#[contract(source = "docs/cli.md#prompts-and-process", covers = "flag:--offline", needs = "unix")]
async fn offline_installs_nothing() {
    let npm = json!(["sh", "-c", r#"echo "$@" >> "$HOME/npm.log""#, "npm"]);
    let pi = Pi::new()
        .without_flag("--no-extensions")
        .with_settings(json!({"packages": ["npm:missing"], "npmCommand": npm}));
    let pi = pi.start_rpc().await;

    check_that(
        "the variable is set",
        pi.call_command(build_bash("printf %s $PI_OFFLINE")).await.get_path("output"),
        eq("1"),
    );
    check_that(
        "nothing is installed",
        pi.profile().read_text("home/npm.log").unwrap_or_default(),
        does_not_contain("install"),
    );
}

/// `--extension` loads a file from its path as it is given, also with an ideographic space in it.
#[contract(source = "docs/cli.md#resources CHANGELOG.md#1.11.0", covers = "flag:--extension")]
async fn extension_takes_its_path_as_given() {
    let pi = Pi::new().with_fixture_file("extensions/discovered.ts", "project/my\u{3000}own.ts");

    let pi = run_print_mode(pi.with_args(["--extension", "my\u{3000}own.ts"])).await;

    check_that("it runs", pi.profile().read_text("project/extension-ran"), is_present());
}

/// `--export` writes a session file as a page, and asks no model.
#[contract(source = "docs/cli.md#invocation-and-output", covers = "flag:--export")]
async fn export_writes_a_page() {
    let pi = Pi::new().with_fixture_file("releases/0.84.2/session.jsonl", "project/old.jsonl");

    let (pi, code) = run_to_exit(pi, &["--export", "old.jsonl", "page.html"]).await;

    let session = decode_exported_session(pi.profile().read_text("project/page.html"));
    check_that("Pi exits with 0", code, eq(0));
    check_that(
        "the page has the session",
        session,
        contains(pi.profile().read_records("project/old.jsonl").find_first("session").get_str("id")),
    );
}

/// `--verbose` lists what is loaded at the start, although `quietStartup` is set.
#[contract(source = "docs/cli.md#prompts-and-process", covers = "flag:--verbose", needs = "unix")]
async fn verbose_overrides_quiet_startup() {
    const HEADING: &str = "[Extensions]";
    let quiet =
        |name| Pi::with_name(name).with_settings(json!({"quietStartup": true})).with_replies([reply_with_text("ok")]);
    let plain = quiet("plain").start_terminal().await;
    plain.submit_input("go on").await;
    plain.wait_for_settled_runs(1).await;
    check_that("without it, extensions are not listed", plain.screen(), does_not_contain(HEADING));

    quiet("verbose").with_args(["--verbose"]).start_terminal().await.wait_for_text(HEADING).await;
}
