use pi_conformance_harness::prelude::*;

use super::{Cause, EVENTS, THRESHOLD};
use crate::history::{configure_compaction, configure_two_replies, reply_with_overflow, run_two_turns};

/// Only a context past the threshold is compacted, and not while `set_auto_compaction` is off.
#[contract(source = "docs/rpc-commands.md#set_auto_compaction", covers = "command:set_auto_compaction")]
async fn auto_compaction_can_be_switched_off() {
    let switch = |enabled: bool| json!({"type": "set_auto_compaction", "enabled": enabled});
    let pi = configure_compaction().with_replies([
        reply_with_text("dos").with_usage(THRESHOLD, 0),
        reply_with_text("tres").with_usage(THRESHOLD, 1),
    ]);
    let pi = run_two_turns(
        pi.with_replies([reply_with_text("the gist"), reply_with_text("cuatro")])
            .snapshot_events(TURN_EVENTS)
            .snapshot_events(EVENTS),
    )
    .await;

    pi.call_command(switch(false)).await;
    pi.run_turn("three").await;
    check_that("nothing is compacted while it is off", pi.transcript().find_all("compaction_start"), has_length(0));

    pi.call_command(switch(true)).await;
    check_that(
        "it compacts once it is on",
        pi.run_turn("four").await.collect_field("compaction_start", "reason"),
        eq(["threshold"]),
    );
}

/// When the retry after an overflow overflows too, the run ends as an error with no second compaction.
#[contract(source = "docs/compaction.md#when-it-triggers")]
async fn an_overflow_is_retried_once() {
    let pi = run_two_turns(Cause::Overflow.script().with_replies([reply_with_overflow()]).snapshot_events(TURN_EVENTS))
        .await;

    let turn = pi.run_turn("three").await;

    check_that("the run ends as an error", turn.stop_reason(), eq("error"));
    check_that("there is one compaction", pi.close_and_wait().await.find_all("compaction_start"), has_length(1));
    check_that("there is one retry", turn.find_all("message_end:assistant"), has_length(2));
}

/// `abort` cancels a manual compaction that is waiting for its summary, and no summary is stored.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/8920 CHANGELOG.md#0.85.0",
    covers = "command:abort command:compact"
)]
async fn abort_cancels_a_manual_compaction() {
    let gate = Gate::new();
    let pi = run_two_turns(
        configure_two_replies()
            .with_replies([reply_with_text("the gist").pause_before_headers(&gate)])
            .snapshot_events(EVENTS),
    )
    .await;
    let compact = pi.send_command(build_command("compact"));
    pi.wait_for_gate("the request for a summary", &gate).await;

    pi.call_command(build_abort()).await;
    gate.open();

    check_that("compact fails", pi.wait_for_response(&compact).await.get_path("success"), eq(false));
    check_that("it ends as aborted", pi.close_and_wait().await.collect_field("compaction_end", "aborted"), eq([true]));
    check_that("no summary is stored", pi.profile().read_session().find_all("compaction"), has_length(0));
}
