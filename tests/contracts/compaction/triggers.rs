//! When Pi compacts by itself.

use pi_conformance_harness::prelude::*;

use super::{EVENTS, THRESHOLD};
use crate::history::{configure_two_replies, run_two_turns};

/// Answers each request for a summary, which is one without tools.
fn with_summary_replies(pi: Pi) -> Pi {
    pi.with_reply_rule(|request| request.tool_names().is_empty(), reply_with_text("the gist")).snapshot_events(EVENTS)
}

/// A refusal leads to a compaction when its words mean that the context is too long, and not otherwise.
#[contract(source = "CHANGELOG.md#0.86.1 CHANGELOG.md#0.99.2 CHANGELOG.md#1.5.0 CHANGELOG.md#1.6.1")]
#[case::anthropic("prompt is too long: 213462 tokens > 200000 maximum", true)]
#[case::zai("Prompt exceeds max length", true)]
#[case::litellm("litellm.ContextWindowExceededError: Context Window exceeded for given call.", true)]
#[case::longer_identifier("plugin_request_too_large", false)]
async fn an_overflow_is_known_by_its_words(#[case] words: &str, #[case] overflows: bool) {
    let pi = run_two_turns(
        with_summary_replies(configure_two_replies())
            .with_replies([reply_with_http_error(400, "scripted", words), reply_with_text("tres")]),
    )
    .await;

    let reasons = json!(pi.run_turn("three").await.collect_field("compaction_start", "reason"));

    check_that("only an overflow is compacted", reasons, eq(Vec::from_iter(overflows.then_some("overflow"))));
}

/// When the provider reports no usage, the size of the messages decides whether the threshold is passed.
#[contract(source = "CHANGELOG.md#0.84.3")]
async fn size_stands_in_for_missing_usage() {
    let pi = Pi::new().with_settings(json!({"compaction": {"keepRecentTokens": 5, "reserveTokens": 120_000}}));
    let pi = with_summary_replies(pi)
        .with_replies([reply_with_text("uno").with_usage(0, 0), reply_with_text("dos").with_usage(0, 0)])
        .start_rpc()
        .await;
    pi.run_turn("one").await;

    let turn = pi.run_turn(&"long ".repeat(8000)).await;

    check_that("it compacts", turn.collect_field("compaction_start", "reason"), eq(["threshold"]));
}

/// When a tool's result takes the context past the threshold, Pi compacts before it asks the model again.
#[contract(source = "docs/compaction.md#when-it-triggers CHANGELOG.md#0.84.4 CHANGELOG.md#0.86.0")]
async fn a_large_result_compacts_within_the_run() {
    let read = reply_with_tool_call("read", json!({"path": "large.txt"})).with_usage(THRESHOLD - 100, 5);
    let pi = with_summary_replies(configure_two_replies()).with_file("project/large.txt", "large\n".repeat(1000));
    let pi = run_two_turns(pi.with_replies([read, reply_with_text("tres")])).await;

    let turn = pi.run_turn("three").await;

    let steps = ["message_end:toolResult", "compaction_end", "message_end:assistant"];
    check_that("it comes between the result and the reply", turn.list_in_order(&steps).get(1..), eq(steps));
}
