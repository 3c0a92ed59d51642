use pi_conformance_harness::prelude::*;

use crate::extensions::support::*;

/// A Pi that discovers extensions, in a project that has one, with no decision about trust.
fn configure_project_extension() -> Pi {
    let pi = configure_caller().without_flag("--no-extensions").without_flag("--no-approve");
    pi.with_fixture_file("extensions/discovered.ts", "project/.pi/extensions/discovered.ts")
        .snapshot_events(["observed"])
}

/// Saves a "yes" for a directory above the project.
fn with_saved_trust(pi: Pi) -> Pi {
    pi.with_file("agent/trust.json", json!({get_temp_directory().to_string_lossy(): true}).to_string())
}

async fn check_trust(pi: Pi, trusted: bool) {
    let pi = pi.start_rpc().await;
    check_that("isProjectTrusted tells", call_member(&pi, json!(["ctx.isProjectTrusted"])).await, eq(trusted));
    pi.close_and_wait().await;
    let ran = pi.profile().read_text("project/extension-ran").is_some();
    check_that("the project's code runs only if it is trusted", ran, eq(trusted));
}

/// With nobody to ask, a project is not trusted: its extensions are not even imported.
#[contract(
    source = "docs/security.md#project-trust-without-an-interactive-prompt docs/extensions.md#ctxisprojecttrusted"
)]
async fn an_undecided_project_is_untrusted() {
    check_trust(configure_project_extension(), false).await;
}

/// `--approve` trusts the project, whose extensions then run.
#[contract(source = "docs/security.md#how-pi-chooses-a-trust-decision", covers = "flag:--approve")]
async fn approve_trusts_the_project() {
    check_trust(configure_project_extension().with_args(["--approve"]), true).await;
}

/// A decision that is saved for a parent directory trusts the project.
#[contract(source = "docs/security.md#how-pi-chooses-a-trust-decision")]
async fn a_saved_decision_trusts_the_project() {
    check_trust(with_saved_trust(configure_project_extension()), true).await;
}

/// `--no-approve` distrusts the project, whatever is saved.
#[contract(source = "docs/security.md#how-pi-chooses-a-trust-decision", covers = "flag:--no-approve")]
async fn no_approve_overrides_a_saved_decision() {
    check_trust(with_saved_trust(configure_project_extension()).with_args(["--no-approve"]), false).await;
}

/// A "no" from a `project_trust` handler distrusts the project, whatever is saved.
#[contract(source = "docs/extensions.md#project_trust", covers = "hook:project_trust")]
async fn a_hook_overrides_a_saved_decision() {
    check_trust(
        with_hook_results(with_saved_trust(configure_project_extension()), json!({"project_trust": {"trusted": "no"}})),
        false,
    )
    .await;
}

/// A saved "no" distrusts a project also when it has nothing that needs trust.
#[contract(source = "CHANGELOG.md#1.5.0")]
async fn a_saved_refusal_holds_for_a_plain_project() {
    let pi = configure_caller()
        .without_flag("--no-approve")
        .with_file("agent/trust.json", json!({get_temp_directory().to_string_lossy(): false}).to_string());

    check_that(
        "it is not trusted",
        call_member(&pi.start_rpc().await, json!(["ctx.isProjectTrusted"])).await,
        eq(false),
    );
}
