//! What all tools share: their arguments, and several calls in one reply.

use pi_conformance_harness::prelude::*;

use super::run_tool;
use crate::extensions::support::*;

/// A backslash that starts no JSON escape, as in `\usepackage`, is kept as text and costs the call no field.
#[contract(source = "CHANGELOG.md#1.3.0", covers = "tool:write")]
async fn an_invalid_escape_is_text() {
    let latex = reply_with_raw_tool_call("write", r#"{"content": "\usepackage{tea}", "path": "a.tex"}"#);

    let result = run_tool(Pi::new(), latex).await;

    check_that("the file has the text", result.pi.profile().read_text("project/a.tex"), eq(r"\usepackage{tea}"));
}

/// For a tool with a plain JSON Schema, a numeric string becomes a number, a lone value a list, and null stays null.
#[contract(source = "docs/extensions.md#tool-parameter-schemas-and-typebox CHANGELOG.md#1.5.0")]
async fn arguments_are_coerced() {
    let pi = configure_echo_tool(json!({"type": "object", "required": ["lid"], "properties": {
        "cups": {"type": "number"},
        "drinks": {"type": "array", "items": {"type": "string"}},
        "lid": {"anyOf": [{"type": "number"}, {"type": "null"}]},
    }}));

    let result = run_tool(pi, reply_with_tool_call("echo", json!({"cups": "2", "drinks": "tea", "lid": null}))).await;

    check_that("the tool gets the schema's types", &result.result, eq(r#"{"cups":2,"drinks":["tea"],"lid":null}"#));
    snapshot_value("result", result.result);
}

/// The calls of one reply run at the same time, and their results keep the order of the calls.
#[contract(source = "docs/extensions.md#tool_execution_start--tool_execution_update--tool_execution_end")]
async fn of_one_reply_overlap() {
    let gate = Gate::new();
    let [slow, quick] = [format!("{}; printf slow", build_gate_command("slow")), "printf quick".into()]
        .map(|command| reply_with_tool_call("bash", json!({"command": command})));
    let pi = Pi::new()
        .with_gate("slow", &gate)
        .with_replies([slow.append_content(quick), reply_with_text("done")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;
    pi.call_command(build_prompt("go")).await;

    let first_to_end = pi.wait_for_event("tool_execution_end").await;
    gate.open();
    pi.wait_until_settled().await;

    check_that("the second ends while the first waits", first_to_end.get_text("result.content"), eq("quick"));
    check_that(
        "the results are in order",
        pi.get_request(1).conversation().get(3..),
        eq(["result: slow", "result: quick"]),
    );
}

/// When a run is aborted in the first call of a reply, no call runs and each gets a result in the session.
#[contract(source = "CHANGELOG.md#1.6.0")]
async fn that_are_aborted_all_get_a_result() {
    let [one, two, three] =
        ["1", "2", "3"].map(|name| reply_with_tool_call("write", json!({"path": name, "content": ""})));
    let pi = configure_call_at_hook("tool_call", json!(["ctx.abort"]))
        .with_replies([one.append_content(two).append_content(three)]);
    let pi = pi.snapshot_events(["message_end:toolResult"]).start_rpc().await;

    pi.run_turn("go").await;

    check_that(
        "each has a failed result",
        pi.profile().read_session().collect_field("message:toolResult", "message.isError"),
        eq([true; 3]),
    );
    check_that("none has run", pi.profile().list_files("project"), has_length(0));
}
