//! Only the interactive mode knows themes.

use pi_conformance_harness::prelude::*;

use crate::extensions::support::*;

/// The names of the themes available, with the theme "plain" in `directory` and the project trusted.
async fn list_themes_with(directory: &str, flags: &[&str]) -> Vec<Value> {
    let pi =
        Pi::new().without_flag("--no-themes").without_flag("--no-approve").with_args(["--approve"]).with_args(flags);
    list_themes(pi.with_fixture_file("themes/plain.json", &format!("{directory}/plain.json"))).await
}

async fn list_themes(pi: Pi) -> Vec<Value> {
    let pi = with_call_at_hook(pi, "session_start", json!(["ctx.ui.getAllThemes"])).start_terminal().await;
    pi.write_stdin(Terminal::CTRL_D);
    let names = pi.wait_for_exit().await.find_first("observed:returned").collect_field("data.value", "name");
    assert_precondition("the built-in themes are listed", &names, includes_item("dark"));
    names
}

/// A theme in a trusted project's `.pi/themes` is available.
#[contract(source = "docs/themes.md#load-a-theme-from-a-project-or-package", needs = "unix")]
async fn a_project_theme_loads() {
    check_that("it is available", list_themes_with("project/.pi/themes", &[]).await, includes_item("plain"));
}

/// `--no-themes` turns off the discovery of a project's themes.
#[contract(source = "docs/cli.md#resources", covers = "flag:--no-themes", needs = "unix")]
async fn no_themes_hides_a_project_theme() {
    check_that(
        "it is not available",
        list_themes_with("project/.pi/themes", &["--no-themes"]).await,
        excludes_item("plain"),
    );
}

/// `--no-themes` turns off the discovery of the user's own themes.
#[contract(
    source = "docs/cli.md#resources",
    contradicts = "docs/cli.md#resources",
    covers = "flag:--no-themes",
    needs = "unix"
)]
async fn no_themes_hides_a_user_theme() {
    check_that("it is not available", list_themes_with("agent/themes", &["--no-themes"]).await, excludes_item("plain"));
}

/// `--theme` loads a file although `--no-themes` is given.
#[contract(source = "docs/cli.md#resources", covers = "flag:--theme", needs = "unix")]
async fn a_named_file_loads() {
    check_that(
        "it is available",
        list_themes_with("project", &["--no-themes", "--theme", "plain.json"]).await,
        includes_item("plain"),
    );
}

/// `--use-theme` chooses the theme of this run, over the setting, which it leaves as it is.
#[contract(source = "docs/cli.md#resources", covers = "flag:--use-theme", needs = "unix")]
async fn use_theme_lasts_one_run() {
    let pi = configure_call_at_hook("session_start", json!(["ctx.ui.theme.name.toString"]))
        .with_settings(json!({"theme": "dark"}));
    let pi = pi.with_args(["--use-theme", "light"]).start_terminal().await;

    pi.write_stdin(Terminal::CTRL_D);

    check_that(
        "it is in use",
        pi.wait_for_exit().await.find_first("observed:returned").get_path("data.value"),
        eq("light"),
    );
    check_that("it is not saved", pi.profile().read_text("agent/settings.json"), does_not_contain("light"));
}

/// A theme with a field that the schema does not have is refused when Pi starts.
#[contract(source = "CHANGELOG.md#1.2.0", needs = "unix")]
async fn an_unknown_field_is_refused() {
    let plain = std::fs::read_to_string(get_fixture_path("themes/plain.json")).unwrap_or_default();
    let pi = Pi::new().with_file("project/odd.json", plain.replacen('{', r#"{"author": "me","#, 1));

    check_that("it is not available", list_themes(pi.with_args(["--theme", "odd.json"])).await, excludes_item("plain"));
}
