//! The transcript spells an unpaired surrogate as `<U+D83D>`.

use pi_conformance_harness::prelude::*;

/// An unpaired surrogate in a prompt or a reply is kept in events, and dropped from what the provider is sent.
#[contract(source = "docs/rpc-commands.md#prompt", covers = "command:prompt")]
async fn unpaired_is_not_sent_to_the_provider() {
    let replies = [reply_with_text("c HALF d").replace_in_stream("HALF", r"\ude00"), reply_with_text("ok")];
    let pi = Pi::new()
        .with_replies(replies)
        .snapshot_events(["message_end:user", "message_end:assistant", "request"])
        .start_rpc()
        .await;

    pi.write_stdin(concat!(r#"{"type": "prompt", "message": "a \ud83d b"}"#, "\n"));
    let turn = pi.wait_until_settled().await;
    pi.run_turn("again").await;

    check_that(
        "the prompt's event keeps it",
        turn.find_last("message_end:user").get_text("message.content"),
        eq("a <U+D83D> b"),
    );
    check_that("the reply's event keeps it", turn.reply_text(), eq("c <U+DE00> d"));
    check_that(
        "the provider gets neither",
        pi.get_request(1).conversation(),
        eq(["user: a  b", "assistant: c  d", "user: again"]),
    );
}

/// A surrogate pair that is split over two deltas is one character in the finished message.
#[contract(source = "docs/json.md#reconstruct-streaming-messages", covers = "event:message_update")]
async fn split_pair_is_rejoined() {
    let halves = reply_with_text_deltas(["HIGH", "LOW"])
        .replace_in_stream("HIGH", r"\ud83d")
        .replace_in_stream("LOW", r"\ude00");
    let pi = Pi::new()
        .with_replies([halves])
        .snapshot_events(["message_update:text_delta", "message_end:assistant"])
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    check_that("the message has the character", turn.reply_text(), eq("😀"));
    check_that("every line is a record", turn.find_all("not_json"), has_length(0));
}
