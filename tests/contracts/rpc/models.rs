use pi_conformance_harness::prelude::*;

/// A Pi on the model `m`, whose provider also has `other`.
async fn start_with_two_models() -> RpcProcess {
    let pi = Pi::new().with_provider_config(json!({"models": [{"id": "m"}, {"id": "other"}]}));
    pi.with_replies([reply_with_text("ok")]).snapshot_events(["request body.model"]).start_rpc().await
}

async fn start_with_reasoning() -> RpcProcess {
    let pi = Pi::new().with_model_config(json!({"reasoning": true}));
    pi.with_reply_rule(|_| true, reply_with_text("ok"))
        .snapshot_events(["request body.reasoning_effort"])
        .start_rpc()
        .await
}

/// `get_available_models` lists the configured models, and none of a provider that has no key.
#[contract(source = "docs/rpc-commands.md#get_available_models", covers = "command:get_available_models")]
async fn available_models_are_the_usable_ones() {
    let pi = start_with_two_models().await;

    let available = pi.call_command(build_command("get_available_models")).await;

    let configured = json!([{"provider": "lab", "id": "m"}, {"provider": "lab", "id": "other"}]);
    check_that("exactly the configured models are listed", available.get_path("models"), has_fields(configured));
}

/// `set_model` sends later requests to that model, and one that names no known model is refused and changes nothing.
#[contract(source = "docs/rpc-commands.md#set_model", covers = "command:set_model")]
async fn set_model_redirects_requests() {
    let pi = start_with_two_models().await;

    let chosen = pi.call_command(build_set_model("lab", "other")).await;
    let unknown = pi.try_call_command(build_set_model("lab", "unknown")).await;
    pi.run_turn("go").await;

    check_that("the model is returned", chosen.get_path("id"), eq("other"));
    check_that("an unknown model is refused", unknown.get_path("success"), eq(false));
    check_that("the request names the model", pi.get_request(0).get_path("body.model"), eq("other"));
}

/// `cycle_model` moves to the next available model, and from the last to the first.
#[contract(source = "docs/rpc-commands.md#cycle_model", covers = "command:cycle_model")]
async fn cycle_model_goes_round() {
    let pi = start_with_two_models().await;

    let next = pi.call_command(build_command("cycle_model")).await;
    pi.run_turn("go").await;
    let again = pi.call_command(build_command("cycle_model")).await;

    check_that("it goes round", [next.get_path("model.id"), again.get_path("model.id")], eq(["other", "m"]));
    check_that("the request names the model", pi.get_request(0).get_path("body.model"), eq("other"));
}

/// `set_model` and `set_thinking_level` change the session, and not the defaults in `settings.json`.
#[contract(source = "CHANGELOG.md#0.84.3", covers = "command:set_model command:set_thinking_level")]
async fn choices_are_not_saved_as_defaults() {
    let pi = start_with_reasoning().await;

    pi.call_command(build_set_model("lab", "m")).await;
    pi.call_command(json!({"type": "set_thinking_level", "level": "high"})).await;
    pi.close_and_wait().await;

    let settings = pi.profile().read_text("agent/settings.json");
    check_that("no model is saved", &settings, does_not_contain("defaultModel"));
    check_that("no level is saved", &settings, does_not_contain("defaultThinkingLevel"));
}

/// `set_thinking_level` sets the reasoning effort of later requests.
#[contract(source = "docs/rpc-commands.md#set_thinking_level", covers = "command:set_thinking_level")]
async fn thinking_level_reaches_the_provider() {
    let pi = start_with_reasoning().await;

    for (index, level) in ["high", "low"].into_iter().enumerate() {
        pi.call_command(json!({"type": "set_thinking_level", "level": level})).await;
        pi.run_turn("go").await;

        check_that(&format!("{level} is sent"), pi.get_request(index).get_path("body.reasoning_effort"), eq(level));
    }
}

/// `cycle_thinking_level` goes through the levels of `get_available_thinking_levels` in order, and starts again.
#[contract(
    source = "docs/rpc-commands.md#cycle_thinking_level docs/rpc-commands.md#get_available_thinking_levels",
    covers = "command:cycle_thinking_level command:get_available_thinking_levels"
)]
async fn thinking_cycles_through_the_available_levels() {
    const LEVELS: [&str; 5] = ["off", "minimal", "low", "medium", "high"];
    let pi = start_with_reasoning().await;
    pi.call_command(json!({"type": "set_thinking_level", "level": "high"})).await;

    let available = pi.call_command(build_command("get_available_thinking_levels")).await;
    let (mut returned, mut current) = (Vec::new(), Vec::new());
    for _ in LEVELS {
        returned.push(pi.call_command(build_command("cycle_thinking_level")).await["level"].take());
        current.push(pi.get_state().await["thinkingLevel"].take());
    }

    check_that("the standard levels are available", available.get_path("levels"), eq(LEVELS));
    check_that("each is returned in turn", returned, eq(LEVELS));
    check_that("each becomes the current one", current, eq(LEVELS));
}

/// From a model outside the scope of `--models`, `cycle_model` moves to the first one inside it.
#[contract(source = "CHANGELOG.md#1.5.1", covers = "command:cycle_model")]
async fn cycle_model_enters_the_scope_at_its_start() {
    let pi = Pi::new().with_provider_config(json!({"models": [{"id": "m"}, {"id": "first"}, {"id": "second"}]}));
    let pi = pi
        .with_args(["--models", "first,second"])
        .snapshot_events(["response:cycle_model data.model.id"])
        .start_rpc()
        .await;

    check_that(
        "it is the first",
        pi.call_command(build_command("cycle_model")).await.get_path("model.id"),
        eq("first"),
    );
}
