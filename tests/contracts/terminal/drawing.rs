//! What extensions put on the screen.

use pi_conformance_harness::prelude::*;

use crate::extensions::support::*;

const DRAWN: &str = "drawn by the extension";

/// Runs a turn with an extension that uses `member`, and checks that what it draws is shown and never sent.
async fn check_drawn(pi: Pi, member: &str) {
    let pi = pi
        .with_env("CONFORMANCE_DRAWING", member)
        .with_extension("drawing")
        .with_replies([reply_with_text("the reply"), reply_with_text("the end")]);
    let pi = pi.start_terminal().await;

    for (earlier, prompt) in ["first question", "second question"].into_iter().enumerate() {
        pi.submit_input(prompt).await;
        pi.wait_for_settled_runs(earlier + 1).await;
    }

    pi.wait_for_text(DRAWN).await;
    check_that("the model does not get it", pi.requests(), does_not_contain(DRAWN));
}

/// A renderer for a type of custom message draws such messages.
#[contract(
    source = "docs/extensions.md#piregistermessagerenderercustomtype-renderer",
    covers = "api:registerMessageRenderer",
    needs = "unix"
)]
async fn a_custom_message() {
    check_drawn(
        configure_call_at_hook("agent_settled", json!(["pi.sendMessage", build_ping_message()])),
        "registerMessageRenderer",
    )
    .await;
}

/// A renderer for a type of custom entry draws such entries.
#[contract(
    source = "docs/extensions.md#piregisterentryrenderercustomtype-renderer",
    covers = "api:registerEntryRenderer",
    needs = "unix"
)]
async fn a_custom_entry() {
    check_drawn(configure_call_at_hook("agent_settled", json!(["pi.appendEntry", "probe"])), "registerEntryRenderer")
        .await;
}

/// The renderers that a resolver returns draw the calls of a built-in tool.
#[contract(
    source = "docs/extensions.md#piregistertoolrendererresolver",
    covers = "api:registerToolRenderer",
    needs = "unix"
)]
async fn a_tool_call() {
    check_drawn(
        Pi::new().with_replies([reply_with_tool_call("bash", json!({"command": "true"}))]),
        "registerToolRenderer",
    )
    .await;
}

/// A Markdown transformer changes how a reply is shown, and not the reply.
#[contract(
    source = "docs/extensions.md#piregistermarkdowntransformertransformer-options",
    covers = "api:registerMarkdownTransformer",
    needs = "unix"
)]
async fn a_transformed_reply() {
    check_drawn(Pi::new(), "registerMarkdownTransformer").await;
}

/// The handler of a registered shortcut runs when its key is pressed.
#[contract(
    source = "docs/extensions.md#piregistershortcutshortcut-options",
    covers = "api:registerShortcut",
    needs = "unix"
)]
async fn a_shortcut() {
    const CTRL_Q: &str = "\x11";
    let pi =
        Pi::new().with_env("CONFORMANCE_DRAWING", "registerShortcut").with_extension("drawing").start_terminal().await;
    check_that("nothing is drawn before", pi.screen(), does_not_contain(DRAWN));

    pi.write_stdin(CTRL_Q);

    pi.wait_for_text(DRAWN).await;
}
