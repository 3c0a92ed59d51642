use base64::prelude::{BASE64_STANDARD, Engine};
use pi_conformance_harness::prelude::*;

use crate::history::{RECENT, build_switch_command, configure_two_replies, get_entry_id, run_two_turns};

/// `get_fork_messages` lists each prompt with the id of its entry.
#[contract(source = "docs/rpc-commands.md#get_fork_messages", covers = "command:get_fork_messages")]
async fn fork_messages_are_the_prompts() {
    let pi = run_two_turns(configure_two_replies()).await;

    let listed = pi.call_command(build_command("get_fork_messages")).await;

    check_that("the texts are the prompts", listed.collect_field("messages", "text"), eq(["one", RECENT]));
    check_that(
        "the ids are their entries'",
        listed.collect_field("messages", "entryId"),
        eq([0, 1].map(|n| get_entry_id(&pi, "user", n))),
    );
}

/// `get_entries` returns the stored entries without the header, or those after `since`, which must be one of them.
#[contract(source = "docs/rpc-commands.md#get_entries", covers = "command:get_entries")]
async fn entries_follow_a_cursor() {
    let pi = run_two_turns(configure_two_replies()).await;
    let since = |id: Value| json!({"type": "get_entries", "since": id});

    let all = pi.call_command(build_command("get_entries")).await;
    let later = pi.call_command(since(get_entry_id(&pi, "assistant", 0))).await;

    check_that("all are as stored", &all["entries"], eq(pi.profile().read_session().0.get(1..)));
    check_that(
        "a cursor gives the later ones",
        later.collect_field("entries", "message.content.0.text"),
        eq([RECENT, "dos"]),
    );
    check_that("the leaf is the last reply", &later["leafId"], eq(get_entry_id(&pi, "assistant", 1)));
    check_that(
        "an unknown cursor is refused",
        pi.try_call_command(since(json!("nothing"))).await.get_path("success"),
        eq(false),
    );
}

/// `get_last_assistant_text` returns the latest reply, and passes over a failed turn that has no text.
#[contract(
    source = "docs/rpc-commands.md#get_last_assistant_text CHANGELOG.md#1.6.0",
    covers = "command:get_last_assistant_text"
)]
async fn last_text_is_the_latest_reply() {
    let pi = run_two_turns(configure_two_replies().with_replies([reply_with_http_error(
        400,
        "invalid_request_error",
        "refused",
    )]))
    .await;
    let last_text = || pi.call_command(build_command("get_last_assistant_text"));

    check_that("it is the latest reply", last_text().await.get_path("text"), eq("dos"));

    assert_precondition("the next turn fails", pi.run_turn("three").await.stop_reason(), eq("error"));
    check_that("a failed turn is passed over", last_text().await.get_path("text"), eq("dos"));
}

/// The name that `set_session_name` gives belongs to that session, and is back when its file is opened again.
#[contract(source = "docs/rpc-commands.md#set_session_name", covers = "command:set_session_name entry:session_info")]
async fn a_name_stays_with_its_session() {
    let pi = run_two_turns(configure_two_replies()).await;

    pi.call_command(json!({"type": "set_session_name", "name": "named"})).await;

    check_that("get_state has it", pi.get_state().await.get_path("sessionName"), eq("named"));
    pi.call_command(build_command("new_session")).await;
    check_that("a new session has none", pi.get_state().await.get_path("sessionName"), is_missing());
    pi.call_command(build_switch_command(&pi)).await;
    check_that("it is read back from the file", pi.get_state().await.get_path("sessionName"), eq("named"));
}

/// `get_session_stats` counts messages and tool calls, and adds up the tokens and the cost of every reply.
#[contract(source = "docs/rpc-commands.md#get_session_stats", covers = "command:get_session_stats")]
async fn stats_add_up_the_replies() {
    let prices = json!({"cost": {"input": 1_000_000, "output": 2_000_000, "cacheRead": 0, "cacheWrite": 0}});
    let replies = [
        reply_with_tool_call("bash", json!({"command": "true"})).with_usage(100, 20),
        reply_with_text("done").with_usage(300, 4),
    ];
    let pi = Pi::new().with_model_config(prices).with_replies(replies).start_rpc().await;
    pi.run_turn("go").await;

    let stats = pi.call_command(build_command("get_session_stats")).await;

    let counts = json!({"userMessages": 1, "assistantMessages": 2, "toolCalls": 1, "toolResults": 1});
    check_that("the messages are counted", &stats, has_fields(counts));
    check_that(
        "the tokens are added up",
        &stats["tokens"],
        has_fields(json!({"input": 400, "output": 24, "total": 424})),
    );
    check_that("the cost follows the model's prices", &stats["cost"], eq(448));
    check_that("the context is that of the last reply", stats.get_path("contextUsage.tokens"), eq(304));
}

/// `export_html` writes a page at the given path that carries the conversation as data, never as markup.
#[contract(source = "docs/rpc-commands.md#export_html", covers = "command:export_html")]
async fn an_export_carries_the_conversation() {
    let markup = "</script><b>bold</b>";
    let pi = Pi::new().with_replies([reply_with_text(markup)]).start_rpc().await;
    pi.run_turn("the question").await;

    pi.call_command(json!({"type": "export_html", "outputPath": "page.html"})).await;

    let page = pi.profile().read_text("project/page.html");
    check_that("the reply is not markup", &page, does_not_contain(markup));
    let data = decode_exported_session(page);
    check_that("the data has the prompt", &data, contains("the question"));
    check_that("the data has the reply", &data, contains(markup));
}

/// The session that an exported page carries.
pub(crate) fn decode_exported_session(page: Option<String>) -> Option<String> {
    let encoded = find_captures(r#"<script id="session-data"[^>]*>([^<]*)"#, &page?).concat();
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}
