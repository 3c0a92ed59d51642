use pi_conformance_harness::prelude::*;

use super::run_print_mode;

/// `--no-session` runs a turn and stores nothing.
#[contract(source = "docs/cli.md#sessions", covers = "flag:--no-session")]
async fn no_session_stores_nothing() {
    let pi = run_print_mode(Pi::new().with_args(["--no-session"])).await;

    check_that("the turn is run", pi.stdout(), eq("ok\n"));
    check_that("there is no file", pi.profile().list_files("agent/sessions"), has_length(0));
}

/// `--name` is stored as the session's name.
#[contract(source = "docs/cli.md#sessions", covers = "flag:--name")]
async fn name_is_stored() {
    let pi = run_print_mode(Pi::new().with_args(["--name", "Voyage"])).await;

    check_that("the file has it", pi.profile().read_session().collect_field("session_info", "name"), eq(["Voyage"]));
}

/// `--session-id` creates a session with that id, and opens it the next time.
#[contract(source = "docs/cli.md#sessions", covers = "flag:--session-id")]
async fn session_id_creates_then_opens() {
    let first = run_print_mode(Pi::with_name("first").with_args(["--session-id", "job.7"])).await;

    let second =
        run_print_mode(Pi::with_name("second").with_profile_of(&first).with_args(["--session-id", "job.7"])).await;

    check_that("the session has the id", second.profile().read_session().collect_field("session", "id"), eq(["job.7"]));
    check_that(
        "the second run goes on",
        second.get_request(0).conversation(),
        eq(["user: go", "assistant: ok", "user: go"]),
    );
}

/// `--fork` goes on in a new file that names its source, and leaves the source as it is.
#[contract(source = "docs/cli.md#sessions", covers = "flag:--fork")]
async fn fork_copies_a_session() {
    let first = run_print_mode(Pi::with_name("first")).await;
    let source = first.profile().resolve_path(first.profile().list_files("agent/sessions").pop().unwrap_or_default());
    let before = first.profile().read_text(&source);

    let fork =
        run_print_mode(Pi::with_name("fork").with_profile_of(&first).with_args(["--fork"]).with_args([&source])).await;

    check_that("it has the history", fork.get_request(0).conversation(), eq(["user: go", "assistant: ok", "user: go"]));
    check_that(
        "it names its source",
        fork.profile().read_session().collect_field("session", "parentSession"),
        eq([&source]),
    );
    check_that("the source is unchanged", first.profile().read_text(&source), eq(before));
}

/// `--resume` offers the stored sessions, and goes on in the one that is chosen.
#[contract(source = "docs/cli.md#sessions", covers = "flag:--resume", needs = "unix")]
async fn resume_offers_a_choice() {
    let first = run_print_mode(Pi::with_name("first").with_args(["--name", "Voyage"])).await;
    let pi = Pi::with_name("resumed")
        .with_profile_of(&first)
        .with_args(["--resume"])
        .with_replies([reply_with_text("dos")])
        .spawn_terminal()
        .await;

    pi.wait_for_text("Voyage").await;
    pi.write_stdin("\r");
    pi.wait_for_settled_runs(0).await;
    pi.submit_input("once more").await;
    pi.wait_for_settled_runs(1).await;

    check_that(
        "it has the history",
        pi.get_request(0).conversation(),
        eq(["user: go", "assistant: ok", "user: once more"]),
    );
}
