//! These Pis have dummy keys for real providers, so they only list models and are never prompted.

use std::collections::BTreeSet;

use pi_conformance_harness::prelude::*;

/// The providers that `--list-models` shows when these variables are set.
async fn list_providers(keys: &[&str]) -> BTreeSet<String> {
    let pi = keys.iter().fold(Pi::new(), |pi, key| pi.with_env(key, "dummy")).start_cli(["--list-models"]).await;
    pi.wait_for_exit().await;
    let providers = BTreeSet::from_iter(find_captures(r"\n(\S+)", &pi.stdout()));
    snapshot_value("providers", &providers);
    providers
}

/// DeepSeek, Xiaomi and xAI need no configuration: the key in the environment makes their models available.
#[contract(source = "docs/providers.md#use-an-api-key-from-the-environment", covers = "flag:--list-models")]
async fn deepseek_xiaomi_and_xai() {
    let providers = list_providers(&["DEEPSEEK_API_KEY", "XIAOMI_API_KEY", "XAI_API_KEY"]).await;

    for id in ["deepseek", "xiaomi", "xai"] {
        check_that(&format!("{id} has models"), &providers, includes_item(id));
    }
    check_that("a provider without a key has none", &providers, excludes_item("anthropic"));
}

/// The id of the Azure OpenAI provider is `azure`.
#[contract(source = "docs/providers.md#azure-openai", covers = "flag:--list-models")]
async fn azure_id() {
    check_that(
        "its models are listed under azure",
        list_providers(&["AZURE_OPENAI_API_KEY"]).await,
        includes_item("azure"),
    );
}
