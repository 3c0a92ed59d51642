//! What the model is asked to summarise, and what becomes of its answer.

use pi_conformance_harness::prelude::*;

use super::EVENTS;
use crate::extensions::support::*;
use crate::history::{RECENT, configure_two_replies, get_entry_id, run_two_turns};

/// The `customInstructions` of `compact` reach the summary's request, also when the cut splits a turn.
#[contract(source = "docs/rpc-commands.md#compact CHANGELOG.md#1.4.0", covers = "command:compact")]
#[case::between_turns(configure_two_replies().with_replies([reply_with_text("the gist")]), &["one", RECENT])]
#[case::inside_a_turn(configure_split_turn(), &["one"])]
async fn follow_the_instructions(#[case] pi: Pi, #[case] prompts: &[&str]) {
    let pi = pi.start_rpc().await;
    for prompt in prompts {
        pi.run_turn(prompt).await;
    }

    pi.call_command(json!({"type": "compact", "customInstructions": "Mind the tide."})).await;

    check_that("the request has them", pi.get_request(prompts.len()).conversation(), contains("Mind the tide."));
}

fn configure_split_turn() -> Pi {
    Pi::new()
        .with_settings(json!({"compaction": {"keepRecentTokens": 1}}))
        .with_replies([reply_with_text("a long reply"), reply_with_text("the gist")])
}

/// The request for a summary has the replies without their thinking.
#[contract(source = "docs/compaction.md#message-serialization CHANGELOG.md#1.2.0")]
async fn are_made_without_thinking() {
    let replies = [
        reply_with_thinking("a musing").append_content(reply_with_text("uno")),
        reply_with_text("dos"),
        reply_with_text("the gist"),
    ];
    let pi =
        run_two_turns(Pi::new().with_settings(json!({"compaction": {"keepRecentTokens": 5}})).with_replies(replies))
            .await;

    pi.call_command(build_command("compact")).await;

    check_that("it has the reply", pi.get_request(2).conversation(), contains("uno"));
    check_that("it lacks the thinking", pi.get_request(2).conversation(), does_not_contain("a musing"));
}

/// A summary that is cut off at the output limit fails the compaction, and is not stored.
#[contract(source = "CHANGELOG.md#0.84.3", covers = "command:compact")]
async fn that_are_cut_off_are_not_stored() {
    let pi = run_two_turns(
        configure_two_replies()
            .with_replies([reply_with_text("the gi").with_length_stop_reason()])
            .snapshot_events(EVENTS),
    )
    .await;

    check_that("compact fails", pi.try_call_command(build_command("compact")).await.get_path("success"), eq(false));
    check_that("nothing is stored", pi.profile().read_session().find_all("compaction"), has_length(0));
}

/// A copy of a compacted session has the summary and the kept messages, also when a label is the first kept entry.
#[contract(source = "CHANGELOG.md#0.85.0", covers = "command:clone")]
async fn keep_their_boundary_in_a_copy() {
    let pi = configure_two_replies()
        .with_extension("call")
        .with_replies([reply_with_text("the gist"), reply_with_text("tres")])
        .start_rpc()
        .await;
    pi.run_turn("one").await;
    call_member(&pi, json!(["pi.setLabel", get_entry_id(&pi, "user", 0), "bookmark"])).await;
    pi.run_turn(RECENT).await;
    pi.call_command(build_command("compact")).await;

    pi.call_command(build_command("clone")).await;
    pi.run_turn("three").await;

    let sent = pi.get_request(3).conversation();
    check_that("the summary is first", sent.first(), contains("the gist"));
    check_that(
        "the kept turn follows",
        sent.get(1..),
        eq([&format!("user: {RECENT}"), "assistant: dos", "user: three"]),
    );
}
