use pi_conformance_harness::prelude::*;

use super::{run_tool, run_tools};
use crate::image::decode_red_pixel;

fn with_ten_lines() -> Pi {
    Pi::new().with_file("project/ten.txt", String::from_iter((1..=10).map(|number| format!("line {number}\n"))))
}

/// `read` returns `limit` lines from line `offset` on, and says where to continue.
#[contract(source = "docs/cli.md#tools", covers = "tool:read")]
async fn read_returns_a_range() {
    let result =
        run_tool(with_ten_lines(), reply_with_tool_call("read", json!({"path": "ten.txt", "offset": 3, "limit": 2})))
            .await;

    check_that("exactly those lines are returned", find_captures(r"line (\d+)", &result.result), eq(["3", "4"]));
    check_that("it says where to continue", &result.result, contains("offset=5"));
    snapshot_value("result", result.result);
}

/// Reading all ten lines of a file that ends in a newline does not tell the model that more remain.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/7329",
    disputed = "https://github.com/earendil-works/pi/issues/7329",
    covers = "tool:read"
)]
async fn read_to_the_end_offers_no_more() {
    let result =
        run_tool(with_ten_lines(), reply_with_tool_call("read", json!({"path": "ten.txt", "limit": 10}))).await;

    check_that("the last line is returned", &result.result, contains("line 10"));
    check_that("no offset is offered", &result.result, does_not_contain("offset="));
    snapshot_value("last line of the result", result.result.lines().last());
}

/// `write` creates a file with exactly the given content, and the directories above it.
#[contract(source = "docs/cli.md#tools", covers = "tool:write")]
async fn write_creates_the_file() {
    const CONTENT: &str = "thé\r\n\"🍵\"";

    let result = run_tool(
        Pi::new(),
        reply_with_tool_call("write", json!({"path": "new/directory/tea.txt", "content": CONTENT})),
    )
    .await;

    check_that("it succeeds", result.failed, eq(false));
    check_that("the file has the content", result.pi.profile().read_text("project/new/directory/tea.txt"), eq(CONTENT));
}

/// `edit` makes each of its replacements, and keeps the rest of the file with its line endings.
#[contract(source = "docs/cli.md#tools", covers = "tool:edit")]
async fn edit_replaces_only_its_matches() {
    let pi = Pi::new().with_file("project/list.txt", "one\r\ntwo\r\nthree\r\n");
    let edits = json!([{"oldText": "one", "newText": "1"}, {"oldText": "three", "newText": "$&"}]);

    let result = run_tool(pi, reply_with_tool_call("edit", json!({"path": "list.txt", "edits": edits}))).await;

    check_that("it succeeds", result.failed, eq(false));
    check_that("only the matches change", result.pi.profile().read_text("project/list.txt"), eq("1\r\ntwo\r\n$&\r\n"));
}

