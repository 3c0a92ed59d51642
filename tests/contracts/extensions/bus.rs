//! `pi.events`, which extensions talk to each other through.

use pi_conformance_harness::prelude::*;

use super::support::*;

/// What one extension emits reaches the listener of another once, also after a reload.
#[contract(source = "docs/extensions.md#pievents CHANGELOG.md#0.84.0", covers = "api:events")]
async fn reaches_another_extension_once() {
    let pi = configure_caller().with_extension("bus").snapshot_events(["observed"]).start_rpc().await;

    call_member(&pi, json!(["pi.events.emit", "news", "before"])).await;
    call_member(&pi, json!(["ctx.reload"])).await;
    call_member(&pi, json!(["pi.events.emit", "news", "after"])).await;

    check_that(
        "each is heard once",
        pi.close_and_wait().await.collect_field("observed:heard", "data.news"),
        eq(["before", "after"]),
    );
}

/// A listener that throws is reported as an `extension_error`.
#[contract(source = "CHANGELOG.md#1.6.0", covers = "api:events event:extension_error")]
async fn a_throwing_listener_is_reported() {
    let pi = configure_caller().with_extension("bus").allow_extension_errors().start_rpc().await;

    call_member(&pi, json!(["pi.events.emit", "news", "trouble"])).await;

    check_that(
        "the client is told",
        pi.close_and_wait().await.collect_field("extension_error", "error"),
        contains("the listener failed"),
    );
}
