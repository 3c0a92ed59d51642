use pi_conformance_harness::prelude::*;

/// A `get_state` written while Pi is still starting is answered, with the chosen model and an idle, empty session.
#[contract(
    source = "docs/rpc-commands.md#get_state",
    covers = "command:get_state flag:--mode flag:--provider",
    gate = "QG-002"
)]
async fn is_ready_on_get_state() {
    let projections = ["response:get_state data.model.provider data.model.id data.isStreaming data.messageCount"];
    let pi = Pi::new().snapshot_events(projections).spawn_rpc().await;

    let state = pi.get_state().await;
    pi.close_and_wait().await;

    check_that(
        "the model is the chosen one",
        state.get_path("model"),
        has_fields(json!({"provider": "lab", "id": "m"})),
    );
    check_that("nothing runs", &state, has_fields(json!({"isStreaming": false, "isCompacting": false})));
    check_that("the session is empty", &state, has_fields(json!({"messageCount": 0, "pendingMessageCount": 0})));
    check_that("the session has an id", state.get_path("sessionId"), matches(r"\w"));
    check_that("starting asks the provider nothing", pi.requests(), has_length(0));
}

/// A prompt is accepted before the model answers, and Pi is busy from then until its one `agent_settled`.
#[contract(
    source = "docs/rpc.md#run-lifecycle",
    covers = "command:prompt event:agent_start event:agent_end event:agent_settled",
    gate = "QG-002"
)]
async fn prompt_is_accepted_then_settles() {
    const RUN: [&str; 4] = ["agent_start", "message_end:assistant", "agent_end", "agent_settled"];
    let answer = Gate::new();
    let pi = Pi::new()
        .with_replies([reply_with_text("hello").pause_before_headers(&answer)])
        .snapshot_events(RUN)
        .start_rpc()
        .await;

    pi.call_command(build_prompt("go")).await;
    pi.wait_for_gate("the provider is asked", &answer).await;
    check_that("Pi is busy after accepting", pi.get_state().await.get_path("isStreaming"), eq(true));
    answer.open();

    check_that("the reply arrives", pi.wait_until_settled().await.reply_text(), eq("hello"));
    check_that("Pi is idle after settling", pi.get_state().await.get_path("isStreaming"), eq(false));
    let all = pi.close_and_wait().await;
    check_that("the run starts, ends and settles once", all.list_in_order(&RUN), eq(RUN));
    check_that("the prompt has one response", all.find_all("response:prompt"), has_length(1));
}

/// `get_commands` lists extension commands, prompt templates and skills by source, and no command of the terminal.
#[contract(source = "docs/rpc-commands.md#get_commands", covers = "command:get_commands")]
async fn get_commands_lists_each_source() {
    let pi = Pi::new().with_extension("send-message").without_flag("--no-prompt-templates").without_flag("--no-skills");
    let pi = pi.with_file("agent/prompts/review.md", "Review the change.");
    let pi = pi.with_file("agent/skills/brew/SKILL.md", "---\nname: brew\ndescription: Make tea\n---\nBoil water.");
    let pi = pi.start_rpc().await;

    let listed = pi.call_command(build_command("get_commands")).await;

    for (name, source) in [("send", "extension"), ("review", "prompt"), ("skill:brew", "skill")] {
        check_that(
            &format!("the {source} is listed"),
            listed.get_path("commands"),
            includes_item(json!({"name": name, "source": source})),
        );
    }
    check_that("the terminal's commands are not", listed.collect_field("commands", "name"), excludes_item("settings"));
    snapshot_value("commands", listed.collect_field("commands", "name"));
}
