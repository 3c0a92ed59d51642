//! Checks of where and how a session is stored, for the contracts and for `admit`.

use std::path::{Path, PathBuf};

use pi_conformance_harness::prelude::*;

/// `sessions/--<cwd>--`, relative to the profile.
fn get_session_directory(pi: &RpcProcess) -> PathBuf {
    let cwd = pi.profile().resolve_path("project").display().to_string();
    let name = format!("--{}--", cwd.trim_start_matches('/').replace(['/', '\\', ':'], "-"));
    PathBuf::from_iter(["agent", "sessions", &name])
}

pub(crate) fn check_session_directory(pi: &RpcProcess, state: &Value) {
    let parent = Path::new(state.get_str("sessionFile")).parent();
    check_that(
        "the directory is named after the working directory",
        parent,
        eq(pi.profile().resolve_path(get_session_directory(pi))),
    );
}

/// What `get_state` says before there is a file.
pub(crate) fn check_location(pi: &RpcProcess) {
    let state = pi.initial_state();
    let file = PathBuf::from(state.get_str("sessionFile"));
    check_that("the id is a UUID", &state["sessionId"], matches("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"));
    check_session_directory(pi, &state);
    check_that("the file is named after the id", &file, contains(&format!("Z_{}.jsonl", state.get_str("sessionId"))));
}

/// What is on disk after a turn.
pub(crate) fn check_header(pi: &RpcProcess) {
    let (header, state) = (json!(pi.profile().read_session())[0].clone(), pi.initial_state());
    let expected =
        json!({"type": "session", "version": 3, "id": state["sessionId"], "cwd": pi.profile().resolve_path("project")});
    check_that("the header has version 3, the id and the working directory", &header, has_fields(expected));
    let name = format!("{}_{}.jsonl", header.get_str("timestamp").replace([':', '.'], "-"), header.get_str("id"));
    let file = get_session_directory(pi).join(name);
    check_that("it is the only file", pi.profile().list_files("agent/sessions"), eq([&file]));
    check_that("get_state names it", &state["sessionFile"], eq(pi.profile().resolve_path(file)));
}
