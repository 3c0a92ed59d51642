use pi_conformance_harness::prelude::*;

use super::support::*;

/// A tool that an extension registers is offered to the model, runs with the model's arguments, and its result goes
/// back.
#[contract(source = "docs/extensions.md#piregistertooldefinition", covers = "api:registerTool")]
async fn a_registered_tool_is_offered_and_runs() {
    let pi = Pi::new()
        .with_extension("shout")
        .with_replies([reply_with_tool_call("shout", json!({"word": "hey"})), reply_with_text("done")]);
    let pi = pi.snapshot_events(TURN_EVENTS).start_rpc().await;

    pi.run_turn("go").await;

    let parameters = json!({"properties": {"word": {"type": "string"}}});
    let offer = json!({"function": {"name": "shout", "description": "Says a word loudly.", "parameters": parameters}});
    check_that("it is offered", pi.get_request(0).get_path("body.tools"), includes_item(offer));
    check_that(
        "its result goes back",
        pi.get_request(1).conversation(),
        eq(["user: go", "call: shout", "result: HEY"]),
    );
}

/// The model is offered exactly the active tools, which `getActiveTools` names and `setActiveTools` replaces.
#[contract(
    source = "docs/extensions.md#pigetactivetools--pigetalltools--pisetactivetoolsnames",
    covers = "api:getActiveTools api:setActiveTools"
)]
async fn the_active_tools_are_offered() {
    let pi = configure_caller()
        .with_replies([reply_with_text("one"), reply_with_text("two")])
        .snapshot_events(["observed"])
        .start_rpc()
        .await;
    let before = call_member(&pi, json!(["pi.getActiveTools"])).await;
    pi.run_turn("go").await;

    call_member(&pi, json!(["pi.setActiveTools", ["read", "ls", "no_such_tool"]])).await;
    let after = call_member(&pi, json!(["pi.getActiveTools"])).await;
    pi.run_turn("more").await;

    check_that("the first request offers what was active", pi.get_request(0).tool_names(), eq(before));
    check_that("the known names become active", after, eq(["read", "ls"]));
    check_that("the second request offers only them", pi.get_request(1).tool_names(), eq(["read", "ls"]));
}

/// `getAllTools` describes built-in and registered tools, active or not, and says where each comes from.
#[contract(
    source = "docs/extensions.md#pigetactivetools--pigetalltools--pisetactivetoolsnames",
    covers = "api:getAllTools"
)]
async fn all_tools_include_the_inactive() {
    let pi = configure_caller().with_extension("shout").start_rpc().await;
    call_member(&pi, json!(["pi.setActiveTools", ["read"]])).await;

    let all = call_member(&pi, json!(["pi.getAllTools"])).await;

    snapshot_value("tools", all.collect_field("", "name"));
    let built_in = |name| includes_item(json!({"name": name, "sourceInfo": {"source": "builtin"}}));
    check_that("an active built-in tool is listed", &all, built_in("read"));
    check_that("an inactive built-in tool is listed", &all, built_in("grep"));
    let source = json!({"path": get_fixture_path("extensions/shout.ts")});
    let shout = json!({"name": "shout", "description": "Says a word loudly.", "sourceInfo": source});
    check_that("an inactive registered tool is listed", &all, includes_item(shout));
}

/// The model writes a file, which `answers` should prevent.
async fn check_the_write_is_blocked(pi: Pi, answers: Value) {
    let pi = with_hook_results(pi, answers).with_replies([
        reply_with_tool_call("write", json!({"path": "a.txt", "content": "x"})),
        reply_with_text("done"),
    ]);
    let pi = pi.snapshot_events(["tool_execution_end", "request"]).start_rpc().await;

    let run = pi.run_turn("go").await;

    check_that("the tool does not run", pi.profile().read_text("project/a.txt"), is_missing());
    check_that("its result is an error", run.collect_field("tool_execution_end", "isError"), eq([true]));
    check_that("the model is told why", pi.get_request(1).conversation().last(), contains("not today"));
}

/// A `tool_call` handler that returns `block` keeps the tool from running, and the model gets the reason as an error.
#[contract(source = "docs/extensions.md#tool_call", covers = "hook:tool_call")]
async fn tool_call_blocks() {
    check_the_write_is_blocked(Pi::new(), json!({"tool_call": {"block": true, "reason": "not today"}})).await;
}

/// A later `tool_call` handler cannot undo a block.
#[contract(source = "docs/extensions.md#tool_call", covers = "hook:tool_call")]
async fn a_later_handler_cannot_unblock() {
    let pi = Pi::new().with_extension("block-then-allow");
    check_the_write_is_blocked(pi, json!({})).await;
}

/// A `tool_call` handler that throws keeps the tool from running, and the model gets the error.
#[contract(source = "docs/extensions.md#error-handling", covers = "hook:tool_call")]
async fn a_throwing_tool_call_blocks() {
    check_the_write_is_blocked(Pi::new().allow_extension_errors(), json!({"tool_call": "not today"})).await;
}

/// The `content` that a `tool_result` handler returns is what the model gets and the session stores.
#[contract(source = "docs/extensions.md#tool_result", covers = "hook:tool_result")]
async fn tool_result_replaces_the_content() {
    let pi = with_hook_results(Pi::new(), json!({"tool_result": {"content": [{"type": "text", "text": "redacted"}]}}));
    let pi = pi
        .with_replies([reply_with_tool_call("bash", json!({"command": "echo secret"})), reply_with_text("done")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;

    pi.run_turn("go").await;

    check_that(
        "the model gets it",
        pi.get_request(1).conversation(),
        eq(["user: go", "call: bash", "result: redacted"]),
    );
    check_that(
        "it is stored",
        pi.profile().read_session().find_first("message:toolResult").get_text("message.content"),
        eq("redacted"),
    );
}

/// A change that a `tool_call` handler makes to `input` is what the tool runs with.
#[contract(source = "docs/extensions.md#tool_call", covers = "hook:tool_call")]
async fn tool_call_changes_the_input() {
    let write = reply_with_tool_call("write", json!({"path": "a.txt", "content": "by the model"}));
    let pi = Pi::new().with_extension("rewrite-input").with_replies([write, reply_with_text("done")]).start_rpc().await;

    pi.run_turn("go").await;

    check_that("the file has the hook's content", pi.profile().read_text("project/a.txt"), eq("by the hook"));
}

/// Setting the same active tools in another order changes nothing in the next request, which keeps its cache.
#[contract(source = "CHANGELOG.md#1.5.0", covers = "api:setActiveTools")]
async fn the_order_of_active_tools_is_kept() {
    let pi = configure_caller().with_replies([reply_with_text("uno"), reply_with_text("dos")]).start_rpc().await;
    pi.run_turn("one").await;

    call_member(&pi, json!(["pi.setActiveTools", Vec::from_iter(pi.get_request(0).tool_names().into_iter().rev())]))
        .await;
    pi.run_turn("two").await;

    check_that("the tools are the same", pi.get_request(1).tool_names(), eq(pi.get_request(0).tool_names()));
    check_that(
        "the system prompt is the same",
        pi.get_request(1).system_prompt() == pi.get_request(0).system_prompt(),
        eq(true),
    );
}
