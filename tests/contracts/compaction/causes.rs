use pi_conformance_harness::prelude::*;

use super::Cause::{self, *};
use super::EVENTS;
use crate::history::{RECENT, run_two_turns};

/// A compaction is framed by one `compaction_start` and one `compaction_end` that name its cause, and `willRetry` is
/// true only after an overflow.
#[contract(
    source = "docs/json.md#compaction-events docs/compaction.md#when-it-triggers",
    covers = "event:compaction_start event:compaction_end entry:compaction"
)]
async fn is_announced(#[values(Manual, Threshold, Overflow)] cause: Cause) {
    let pi = run_two_turns(
        cause.script().with_replies([reply_with_text("retried")]).snapshot_events(TURN_EVENTS).snapshot_events(EVENTS),
    )
    .await;

    cause.compact(&pi).await;

    let (events, reason) = (pi.close_and_wait().await, cause.reason());
    let end =
        json!({"reason": reason, "willRetry": cause == Overflow, "aborted": false, "result": {"summary": "the gist"}});
    check_that("it starts once", events.collect_field("compaction_start", "reason"), eq([reason]));
    check_that("it ends once, with its summary", events.find_all("compaction_end"), has_fields(json!([end])));
    check_that("the turn is retried only after an overflow", events.reply_text() == "retried", eq(cause == Overflow));
    check_that(
        "the summary is stored",
        pi.profile().read_session().collect_field("compaction", "summary"),
        eq(["the gist"]),
    );
}

/// The first request after a compaction has the summary and the recent messages, and not the summarised ones.
#[contract(source = "docs/compaction.md#how-it-works")]
async fn replaces_the_history(#[values(Manual, Threshold, Overflow)] cause: Cause) {
    let pi = run_two_turns(cause.script().with_replies([reply_with_text("next")])).await;
    let recent = format!("user: {RECENT}");

    cause.compact(&pi).await;
    if cause != Overflow {
        pi.run_turn("four").await;
    }

    let (summarised, later) = match cause {
        Manual => (2, vec!["user: four"]),
        Threshold => (3, vec!["user: three", "assistant: tres", "user: four"]),
        Overflow => (3, vec!["user: three"]),
    };
    check_that(
        "the old turn is what is summarised",
        pi.get_request(summarised).conversation(),
        contains("[Assistant]: uno"),
    );
    let next = pi.get_request(summarised + 1).conversation();
    check_that("the summary comes first", next.first(), contains("the gist"));
    check_that(
        "only the recent messages follow",
        next.get(1..),
        eq([vec![&*recent, "assistant: dos"], later].concat()),
    );
}
