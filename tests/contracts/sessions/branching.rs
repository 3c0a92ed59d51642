use pi_conformance_harness::prelude::*;

use crate::history::{
    RECENT, build_fork_command, build_switch_command, configure_two_replies, navigate_to_first_reply, run_two_turns,
};

/// A session of two turns, with a reply for a third.
async fn prepare_third_turn(pi: Pi) -> RpcProcess {
    run_two_turns(pi.with_replies([reply_with_text("tres")]).snapshot_events(["request"])).await
}

/// Prompts "three", and checks that the model is sent these prompts before it, and that the session stores them.
async fn check_third_turn_follows(pi: &RpcProcess, earlier: &[&str]) {
    pi.run_turn("three").await;
    let prompts = [earlier, &["three"]].concat();
    let conversation = pi.get_request(2).conversation();
    let sent = Vec::from_iter(conversation.iter().filter_map(|line| line.strip_prefix("user: ")));
    check_that("the model is sent that history", sent, eq(&prompts));
    let file = pi.profile().read_records(pi.get_state().await.get_str("sessionFile"));
    check_that(
        "the session's file has that history",
        file.collect_field("message:user", "message.content.0.text"),
        eq(&prompts),
    );
}

/// Runs `command`, and checks that Pi goes on in a child of its first session, and leaves that one as it was.
async fn check_starts_child_session(pi: &RpcProcess, command: Value, history: &[&str]) {
    let parent = pi.initial_state();
    let before = pi.profile().read_text(parent.get_str("sessionFile"));
    assert_precondition("the first session is stored", &before, is_present());

    pi.call_command(command).await;

    check_third_turn_follows(pi, history).await;
    let child = pi.get_state().await;
    check_that("the session has a new id", &child["sessionId"], ne(&parent["sessionId"]));
    let stored = pi.profile().read_records(child.get_str("sessionFile"));
    check_that(
        "its header names the parent",
        &stored.find_first("session")["parentSession"],
        eq(&parent["sessionFile"]),
    );
    check_that("the parent's file is unchanged", pi.profile().read_text(parent.get_str("sessionFile")), eq(before));
}

/// `new_session` goes on in a new file with no history, whose header names the given parent.
#[contract(source = "docs/rpc-commands.md#new_session", covers = "command:new_session")]
async fn new_session_starts_empty() {
    let pi = prepare_third_turn(configure_two_replies()).await;

    let new_session = json!({"type": "new_session", "parentSession": pi.initial_state()["sessionFile"]});

    check_starts_child_session(&pi, new_session, &[]).await;
}

/// `fork` goes on in a new file with the history before the chosen prompt.
#[contract(source = "docs/rpc-commands.md#fork", covers = "command:fork")]
async fn fork_copies_the_history_before_a_prompt() {
    let pi = prepare_third_turn(configure_two_replies()).await;

    check_starts_child_session(&pi, build_fork_command(&pi), &["one"]).await;
}

/// `clone` goes on in a new file with the whole history.
#[contract(source = "docs/rpc-commands.md#clone", covers = "command:clone")]
async fn clone_copies_the_whole_history() {
    let pi = prepare_third_turn(configure_two_replies()).await;

    check_starts_child_session(&pi, build_command("clone"), &["one", RECENT]).await;
}

/// `switch_session` goes on in the given file, with its id and its history.
#[contract(source = "docs/rpc-commands.md#switch_session", covers = "command:switch_session")]
async fn switch_session_resumes_a_file() {
    let pi = prepare_third_turn(configure_two_replies()).await;
    let first = &pi.initial_state()["sessionId"];
    pi.call_command(build_command("new_session")).await;
    assert_precondition("Pi has left the first session", pi.get_state().await.get_path("sessionId"), ne(first));

    pi.call_command(build_switch_command(&pi)).await;

    check_that("the id is the file's", pi.get_state().await.get_path("sessionId"), eq(first));
    check_third_turn_follows(&pi, &["one", RECENT]).await;
}

/// After a move to an earlier entry, the next turn branches from it in the same file, and `get_tree` has both branches.
#[contract(source = "docs/session-format.md#tree-structure docs/rpc-commands.md#get_tree", covers = "command:get_tree")]
async fn moving_back_branches_the_tree() {
    let pi = prepare_third_turn(configure_two_replies().with_extension("session-commands")).await;

    navigate_to_first_reply(&pi, false).await;
    pi.run_turn("three").await;

    let (tree, session) = (pi.call_command(build_command("get_tree")).await, pi.profile().read_session());
    check_that(
        "the model is sent one branch",
        pi.get_request(2).conversation(),
        eq(["user: one", "assistant: uno", "user: three"]),
    );
    let branches = [["one", "uno", RECENT, "dos"], ["one", "uno", "three", "tres"]];
    check_that("the tree has both branches", list_branches(tree.get_array("tree")), eq(branches));
    check_that("the leaf is the last reply", &tree["leafId"], eq(&session.find_last("message")["id"]));
    check_that("one file has all the replies", session.find_all("message:assistant"), has_length(3));
}

/// The texts on each path from one of `nodes` to a leaf.
fn list_branches(nodes: &[Value]) -> Vec<Vec<String>> {
    let through = |node: &Value| {
        let below = if node.get_array("children").is_empty() {
            vec![vec![]]
        } else {
            list_branches(node.get_array("children"))
        };
        let said = Vec::from_iter(Some(node.get_text("entry.message.content")).filter(|text| !text.is_empty()));
        below.into_iter().map(move |rest| [said.clone(), rest].concat())
    };
    nodes.iter().flat_map(through).collect()
}
