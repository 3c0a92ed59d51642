//! Files that outlive an upgrade or a rollback. `fixtures/releases/README.md` says how they were made.

use pi_conformance_harness::prelude::*;

use crate::history::RECENT;

/// A session that another release wrote opens with its id, name and context, and a new turn is appended to it.
#[contract(source = "docs/session-format.md#session-version docs/session-format.md#context-building")]
#[case::of_an_old_release("0.84.2")]
#[case::after_a_rollback("1.11.0")]
async fn a_session_opens(#[case] writer: &str) {
    let written =
        std::fs::read_to_string(get_fixture_path(&format!("releases/{writer}/session.jsonl"))).unwrap_or_default();
    // Pi refuses a session whose working directory is gone.
    let written =
        written.replacen(r#""/project""#, &json!(get_temp_directory().join("pi").join("project")).to_string(), 1);
    let pi = Pi::new().with_file("project/old.jsonl", &*written).with_args(["--session", "old.jsonl"]);
    let pi = pi.with_replies([reply_with_text("cinco")]).start_rpc().await;

    pi.run_turn("five").await;

    let (session, sent) = (pi.profile().read_records("project/old.jsonl"), pi.get_request(0).conversation());
    let identity = json!({"sessionId": session.find_first("session")["id"], "sessionName": "named"});
    check_that("it has its id and name", pi.initial_state(), has_fields(identity));
    check_that("the model is sent its summary", sent.first(), contains("the gist"));
    let turns = [&format!("user: {RECENT}"), "assistant: dos", "user: three", "assistant: tres", "user: four"];
    let tool = ["call: read", "result: alpha", "assistant: cuatro"];
    let rest = ["user: Ran `echo direct`\n```\ndirect\n\n```", "user: by the way", "user: five"];
    check_that("the model is sent what followed", sent.get(1..), eq([&turns[..], &tool, &rest].concat()));
    check_that("the model has a system prompt", pi.get_request(0).system_prompt(), contains("- read: "));
    check_that("its entries are kept", pi.profile().read_text("project/old.jsonl"), contains(&written));
    check_that("the reply is appended", session.find_last("message").get_text("message.content"), eq("cinco"));
}

/// The key in an `auth.json` of 0.84.2 is sent to its provider.
#[contract(source = "docs/providers.md#authenticate-interactively")]
async fn old_credentials_are_used() {
    let pi = Pi::new()
        .with_provider_config(json!({"apiKey": null}))
        .with_fixture_file("releases/0.84.2/auth.json", "agent/auth.json");
    let pi = pi.with_replies([reply_with_text("hello")]).start_rpc().await;

    pi.run_turn("go").await;

    check_that(
        "the request has the stored key",
        pi.get_request(0).get_path("headers.authorization"),
        eq("Bearer dummy-stored-key"),
    );
}

/// A `models.json` for 0.84.2 defines the same model, headers and compatibility settings.
#[contract(source = "docs/models.md#configure-a-compatible-endpoint")]
async fn old_models_are_used() {
    let pi = Pi::new()
        .with_fixture_file("releases/0.84.2/models.json", "agent/models.json")
        .with_replies([reply_with_text("hello")])
        .start_rpc()
        .await;

    pi.run_turn("go").await;

    let model =
        json!({"name": "Model M", "reasoning": true, "contextWindow": 64000, "cost": {"input": 1, "output": 2}});
    check_that("the model is as defined", pi.initial_state().get_path("model"), has_fields(model));
    let body = json!({"max_tokens": 4096, "messages": [{"role": "system"}, {"role": "user"}]});
    check_that(
        "the request follows it",
        pi.get_request(0),
        has_fields(json!({"headers": {"x-team": "blue"}, "body": body})),
    );
}

/// A `settings.json` of 0.84.2 selects the same model, thinking level and modes.
#[contract(source = "docs/settings.md#model-and-thinking docs/settings.md#interaction")]
async fn old_settings_are_used() {
    let pi = Pi::new().with_provider_config(json!({"models": [{"id": "m"}, {"id": "n", "reasoning": true}]}));
    let pi = pi
        .without_flag("--provider")
        .without_flag("--model")
        .with_fixture_file("releases/0.84.2/settings.json", "agent/settings.json");

    let state = pi.start_rpc().await.initial_state();

    check_that(
        "the model and level are selected",
        &state,
        has_fields(json!({"model": {"id": "n"}, "thinkingLevel": "high"})),
    );
    let modes = json!({"steeringMode": "all", "followUpMode": "all", "autoCompactionEnabled": false});
    check_that("the modes are set", &state, has_fields(modes));
}
