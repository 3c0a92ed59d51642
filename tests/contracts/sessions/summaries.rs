//! The summary of a branch that is left.

use pi_conformance_harness::prelude::*;

use crate::history::{get_entry_id, navigate_to_first_reply, run_two_turns};

/// Leaves the second turn, which has the reply "dos" after these attempts, with the summary "the gist".
async fn abandon_second_turn(pi: Pi, attempts: &[Reply]) -> RpcProcess {
    let replies =
        [&[reply_with_text("uno")], attempts, &[reply_with_text("dos"), reply_with_text("the gist")]].concat();
    let pi = run_two_turns(pi.with_extension("session-commands").with_replies(replies)).await;
    navigate_to_first_reply(&pi, true).await;
    pi
}

/// A branch summary hangs from the entry that was moved to, and its `fromId` is the leaf that was left.
#[contract(source = "docs/session-format.md#branchsummaryentry CHANGELOG.md#0.84.3", covers = "entry:branch_summary")]
async fn link_both_branches() {
    let pi = abandon_second_turn(Pi::new(), &[]).await;

    let summary = pi.profile().read_session().find_first("branch_summary").clone();
    check_that("its parent is the target", &summary["parentId"], eq(get_entry_id(&pi, "assistant", 0)));
    check_that("it comes from the old leaf", &summary["fromId"], eq(get_entry_id(&pi, "assistant", 1)));
}

/// The request for a branch summary leaves out an attempt that failed and was retried, as other requests do.
#[contract(source = "CHANGELOG.md#1.5.0")]
async fn leave_out_failed_attempts() {
    let pi = Pi::new().with_settings(json!({"retry": {"enabled": true, "baseDelayMs": 1}}));

    let pi = abandon_second_turn(pi, &[reply_with_text("half a thought").omit_closing_events()]).await;

    check_that("it has the reply", pi.get_request(3).conversation(), contains("[Assistant]: dos"));
    check_that("it lacks the failed attempt", pi.get_request(3).conversation(), does_not_contain("half a thought"));
}

/// The request for a branch summary has the session's thinking level.
#[contract(source = "CHANGELOG.md#1.5.0")]
async fn use_the_thinking_level() {
    let pi = abandon_second_turn(
        Pi::new().with_model_config(json!({"reasoning": true})).with_args(["--thinking", "high"]),
        &[],
    )
    .await;

    check_that("it is sent", pi.get_request(2).get_path("body.reasoning_effort"), eq("high"));
}
