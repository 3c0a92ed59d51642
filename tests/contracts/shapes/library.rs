use pi_conformance_harness::prelude::*;

use crate::sdk::run_sdk_scenario;

/// The package's root has these exports, and the classes of a session have these members.
#[contract(source = "docs/sdk.md CHANGELOG.md#1.7.0 CHANGELOG.md#1.6.1", needs = "package")]
async fn names() {
    let (_, names) = run_sdk_scenario(Pi::new(), "names").await;

    check_that("a session can be created and prompted", &names, includes_item("AgentSession.prompt"));
    names.get_array("").iter().for_each(|name| snapshot_value("name", name));
}
