use std::fs;
use std::path::{Path, PathBuf};

use pi_conformance_harness::prelude::*;

use super::layout::{check_header, check_location, check_session_directory};

/// A session is stored as `sessions/--<cwd>--/<timestamp>_<uuid>.jsonl`, named after its header of version 3.
#[contract(
    source = "docs/session-format.md#file-location docs/session-format.md#sessionheader",
    covers = "entry:session"
)]
async fn are_named_after_their_header() {
    let pi = Pi::new().with_replies([reply_with_text("hello")]).start_rpc().await;

    pi.run_turn("go").await;

    check_location(&pi);
    check_header(&pi);
}

/// A session that is never prompted leaves no file.
#[contract(source = "docs/sessions.md#control-session-storage CHANGELOG.md#0.99.0")]
async fn are_not_created_at_start() {
    let pi = Pi::new().start_rpc().await;

    pi.close_and_wait().await;

    assert_precondition("the session would be stored", pi.initial_state().get_path("sessionFile"), is_present());
    check_that("there is no file", pi.profile().list_files("agent/sessions"), has_length(0));
}

/// A session that is never prompted leaves no directory for its working directory.
#[contract(source = "docs/session-format.md#file-location")]
async fn have_no_folder_at_start() {
    let pi = Pi::new().start_rpc().await;

    pi.close_and_wait().await;

    let state = pi.initial_state();
    assert_precondition("the session would be stored", &state["sessionFile"], is_present());
    check_that(
        "there is no directory",
        Path::new(state.get_str("sessionFile")).parent().is_some_and(Path::exists),
        eq(false),
    );
}

/// The first prompt is on disk while its reply is still streaming.
#[contract(source = "CHANGELOG.md#0.99.0 https://github.com/earendil-works/pi/issues/10000")]
async fn are_created_by_the_first_prompt() {
    let pi = Pi::new().with_replies([reply_with_text("half").pause_at_gate(&Gate::new())]).start_rpc().await;

    pi.prompt_until_streaming("go").await;

    check_that(
        "the prompt is stored",
        pi.profile().read_session().collect_field("message:user", "message.content.0.text"),
        eq(["go"]),
    );
}

/// After a session from another directory is opened, a new one is stored with the working directory's sessions.
#[contract(source = "CHANGELOG.md#1.8.0", covers = "command:new_session")]
async fn are_not_created_beside_an_opened_one() {
    let pi =
        Pi::new().with_file("home/elsewhere/old.jsonl", "").with_args(["--session", "../home/elsewhere/old.jsonl"]);
    let pi = pi.start_rpc().await;

    pi.call_command(build_command("new_session")).await;

    check_session_directory(&pi, &pi.get_state().await);
}

/// An entry that could not be written does not become the parent of later ones.
#[contract(source = "CHANGELOG.md#1.5.0", covers = "command:set_session_name", needs = "unix")]
async fn stay_connected_after_a_failed_write() {
    let pi = Pi::new().with_replies([reply_with_text("uno"), reply_with_text("dos")]).start_rpc().await;
    pi.run_turn("one").await;
    let file = PathBuf::from(pi.initial_state().get_str("sessionFile"));
    let (directory, away) = (file.parent().unwrap_or(&file), pi.profile().resolve_path("home/away"));

    assert_precondition("the directory is moved away", fs::rename(directory, &away).is_ok(), eq(true));
    let refusal = pi.try_call_command(json!({"type": "set_session_name", "name": "lost"})).await;
    assert_precondition("the write fails", refusal.get_path("success"), eq(false));
    assert_precondition("the directory is moved back", fs::rename(&away, directory).is_ok(), eq(true));
    pi.run_turn("two").await;

    let session = pi.profile().read_session();
    check_that(
        "the next prompt follows the last reply",
        session.find_last("message:user").get_path("parentId"),
        eq(session.find_first("message:assistant").get_path("id")),
    );
}