/// A tool call whose arguments are not valid JSON fails, instead of running with the part that could be parsed.
#[contract(source = "https://github.com/earendil-works/pi/issues/10897 CHANGELOG.md#1.3.0", covers = "tool:write")]
async fn invalid_arguments_are_not_run(#[values(Completions, Responses, Anthropic)] api: Api) {
    let unescaped =
        reply_with_raw_tool_call("write", r#"{"path": "quote.txt", "content": "she said "hello" and left"}"#);

    let result = run_tool(Pi::new().with_api(api), unescaped).await;

    let written = result.pi.profile().read_text("project/quote.txt");
    check_that("it is an error", result.failed, eq(true));
    check_that("no file is written", &written, is_missing());
    snapshot_value("written", written);
}

/// `edit` leaves each line that it does not touch with its own ending, in a file that mixes them.
#[contract(source = "CHANGELOG.md#1.5.1", covers = "tool:edit")]
async fn edit_keeps_mixed_line_endings() {
    let pi = Pi::new().with_file("project/list.txt", "one\r\ntwo\nthree\rfour\n");

    let result = run_tool(
        pi,
        reply_with_tool_call("edit", json!({"path": "list.txt", "edits": [{"oldText": "two", "newText": "2"}]})),
    )
    .await;

    check_that(
        "only the match changes",
        result.pi.profile().read_text("project/list.txt"),
        eq("one\r\n2\nthree\rfour\n"),
    );
}

/// `edit` takes a single replacement that is not wrapped in a list.
#[contract(source = "CHANGELOG.md#0.84.3", covers = "tool:edit")]
async fn edit_takes_a_single_replacement() {
    let edit = reply_with_tool_call("edit", json!({"path": "a.txt", "edits": {"oldText": "one", "newText": "1"}}));

    let result = run_tool(Pi::new().with_file("project/a.txt", "one"), edit).await;

    check_that("it is made", result.pi.profile().read_text("project/a.txt"), eq("1"));
}

/// When one of its texts is missing or occurs twice, `edit` fails and makes none of its replacements.
#[contract(source = "docs/cli.md#tools", covers = "tool:edit")]
async fn edit_is_all_or_nothing() {
    let edits = |old| json!([{"oldText": "one", "newText": "1"}, {"oldText": old, "newText": "x"}]);
    let calls =
        ["absent", "two"].map(|old| reply_with_tool_call("edit", json!({"path": "a.txt", "edits": edits(old)})));

    let (pi, results) = run_tools(Pi::new().with_file("project/a.txt", "one two two"), calls).await;

    check_that("both fail", pi.transcript().collect_field("tool_execution_end", "isError"), eq([true, true]));
    check_that("the file is unchanged", pi.profile().read_text("project/a.txt"), eq("one two two"));
    snapshot_value("results", results);
}

/// `read` gives an image to the model as an image.
#[contract(source = "docs/cli.md#tools", covers = "tool:read")]
async fn read_returns_an_image() {
    let result = run_tool(
        Pi::new().with_file("project/red.png", decode_red_pixel()),
        reply_with_tool_call("read", json!({"path": "red.png"})),
    )
    .await;

    check_that("the request has the image", result.pi.get_request(1).conversation(), includes_item("image"));
    snapshot_value("result", result.result);
}

/// An image that a model could not see is sent to a later one that can, with no note that images are unsupported.
#[contract(source = "CHANGELOG.md#1.6.0", covers = "tool:read")]
async fn read_keeps_an_image_for_a_later_model() {
    let models = json!([{"id": "m", "input": ["text"]}, {"id": "seeing", "input": ["text", "image"]}]);
    let pi = Pi::new().with_provider_config(json!({"models": models})).with_file("project/red.png", decode_red_pixel());
    let pi = pi
        .with_replies([
            reply_with_tool_call("read", json!({"path": "red.png"})),
            reply_with_text("blind"),
            reply_with_text("red"),
        ])
        .start_rpc()
        .await;
    pi.run_turn("one").await;

    pi.call_command(build_set_model("lab", "seeing")).await;
    pi.run_turn("two").await;

    check_that("the first model gets no image", pi.get_request(1).conversation(), excludes_item("image"));
    check_that("the second gets it", pi.get_request(2).conversation(), includes_item("image"));
    check_that("the second gets no note", pi.get_request(2).conversation(), does_not_contain("not support"));
}

/// Of a file past 2000 lines `read` returns the start, and says where to continue.
#[contract(source = "docs/cli.md#tools dist/core/tools/read.js", covers = "tool:read")]
async fn read_stops_at_its_limit() {
    let lines = String::from_iter((1..=2001).map(|number| format!("<{number}>\n")));

    let result = run_tool(
        Pi::new().with_file("project/long.txt", lines),
        reply_with_tool_call("read", json!({"path": "long.txt"})),
    )
    .await;

    check_that("it ends at line 2000", find_captures(r"<(\d+)>", &result.result).last(), eq("2000"));
    check_that("it says where to continue", &result.result, contains("offset=2001"));
}
