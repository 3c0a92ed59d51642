use pi_conformance_harness::prelude::*;

use super::support::*;

/// Each dialog as the extension opens it, and as the client should see it.
fn list_dialogs() -> [(&'static str, Value, Value); 4] {
    [
        ("select", json!(["ctx.ui.select", "Pick", ["a", "b"]]), json!({"title": "Pick", "options": ["a", "b"]})),
        ("confirm", json!(["ctx.ui.confirm", "Wipe", "Sure?"]), json!({"title": "Wipe", "message": "Sure?"})),
        ("input", json!(["ctx.ui.input", "Name", "hint"]), json!({"title": "Name", "placeholder": "hint"})),
        ("editor", json!(["ctx.ui.editor", "Edit", "draft"]), json!({"title": "Edit", "prefill": "draft"})),
    ]
}

/// Opens a dialog and answers it. Returns the client's request and the extension's result.
async fn answer_dialog(pi: &RpcProcess, dialog: &Value, answer: Value) -> (Value, Value) {
    let sent = pi.send_command(build_call_prompt(dialog));
    let request = pi.wait_for_event("extension_ui_request").await;
    pi.respond_to_dialog(&request, answer);
    (request, wait_for_call_result(pi, &sent).await)
}

/// Over RPC a dialog is an `extension_ui_request`, and the extension gets the client's answer.
#[contract(source = "docs/rpc-extension-ui.md#requests-from-pi", covers = "ui:select ui:confirm ui:input ui:editor")]
async fn a_dialog_returns_the_answer() {
    let pi = configure_caller().snapshot_events(["extension_ui_request title", "observed"]).start_rpc().await;

    for (method, dialog, shown) in list_dialogs() {
        let (field, value) = if method == "confirm" { ("confirmed", json!(true)) } else { ("value", json!("b")) };
        let (request, result) = answer_dialog(&pi, &dialog, json!({field: value})).await;

        check_that(&format!("{method} is named"), &request["method"], eq(method));
        check_that(&format!("{method} reaches the client"), request, has_fields(shown));
        check_that(&format!("{method} returns the answer"), result, eq(value));
    }
}

/// A dialog that the client cancels returns nothing, and `confirm` returns false.
#[contract(
    source = "docs/rpc-extension-ui.md#cancellation-response-any-dialog",
    covers = "ui:select ui:confirm ui:input ui:editor"
)]
async fn a_cancelled_dialog_returns_nothing() {
    let pi = configure_caller().snapshot_events(["extension_ui_request title", "observed"]).start_rpc().await;

    for (method, dialog, _) in list_dialogs() {
        let (_, result) = answer_dialog(&pi, &dialog, json!({"cancelled": true})).await;

        check_that(&format!("{method} is dismissed"), result, eq((method == "confirm").then_some(false)));
    }
}

/// Notifications, statuses, widgets, titles and editor text reach the client as requests that need no answer.
#[contract(
    source = "docs/rpc-extension-ui.md#requests-from-pi",
    covers = "ui:notify ui:setStatus ui:setWidget ui:setTitle ui:set_editor_text"
)]
async fn displays_need_no_answer() {
    let pi = configure_caller().snapshot_events(["extension_ui_request method"]).start_rpc().await;
    let widget = json!({"widgetKey": "k", "widgetLines": ["a", "b"], "widgetPlacement": "belowEditor"});

    for (method, display, shown) in [
        ("notify", json!(["ctx.ui.notify", "Mind", "warning"]), json!({"message": "Mind", "notifyType": "warning"})),
        ("setStatus", json!(["ctx.ui.setStatus", "k", "busy"]), json!({"statusKey": "k", "statusText": "busy"})),
        ("setWidget", json!(["ctx.ui.setWidget", "k", ["a", "b"], {"placement": "belowEditor"}]), widget),
        ("setTitle", json!(["ctx.ui.setTitle", "Tab"]), json!({"title": "Tab"})),
        ("set_editor_text", json!(["ctx.ui.setEditorText", "draft"]), json!({"text": "draft"})),
    ] {
        call_member(&pi, display).await;

        let selector = format!("extension_ui_request:{method}");
        check_that(
            &format!("{method} reaches the client"),
            pi.transcript().find_all(&selector),
            has_fields(json!([shown])),
        );
    }
}

/// `ui_prompt_start` fires while a dialog waits for the user, and `ui_prompt_end` only once it is answered.
#[contract(
    source = "docs/extensions.md#ui_prompt_start--ui_prompt_end",
    covers = "hook:ui_prompt_start hook:ui_prompt_end"
)]
async fn prompt_hooks_span_a_dialog() {
    let pi = configure_caller().observe_hooks(["ui_prompt_start", "ui_prompt_end"]);
    let pi = pi
        .snapshot_events(["observed:ui_prompt_start|observed:ui_prompt_end data.reason data.kind data.title"])
        .start_rpc()
        .await;
    let sent = pi.send_command(build_call_prompt(&json!(["ctx.ui.confirm", "Wipe", "Sure?"])));
    let request = pi.wait_for_event("extension_ui_request:confirm").await;
    // Its response marks a moment at which the dialog is still open.
    pi.call_command(build_command("get_commands")).await;

    pi.respond_to_dialog(&request, json!({"confirmed": true}));
    pi.wait_for_response(&sent).await;

    let transcript = pi.close_and_wait().await;
    require_hook(&transcript, "ui_prompt_start");
    let span = ["observed:ui_prompt_start", "response:get_commands", "observed:ui_prompt_end"];
    check_that("they span the wait", transcript.list_in_order(&span), eq(span));
    check_that(
        "the dialog is named",
        transcript.find_observations("ui_prompt_start"),
        has_fields(json!([{"kind": "confirm", "title": "Wipe"}])),
    );
}
