use pi_conformance_harness::prelude::*;

use super::configure_two_summaries;
use crate::history::{configure_two_replies, navigate_to_first_reply, reply_with_overflow, run_two_turns};

/// Each kind of entry that a text turn stores keeps its fields.
#[contract(source = "docs/session-format.md#entry-types", covers = "entry:{case}")]
async fn stored(#[values("session", "model_change", "thinking_level_change", "message")] kind: &str) {
    let pi = Pi::new().with_replies([reply_with_text("hello")]).start_rpc().await;

    pi.run_turn("go").await;

    snapshot_schema_except(kind, pi.profile().read_session().find_last(kind), &["message"]);
}

/// A text turn stores the header, then the selected model, and ends with the two messages as their events had them.
#[contract(source = "docs/session-format.md#entry-types", covers = "entry:message")]
async fn of_a_text_turn() {
    let pi = Pi::new().with_replies([reply_with_text("hello")]).start_rpc().await;

    let (turn, session) = (pi.run_turn("go").await, pi.profile().read_session());

    check_that("the header is first", json!(session).get_path("0.type"), eq("session"));
    check_that(
        "the messages are stored as emitted",
        session.collect_field("message", "message"),
        eq(turn.collect_field("message_end", "message")),
    );
    snapshot_value("entries", json!(session).collect_field("", "type"));
    snapshot_value("roles", session.collect_field("message", "message.role"));
}

/// The entries that name, label and annotate a session keep their fields, and so does the header of its copy.
#[contract(
    source = "docs/session-format.md#entry-types",
    covers = "entry:session_info entry:label entry:custom entry:custom_message api:appendEntry api:setLabel"
)]
async fn annotations() {
    let pi = Pi::new().with_extension("session-commands").with_replies([reply_with_text("hello")]).start_rpc().await;
    pi.run_turn("go").await;

    pi.call_command(build_prompt("/annotate")).await;
    pi.call_command(json!({"type": "set_session_name", "name": "named"})).await;

    for kind in ["label", "custom", "custom_message", "session_info"] {
        snapshot_schema(kind, pi.profile().read_session().find_last(kind));
    }
    pi.call_command(build_command("clone")).await;
    snapshot_schema(
        "a header with a parent",
        pi.profile().read_records(pi.get_state().await.get_str("sessionFile")).find_first("session"),
    );
}

/// The entries that hold the summary of a compaction and of an abandoned branch keep their fields.
#[contract(
    source = "docs/session-format.md#compactionentry docs/session-format.md#branchsummaryentry",
    covers = "entry:compaction entry:branch_summary"
)]
async fn summaries() {
    let pi = run_two_turns(configure_two_summaries()).await;

    pi.call_command(build_command("compact")).await;
    navigate_to_first_reply(&pi, true).await;

    for kind in ["compaction", "branch_summary"] {
        snapshot_schema_except(kind, pi.profile().read_session().find_last(kind), &["usage", "systemMessage"]);
    }
}

/// The entry that takes a failed attempt out of the context keeps its fields.
#[contract(source = "docs/session-format.md#contexteditentry", covers = "entry:context_edit")]
async fn context_edit() {
    let pi = run_two_turns(configure_two_replies().with_replies([
        reply_with_overflow(),
        reply_with_text("the gist"),
        reply_with_text("tres"),
    ]))
    .await;

    let (turn, session) = (pi.run_turn("three").await, pi.profile().read_session());

    assert_precondition("the overflow was recovered from", turn.reply_text(), eq("tres"));
    require_feature("entry:context_edit", session.find_first("context_edit"), is_present());
    snapshot_schema("context_edit", session.find_first("context_edit"));
}

/// The entry for usage that no message carries keeps its fields.
#[contract(source = "docs/session-format.md#usageentry", covers = "entry:usage api:appendUsage")]
async fn usage() {
    let pi = Pi::new().with_extension("session-commands").with_replies([reply_with_text("hello")]).start_rpc().await;
    pi.run_turn("go").await;

    pi.call_command(build_prompt("/spend")).await;

    snapshot_schema("usage", pi.profile().read_session().find_last("usage"));
}
