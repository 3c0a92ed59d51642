use pi_conformance_harness::prelude::*;

use super::run_to_exit;

/// `--help` lists Pi's options and those of its extensions, and exits with 0.
#[contract(source = "docs/cli.md#prompts-and-process", covers = "flag:--help")]
async fn help_lists_every_option() {
    let (pi, code) = run_to_exit(Pi::new().with_extension("flags"), &["--help"]).await;

    let options = find_captures(r"(?m)^  (--[a-z][a-z-]*)", &pi.stdout());
    check_that("Pi exits with 0", code, eq(0));
    check_that("its own are listed", &options, includes_item("--print"));
    check_that("the extension's are listed", &options, includes_item("--given"));
    options.iter().for_each(|option| snapshot_value("option", option));
}

/// A `--mode` that does not exist is an error, and no model is asked.
#[contract(source = "CHANGELOG.md#0.87.1", covers = "flag:--mode")]
async fn an_unknown_mode_is_refused() {
    let (pi, code) =
        run_to_exit(Pi::new().with_replies([reply_with_text("ok")]), &["--mode", "jsonl", "-p", "go"]).await;

    check_that("Pi exits non-zero", code, ne(0));
    check_that("no model is asked", pi.requests(), has_length(0));
}

/// After `--`, an argument that starts with a dash is a prompt.
#[contract(source = "docs/cli.md#invocation-and-output CHANGELOG.md#0.84.3")]
async fn two_dashes_end_the_options() {
    let (pi, _) = run_to_exit(Pi::new().with_replies([reply_with_text("ok")]), &["-p", "--", "- a list item"]).await;

    check_that("the model gets it", pi.get_request(0).conversation(), eq(["user: - a list item"]));
}

/// `@path` puts a file's text before the first prompt.
#[contract(source = "docs/cli.md#invocation-and-output")]
async fn an_at_sign_includes_a_file() {
    let pi = Pi::new()
        .with_file("project/note.txt", "milk")
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["request"]);

    let (pi, _) = run_to_exit(pi, &["-p", "@note.txt", "go"]).await;

    check_that("the model gets both", pi.get_request(0).conversation().first(), matches("(?s)^user: .*milk.*go$"));
}
