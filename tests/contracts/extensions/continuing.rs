use pi_conformance_harness::prelude::*;

use super::support::*;

const CONTINUED: [&str; 3] = ["user: go", "assistant: first", "user: ping"];

/// A follow-up that an `agent_end` handler queues gets its turn before Pi settles.
#[contract(source = "docs/extensions.md#lifecycle-overview", covers = "hook:agent_end api:sendUserMessage")]
async fn a_follow_up_from_agent_end_runs_before_settling() {
    let pi = configure_call_at_hook("agent_end", json!(["pi.sendUserMessage", "ping", {"deliverAs": "followUp"}]));
    let pi = pi
        .with_replies([reply_with_text("first"), reply_with_text("second")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;

    let run = pi.run_turn("go").await;

    check_that("Pi settles after the second reply", run.reply_text(), eq("second"));
    check_that("the model gets the follow-up", pi.get_request(1).conversation(), eq(CONTINUED));
}

/// An `agent_before_settle` handler that returns an entry and `continue` gets one more request, with that entry, before
/// Pi settles.
#[contract(
    source = "docs/extensions.md#agent_start--agent_end--agent_before_settle--agent_settled",
    covers = "hook:agent_before_settle"
)]
async fn agent_before_settle_asks_for_one_more_turn() {
    let entry = json!({"type": "custom_message", "customType": "probe", "content": "ping", "display": false});
    let answers = json!({"agent_before_settle": {"entries": [entry], "continue": true}});
    let pi = with_hook_results(Pi::new().observe_hooks(["agent_before_settle"]), answers);
    let pi = pi
        .with_replies([reply_with_text("first"), reply_with_text("second")])
        .snapshot_events(TURN_EVENTS)
        .start_rpc()
        .await;

    let run = pi.run_turn("go").await;

    require_hook(&run, "agent_before_settle");
    check_that("Pi settles after the second reply", run.reply_text(), eq("second"));
    check_that("the model gets the entry", pi.get_request(1).conversation(), eq(CONTINUED));
}

/// A run that an `agent_settled` handler asks for starts only when every `agent_settled` handler has finished.
#[contract(source = "CHANGELOG.md#0.87.0", covers = "hook:agent_settled hook:agent_start api:sendMessage")]
async fn settled_handlers_finish_before_the_next_run() {
    let pi =
        configure_call_at_hook("agent_settled", json!(["pi.sendMessage", build_ping_message(), {"triggerTurn": true}]));
    let pi = pi
        .with_extension("slow-settle")
        .with_replies([reply_with_text("first"), reply_with_text("second")])
        .snapshot_events(["observed"])
        .start_rpc()
        .await;

    pi.run_turn("go").await;
    pi.wait_until_settled().await;

    check_that("the model gets the message", pi.get_request(1).conversation(), eq(CONTINUED));
    check_that(
        "the runs do not overlap",
        pi.transcript().collect_field("observed", "name"),
        eq(["start", "settled", "start", "settled"]),
    );
}
