use pi_conformance_harness::prelude::*;

/// A character whose bytes arrive in two reads comes out whole, in the deltas and in the message.
#[contract(source = "docs/json.md#reconstruct-streaming-messages", covers = "event:message_update", gate = "QG-004")]
async fn split_character_is_rejoined(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let rest = Gate::new();
    let pi =
        Pi::new().with_api(api).with_replies([reply_with_text_deltas(["tea ", "🍵"]).pause_inside_text("🍵", &rest)]);
    let pi = pi.snapshot_events(["message_update:text_delta", "message_end:assistant"]).start_rpc().await;
    pi.prompt_until_streaming("go").await;

    rest.open();

    let turn = pi.wait_until_settled().await;
    let pieces = turn.collect_field("message_update:text_delta", "assistantMessageEvent.delta");
    check_that("the deltas are whole", pieces, eq(["tea ", "🍵"]));
    check_that("the message is whole", turn.reply_text(), eq("tea 🍵"));
}

/// A stream that stops before its closing events is an error, whether the connection is lost or ends in good order.
#[contract(source = "docs/rpc.md#errors", gate = "QG-004")]
async fn cut_stream_is_an_error(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let cut = Gate::new();
    let replies = [
        reply_with_text("lost").pause_at_gate(&cut).drop_connection(),
        reply_with_text("unfinished").omit_closing_events(),
    ];
    let pi = Pi::new().with_api(api).with_replies(replies).snapshot_events(["message_end:assistant"]).start_rpc().await;
    pi.prompt_until_streaming("go").await;

    cut.open();
    let lost = pi.wait_until_settled().await;
    let unfinished = pi.run_turn("again").await;

    check_that("a lost connection is an error", lost.stop_reason(), eq("error"));
    check_that("an early end is an error", unfinished.stop_reason(), eq("error"));
}

/// When one chunk has both reasoning and text, the thinking comes before the text.
#[contract(source = "CHANGELOG.md#1.3.0")]
async fn thinking_precedes_the_text_of_its_chunk() {
    let both = reply_with_text("answer")
        .replace_in_stream(r#""content":"answer""#, r#""content":"answer","reasoning_content":"hmm""#);

    let turn = Pi::new().with_replies([both]).start_rpc().await.run_turn("go").await;

    let blocks = turn.find_last("message_end:assistant").collect_field("message.content", "type");
    check_that("thinking is first", blocks, eq(["thinking", "text"]));
}

/// Cached tokens count as cache reads and not as input, in each place where compatible providers report them.
#[contract(source = "CHANGELOG.md#0.84.3")]
async fn cached_tokens_are_cache_reads() {
    let places =
        [r#""prompt_tokens_details":{"cached_tokens":6}"#, r#""prompt_cache_hit_tokens":6"#, r#""cached_tokens":6"#];
    let reply = |place| {
        reply_with_text("ok").with_usage(10, 5).replace_in_stream(r#""usage":{"#, &format!(r#""usage":{{{place},"#))
    };
    let pi = Pi::new().with_replies(places.map(reply)).start_rpc().await;

    for place in places {
        let turn = pi.run_turn("go").await;

        let usage = turn.find_last("message_end:assistant").get_path("message.usage");
        check_that(&format!("{place} is read"), usage, has_fields(json!({"input": 4, "cacheRead": 6})));
    }
}
