use pi_conformance_harness::prelude::*;

/// The events that the hooks of a turn are given, without the messages and the prompt in them.
#[contract(source = "docs/extensions.md#events CHANGELOG.md#0.87.0", covers = "hook:turn_end")]
async fn of_a_turn() {
    const HOOKS: [&str; 7] =
        ["input", "agent_start", "turn_start", "tool_call", "tool_result", "turn_end", "agent_end"];
    let pi = Pi::new().observe_hooks(HOOKS).with_file("project/a.txt", "alpha");
    let pi = pi
        .with_replies([reply_with_tool_call("read", json!({"path": "a.txt"})), reply_with_text("done")])
        .start_rpc()
        .await;

    let turn = pi.run_turn("go").await;

    for hook in HOOKS {
        snapshot_schema_except(
            hook,
            turn.find_observations(hook).first(),
            &["ctx", "context", "message", "messages", "toolResults"],
        );
    }
}
