use pi_conformance_harness::prelude::*;

const NOTICES: [&str; 5] = ["notify", "setStatus", "setWidget", "setTitle", "set_editor_text"];
const DIALOGS: [&str; 4] = ["select", "confirm", "input", "editor"];

/// Each request of the extension UI protocol keeps its fields, and so does the report of an extension's error.
#[contract(
    source = "docs/rpc-extension-ui.md#requests-from-pi docs/json.md#rpc-only-events",
    covers = "ui:notify ui:setStatus ui:setWidget ui:setTitle ui:set_editor_text ui:select ui:confirm ui:input ui:editor
              event:extension_error"
)]
async fn requests() {
    let pi = Pi::new().with_extension("every-ui-request").allow_extension_errors().start_rpc().await;

    pi.send_command(build_prompt("/ui"));

    for method in NOTICES.into_iter().chain(DIALOGS) {
        let request = pi.wait_for_event(&format!("extension_ui_request:{method}")).await;
        snapshot_schema(method, &request);
        if DIALOGS.contains(&method) {
            pi.respond_to_dialog(&request, json!({"cancelled": true}));
        }
    }
    snapshot_schema("extension_error", pi.wait_for_event("extension_error").await);
}
