use pi_conformance_harness::prelude::*;

use super::build_blocking_command;

/// Makes each labelled call in one turn, and records its result and error flag.
async fn snapshot_tool_results(pi: Pi, calls: &[(&str, &str, Value)], opaque: &[&str]) {
    let replies = calls.iter().map(|(_, tool, arguments)| reply_with_tool_call(tool, arguments.clone()));
    let turn = pi.with_replies(replies).with_replies([reply_with_text("done")]).start_rpc().await.run_turn("go").await;

    let ends = json!(turn.find_all("tool_execution_end"));
    for (index, (label, ..)) in calls.iter().enumerate() {
        snapshot_schema_except(label, extract_tool_outcome(&ends[index]), opaque);
    }
    for field in ["content", "details"] {
        let emitted = turn.collect_field("tool_execution_end", &format!("result.{field}"));
        let stored = turn.collect_field("message_end:toolResult", &format!("message.{field}"));
        check_that(&format!("each message has its result's {field}"), stored, eq(emitted));
    }
}

fn extract_tool_outcome(end: &Value) -> Option<Value> {
    Some(json!({"isError": end["isError"], "result": end.find_path("result")?}))
}

/// The default tools keep their descriptions and parameters.
#[contract(source = "docs/cli.md#tools")]
async fn declarations() {
    let pi = Pi::new().with_replies([reply_with_text("hello")]).start_rpc().await;

    pi.run_turn("go").await;

    check_that("the default tools are offered", pi.get_request(0).tool_names(), eq(["read", "bash", "edit", "write"]));
    for tool in pi.get_request(0).collect_field("body.tools", "function") {
        snapshot_schema(
            tool.get_str("name"),
            json!({"description": tool["description"], "parameters": tool["parameters"]}),
        );
    }
}

/// The results of `read` keep their fields.
#[contract(source = "docs/cli.md#tools", covers = "tool:read")]
async fn read() {
    let calls = [
        ("a whole file", "read", json!({"path": "a.txt"})),
        ("a range", "read", json!({"path": "a.txt", "offset": 2, "limit": 1})),
        ("a failure", "read", json!({"path": "a.txt", "offset": 9})),
    ];
    snapshot_tool_results(Pi::new().with_file("project/a.txt", "alpha\nbeta\ngamma"), &calls, &[]).await;
}

/// The results of `write` and `edit` keep their fields.
#[contract(source = "docs/cli.md#tools", covers = "tool:write tool:edit")]
async fn write_and_edit() {
    let replace = |old: &str| json!({"path": "a.txt", "edits": [{"oldText": old, "newText": "delta"}]});
    let calls = [
        ("a write", "write", json!({"path": "a.txt", "content": "alpha\nbeta\n"})),
        ("an edit", "edit", replace("beta")),
        ("a failed edit", "edit", replace("omega")),
    ];
    snapshot_tool_results(Pi::new(), &calls, &[]).await;
}

/// The results of `bash` keep their fields.
#[contract(source = "docs/cli.md#tools", covers = "tool:bash")]
async fn shell() {
    let calls = [
        ("a success", "bash", json!({"command": "echo fine"})),
        ("a success with no output", "bash", json!({"command": "true"})),
        ("a failure", "bash", json!({"command": "echo wrong >&2; exit 3"})),
    ];
    snapshot_tool_results(Pi::new(), &calls, &[]).await;
}

/// The result of a `bash` call that is aborted keeps its fields.
#[contract(source = "docs/rpc-commands.md#abort", covers = "tool:bash")]
async fn aborted_shell() {
    let shell = reply_with_tool_call("bash", json!({"command": build_blocking_command()}));
    let pi = Pi::new().with_gate("shell", &Gate::new()).with_replies([shell]).start_rpc().await;
    pi.call_command(build_prompt("go")).await;
    pi.wait_for_matching_event("tool_execution_update", "partialResult", contains("begun")).await;

    pi.call_command(build_abort()).await;

    let turn = pi.wait_until_settled().await;
    snapshot_schema("the result", extract_tool_outcome(turn.find_first("tool_execution_end")));
    snapshot_schema_except("the last message", &turn.find_last("message_end")["message"], &["errorMessage", "usage"]);
}

/// The results of `read` and `bash` keep their fields when the output is truncated.
#[contract(source = "docs/extensions.md#output-truncation", covers = "tool:read tool:bash")]
async fn truncated() {
    let calls = [("read", "read", json!({"path": "long.txt"})), ("bash", "bash", json!({"command": "cat long.txt"}))];
    let output = ["result.content[text].text", "result.details.truncation.content", "result.structuredContent"];
    snapshot_tool_results(Pi::new().with_file("project/long.txt", "line\n".repeat(2500)), &calls, &output).await;
}

/// The results of calls that Pi refuses to run keep their fields.
#[contract(source = "docs/how-pi-works.md#agent-loop")]
async fn refused() {
    let calls = [("an unknown tool", "nothing", json!({})), ("invalid arguments", "read", json!({"file": "a.txt"}))];
    snapshot_tool_results(Pi::new(), &calls, &[]).await;
}
