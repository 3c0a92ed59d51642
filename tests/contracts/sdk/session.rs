use std::path::PathBuf;

use pi_conformance_harness::prelude::*;

use super::{run_sdk_host, run_sdk_scenario};

/// A host that prompts a session with "go", once it has ended.
async fn run_embedded_session(pi: Pi, extensions: &[PathBuf]) -> PiProcess {
    run_sdk_host(pi.snapshot_events(TURN_EVENTS), "host.mts", [&["go".into()], extensions].concat()).await
}

/// A session made by `createAgentSession` runs a turn on the configured model, `prompt` resolves after it has settled,
/// and after `dispose` the host can exit.
#[contract(source = "docs/sdk.md#prompting", needs = "package")]
async fn runs_a_turn() {
    let host = run_embedded_session(Pi::new().with_replies([reply_with_text("hello")]), &[]).await;

    let (run, steps) = (host.transcript(), ["agent_start", "agent_settled", "prompted"]);
    check_that("the provider gets the prompt", host.get_request(0).conversation(), eq(["user: go"]));
    check_that("prompt resolves last", run.list_in_order(&steps), eq(steps));
    check_that("the session has the reply", run.find_last("prompted").get_path("reply"), eq("hello"));
    check_that("the host exits by itself", run.find_last("exit").get_path("code"), eq(0));
}

/// `DefaultResourceLoader` loads a TypeScript extension from a path, and its tool and hook take part in the turn.
#[contract(
    source = "docs/sdk.md#configuring-a-session",
    covers = "api:registerTool hook:tool_result",
    needs = "package"
)]
async fn loads_an_extension() {
    let extension = get_fixture_path("extensions/flag-by-hook.ts");
    let pi = Pi::new().with_replies([reply_with_tool_call("probe", json!({})), reply_with_text("done")]);

    let host = run_embedded_session(pi, std::slice::from_ref(&extension)).await;

    let run = host.transcript();
    check_that(
        "the loader reports it",
        run.find_first("loaded"),
        has_fields(json!({"paths": [extension], "errors": []})),
    );
    check_that("the model gets its tool's result", host.get_request(1).conversation(), includes_item("result: probed"));
    check_that("its hook is called", run.find_observations("tool_result"), has_length(1));
}

/// `reload` starts the extensions again, also for a host that bound them with no options.
#[contract(source = "CHANGELOG.md#1.6.0", needs = "package")]
async fn a_reload_restarts_extensions() {
    let (_, reasons) = run_sdk_scenario(Pi::new(), "reload").await;

    check_that("session_start fires again", reasons, eq(["startup", "reload"]));
}

/// The session's entries decide what the model is sent, whatever is assigned to `agent.state.messages`.
#[contract(source = "CHANGELOG.md#0.87.0", needs = "package")]
async fn the_session_manager_owns_the_history() {
    let (host, _) = run_sdk_scenario(
        Pi::new().with_replies([reply_with_text("uno"), reply_with_text("dos")]).snapshot_events(["request"]),
        "assignment",
    )
    .await;

    check_that(
        "the history is whole",
        host.get_request(1).conversation(),
        eq(["user: one", "assistant: uno", "user: two"]),
    );
}
