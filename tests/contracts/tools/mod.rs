//! The built-in tools.

mod bash;
mod calls;
mod files;
mod paths;
mod processes;
mod search;

use pi_conformance_harness::prelude::*;

/// What came of one tool call.
struct ToolResult {
    pi: RpcProcess,
    failed: Value,
    /// As the model gets it.
    result: String,
}

/// Runs a turn in which the model makes this call and then stops.
async fn run_tool(pi: Pi, call: Reply) -> ToolResult {
    let (pi, [result]) = run_tools(pi.snapshot_events(["tool_execution_end"]), [call]).await;
    ToolResult { failed: pi.transcript().find_last("tool_execution_end")["isError"].clone(), pi, result }
}

/// Runs a turn in which the model makes these calls one after the other, and returns each result as it gets it.
async fn run_tools<const N: usize>(pi: Pi, calls: [Reply; N]) -> (RpcProcess, [String; N]) {
    let pi = pi.with_replies(calls).with_replies([reply_with_text("done")]).start_rpc().await;
    pi.run_turn("go").await;
    let results = std::array::from_fn(|index| {
        let last = pi.get_request(index + 1).conversation().into_iter().rfind(|line| line.starts_with("result: "));
        last.unwrap_or_default().trim_start_matches("result: ").into()
    });
    (pi, results)
}
