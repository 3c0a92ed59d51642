use pi_conformance_harness::prelude::*;

use super::Cause::{self, *};
use super::EVENTS;
use crate::history::{configure_two_replies, get_entry_id, run_two_turns};

/// `session_before_compact` is shown what is about to be summarised, and `session_compact` the entry that was stored.
#[contract(
    source = "docs/compaction.md#session_before_compact",
    covers = "hook:session_before_compact hook:session_compact"
)]
async fn frame_a_compaction() {
    let pi = Overflow
        .script()
        .with_replies([reply_with_text("tres")])
        .observe_hooks(["session_before_compact", "session_compact"]);
    let pi = run_two_turns(
        pi.snapshot_events(EVENTS).snapshot_events(["observed data.reason data.willRetry data.fromExtension"]),
    )
    .await;

    let turn = pi.run_turn("three").await;

    let old = json!([{"role": "user"}, {"content": [{"text": "uno"}]}]);
    let preparation = json!({"messagesToSummarize": old, "firstKeptEntryId": get_entry_id(&pi, "user", 1)});
    let before = json!({"reason": "overflow", "willRetry": true, "preparation": preparation});
    let entry = pi.profile().read_session().find_last("compaction").clone();
    let after = json!({"reason": "overflow", "willRetry": true, "fromExtension": false, "compactionEntry": entry});
    check_that(
        "the first has the old turn",
        turn.find_observations("session_before_compact"),
        has_fields(json!([before])),
    );
    check_that(
        "the second has the stored entry",
        turn.find_observations("session_compact"),
        has_fields(json!([after])),
    );
}

/// When `session_before_compact` cancels, no summary is asked for or stored.
#[contract(source = "docs/compaction.md#session_before_compact", covers = "hook:session_before_compact")]
async fn can_cancel() {
    let pi = run_two_turns(configure_two_replies().with_extension("own-compaction").snapshot_events(EVENTS)).await;

    let response = pi.try_call_command(json!({"type": "compact", "customInstructions": "cancel"})).await;

    check_that("compact fails", &response["success"], eq(false));
    check_that("it ends as aborted", pi.close_and_wait().await.collect_field("compaction_end", "aborted"), eq([true]));
    check_that("no summary is stored", pi.profile().read_session().find_all("compaction"), has_length(0));
}

/// A summary that `session_before_compact` returns is stored and sent in place of one from the model.
#[contract(source = "docs/compaction.md#session_before_compact", covers = "hook:session_before_compact")]
async fn can_supply_the_summary() {
    let pi = run_two_turns(
        configure_two_replies()
            .with_extension("own-compaction")
            .with_replies([reply_with_text("tres")])
            .snapshot_events(EVENTS),
    )
    .await;

    pi.call_command(build_command("compact")).await;
    pi.run_turn("three").await;

    let entry = json!({"summary": "the extension's gist", "fromHook": true, "details": {"own": true}});
    check_that(
        "it is stored as the extension's",
        pi.profile().read_session().find_all("compaction"),
        has_fields(json!([entry])),
    );
    check_that(
        "the next request starts with it",
        pi.get_request(2).conversation().first(),
        contains("the extension's gist"),
    );
}

/// `session_compact_failed` fires once, with the provider's error, when the summary is refused.
#[contract(source = "docs/compaction.md#session_compact_failed", covers = "hook:session_compact_failed")]
async fn report_a_failure() {
    let pi = configure_two_replies().with_replies([reply_with_http_error(
        400,
        "invalid_request_error",
        "no summaries here",
    )]);
    let pi = run_two_turns(
        pi.observe_hooks(["session_compact_failed"])
            .snapshot_events(["observed data.reason data.aborted data.willRetry"]),
    )
    .await;

    assert_precondition(
        "compact fails",
        pi.try_call_command(build_command("compact")).await.get_path("success"),
        eq(false),
    );

    let events = pi.close_and_wait().await;
    let failures = events.find_observations("session_compact_failed");
    require_feature("hook:session_compact_failed", failures.first(), is_present());
    check_that(
        "it fires once",
        &failures,
        has_fields(json!([{"reason": "manual", "aborted": false, "willRetry": false}])),
    );
    check_that("it has the provider's error", &failures, contains("no summaries here"));
}

/// An extension that resumes the work after a compaction, unless Pi will retry, gets exactly one more reply.
#[contract(
    source = "docs/extensions.md#ctxcompact docs/compaction.md#when-it-triggers",
    covers = "hook:session_compact"
)]
async fn can_continue_the_work_once(#[values(Manual, Threshold, Overflow)] cause: Cause) {
    let pi = run_two_turns(
        cause
            .script()
            .with_extension("carry-on")
            .with_replies([reply_with_text("resumed")])
            .snapshot_events(TURN_EVENTS)
            .snapshot_events(EVENTS),
    )
    .await;

    pi.call_command(build_prompt(if cause == Manual { "/shrink" } else { "three" })).await;
    pi.wait_for_event("compaction_end").await;

    check_that("the work goes on", pi.wait_until_settled().await.reply_text(), eq("resumed"));
    let sent = if cause == Overflow { vec![] } else { vec!["carry on"] };
    check_that(
        "the extension speaks once, or not at all before a retry",
        pi.close_and_wait().await.collect_field("message_end:custom", "message.content"),
        eq(sent),
    );
    let summarised = pi.requests().iter().filter(|it| it.conversation().concat().contains("the gist")).count();
    check_that("one request follows the summary", summarised, eq(1));
}
