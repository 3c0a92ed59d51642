use pi_conformance_harness::prelude::*;

use super::{run_print_mode, run_to_exit};

/// `--api-key` is sent in place of the configured key, and is not stored.
#[contract(source = "docs/cli.md#models", covers = "flag:--api-key")]
async fn api_key_overrides_and_is_not_stored() {
    let pi = run_print_mode(Pi::new().with_args(["--api-key", "typed-key"])).await;

    let files = Vec::from_iter(pi.profile().list_files("").iter().map(|file| pi.profile().read_text(file)));
    check_that("it is sent", pi.get_request(0).get_path("headers.authorization"), eq("Bearer typed-key"));
    check_that("it is in no file", files, does_not_contain("typed-key"));
}

/// `--thinking` sets the reasoning effort, over a suffix of `--model`.
#[contract(source = "docs/cli.md#models", covers = "flag:--thinking")]
async fn thinking_overrides_the_models_suffix() {
    let pi = Pi::new().with_model_config(json!({"reasoning": true})).without_flag("--model");

    let pi = run_print_mode(pi.with_args(["--model", "m:low", "--thinking", "high"])).await;

    check_that(
        "the request has it",
        pi.get_request(0).get_path("body"),
        has_fields(json!({"model": "m", "reasoning_effort": "high"})),
    );
}

/// `--models` starts on its first model and cycles through its own alone, also when it ends in a comma.
#[contract(source = "docs/cli.md#models CHANGELOG.md#1.0.1", covers = "flag:--models")]
async fn models_limits_the_cycle() {
    let pi = Pi::new().with_provider_config(json!({"models": [{"id": "zeta"}, {"id": "first"}, {"id": "second"}]}));
    let pi = pi.without_flag("--provider").without_flag("--model").with_args(["--models", "first,second,"]);
    let pi = pi.snapshot_events(["response:cycle_model data.model.id"]).start_rpc().await;

    let cycle = async || pi.call_command(build_command("cycle_model")).await["model"]["id"].take();

    check_that("it starts on the first", pi.initial_state().get_path("model.id"), eq("first"));
    check_that("it goes round the two", [cycle().await, cycle().await], eq(["second", "first"]));
}

/// `--provider` without `--model` is an error, and no model is asked.
#[contract(source = "docs/cli.md#models CHANGELOG.md#1.0.0", covers = "flag:--provider")]
async fn provider_needs_a_model() {
    let (pi, code) =
        run_to_exit(Pi::new().without_flag("--model").with_replies([reply_with_text("ok")]), &["-p", "go"]).await;

    check_that("Pi exits non-zero", code, ne(0));
    check_that("no model is asked", pi.requests(), has_length(0));
}

/// When the model cannot be found because `models.json` is invalid, print mode says what is wrong with it.
#[contract(source = "CHANGELOG.md#1.7.0")]
async fn an_invalid_models_file_is_reported() {
    let (pi, code) = run_to_exit(Pi::new().with_model_config(json!({"contextWindow": "large"})), &["-p", "go"]).await;

    check_that("Pi exits non-zero", code, ne(0));
    check_that("it names the field", pi.stderr(), contains("contextWindow"));
}
