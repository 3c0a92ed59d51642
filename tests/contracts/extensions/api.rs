use pi_conformance_harness::prelude::*;

use super::support::*;

/// `setSessionName` names the session for the extension, the client and the file, and fires `session_info_changed`.
#[contract(
    source = "docs/extensions.md#pisetsessionnamename",
    covers = "api:setSessionName api:getSessionName hook:session_info_changed entry:session_info"
)]
async fn names_the_session() {
    let pi = configure_caller()
        .observe_hooks(["session_info_changed"])
        .with_replies([reply_with_text("ok")])
        .start_rpc()
        .await;

    call_member(&pi, json!(["pi.setSessionName", "Voyage"])).await;
    let run = pi.run_turn("go").await;

    check_that("the hook is told", run.collect_field("observed:session_info_changed", "data.name"), eq(["Voyage"]));
    check_that("the extension reads it", call_member(&pi, json!(["pi.getSessionName"])).await, eq("Voyage"));
    check_that("the client reads it", pi.get_state().await.get_path("sessionName"), eq("Voyage"));
    check_that("it is stored", pi.profile().read_session().collect_field("session_info", "name"), eq(["Voyage"]));
}

/// What `appendEntry` and `setLabel` write is stored in the session, and never sent to the model.
#[contract(
    source = "docs/extensions.md#piappendentrycustomtype-data docs/extensions.md#pisetlabelentryid-label",
    covers = "api:appendEntry api:setLabel entry:custom entry:label"
)]
async fn annotations_are_stored_and_not_sent() {
    let pi = configure_caller().with_replies([reply_with_text("ok")]).snapshot_events(["request"]).start_rpc().await;

    call_member(&pi, json!(["pi.appendEntry", "probe", {"count": 42}])).await;
    let entry = call_member(&pi, json!(["ctx.sessionManager.getLeafId"])).await;
    call_member(&pi, json!(["pi.setLabel", entry, "bookmark"])).await;
    pi.run_turn("go").await;

    let (session, custom) =
        (pi.profile().read_session(), json!({"id": entry, "customType": "probe", "data": {"count": 42}}));
    check_that("the entry is stored", session.find_all("custom"), has_fields(json!([custom])));
    check_that(
        "the label is stored",
        session.find_all("label"),
        has_fields(json!([{"targetId": entry, "label": "bookmark"}])),
    );
    check_that("the model gets neither", pi.get_request(0).conversation(), eq(["user: go"]));
}

/// `setModel` sends later requests to that model, and fires `model_select` with the old and the new one.
#[contract(source = "docs/extensions.md#pisetmodelmodel", covers = "api:setModel hook:model_select")]
async fn sets_the_model() {
    let pi = configure_caller()
        .observe_hooks(["model_select"])
        .with_provider_config(json!({"models": [{"id": "m"}, {"id": "other"}]}));
    let pi = pi
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["observed:model_select data.previousModel.id data.model.id data.source"])
        .start_rpc()
        .await;
    let other = call_member(&pi, json!(["ctx.modelRegistry.find", "lab", "other"])).await;

    check_that("it succeeds", call_member(&pi, json!(["pi.setModel", other])).await, eq(true));
    let run = pi.run_turn("go").await;

    let change = json!([{"previousModel": {"id": "m"}, "model": {"id": "other"}, "source": "set"}]);
    check_that("the hook is told", run.find_observations("model_select"), has_fields(change));
    check_that("the request names it", pi.get_request(0).get_path("body.model"), eq("other"));
}

/// `setThinkingLevel` sets the effort of later requests, and fires `thinking_level_select` with the old and the new
/// level.
#[contract(
    source = "docs/extensions.md#pigetthinkinglevel--pisetthinkinglevellevel",
    covers = "api:setThinkingLevel api:getThinkingLevel hook:thinking_level_select"
)]
async fn sets_the_thinking_level() {
    let pi = configure_caller()
        .observe_hooks(["thinking_level_select"])
        .with_model_config(json!({"reasoning": true}))
        .with_args(["--thinking", "low"]);
    let pi =
        pi.with_replies([reply_with_text("ok")]).snapshot_events(["request body.reasoning_effort"]).start_rpc().await;

    call_member(&pi, json!(["pi.setThinkingLevel", "high"])).await;
    let run = pi.run_turn("go").await;

    let change = json!({"previousLevel": "low", "level": "high"});
    check_that("the hook is told", run.find_observations("thinking_level_select"), has_fields(json!([change])));
    check_that("the extension reads it", call_member(&pi, json!(["pi.getThinkingLevel"])).await, eq("high"));
    check_that("the request has it", pi.get_request(0).get_path("body.reasoning_effort"), eq("high"));
}

/// A provider's models can be prompted from `registerProvider` on, and are gone after `unregisterProvider`.
#[contract(
    source = "docs/extensions.md#piregisterprovidername-config docs/extensions.md#piunregisterprovidername",
    covers = "api:registerProvider api:unregisterProvider"
)]
async fn registers_a_provider() {
    let pi = configure_caller()
        .with_replies([reply_with_text("ok")])
        .snapshot_events(["request body.model headers.authorization"])
        .start_rpc()
        .await;
    let mut model = pi.initial_state()["model"].take();
    model["id"] = "added".into();
    let provider = json!({"baseUrl": model["baseUrl"], "api": model["api"], "apiKey": "own-key", "models": [model]});
    let find = || call_member(&pi, json!(["ctx.modelRegistry.find", "extra", "added"]));

    call_member(&pi, json!(["pi.registerProvider", "extra", provider])).await;
    call_member(&pi, json!(["pi.setModel", find().await])).await;
    pi.run_turn("go").await;
    call_member(&pi, json!(["pi.unregisterProvider", "extra"])).await;

    let request = json!({"body": {"model": "added"}, "headers": {"authorization": "Bearer own-key"}});
    check_that("the request has its model and key", pi.get_request(0), has_fields(request));
    check_that("the model is gone afterwards", find().await, is_missing());
}

/// `exec` runs a program in the project without a shell, and returns its two streams and its exit code.
#[contract(source = "docs/extensions.md#piexeccommand-args-options", covers = "api:exec", needs = "unix")]
async fn runs_a_program() {
    let pi = configure_caller().with_file("project/script.sh", r#"printf %s "$1"; printf oops >&2; exit 3"#);
    let pi = pi
        .snapshot_events(["observed data.value.stdout data.value.stderr data.value.code data.value.killed"])
        .start_rpc()
        .await;

    let result = call_member(&pi, json!(["pi.exec", "sh", ["script.sh", "$HOME *"]])).await;

    check_that(
        "the result is whole",
        result,
        has_fields(json!({"stdout": "$HOME *", "stderr": "oops", "code": 3, "killed": false})),
    );
}

/// A flag that an extension registers is accepted on the command line, and `getFlag` gives its value or its default.
#[contract(source = "docs/extensions.md#piregisterflagname-options", covers = "api:registerFlag api:getFlag")]
async fn reads_its_own_flags() {
    let pi = Pi::new()
        .with_extension("flags")
        .with_args(["--given", "typed"])
        .snapshot_events(["observed"])
        .start_rpc()
        .await;

    let flags = json!({"given": "typed", "omitted": "default"});
    check_that("each has its value", pi.transcript().find_observations("flags"), eq([flags]));
}

/// `getMcpServers` lists a server from `registerMcpServer` until `unregisterMcpServer`, and `mcp_servers_change` fires
/// for each change.
#[contract(
    source = "docs/extensions.md#mcp-servers",
    covers = "api:registerMcpServer api:getMcpServers api:unregisterMcpServer hook:mcp_servers_change"
)]
async fn registers_an_mcp_server() {
    let pi = configure_caller().observe_hooks(["mcp_servers_change"]).start_rpc().await;
    let server = json!({"name": "probe", "config": {"command": "never-started", "enabled": false}});

    call_member(&pi, json!(["pi.registerMcpServer", server["name"], server["config"]])).await;
    check_that("it is listed", call_member(&pi, json!(["pi.getMcpServers"])).await, has_fields(json!([server])));
    call_member(&pi, json!(["pi.unregisterMcpServer", "probe"])).await;
    check_that("it is gone", call_member(&pi, json!(["pi.getMcpServers"])).await, has_length(0));

    let changes = pi.close_and_wait().await;
    check_that(
        "the hook is told",
        changes.collect_field("observed:mcp_servers_change", "data.servers"),
        has_fields(json!([[server], []])),
    );
}

/// The usage that `appendUsage` records counts in the session's statistics, beside that of its own replies.
#[contract(source = "docs/extensions.md#piappendusagerecord", covers = "api:appendUsage entry:usage")]
async fn adds_usage() {
    let pi = configure_caller().with_replies([reply_with_text("ok").with_usage(10, 5)]).start_rpc().await;
    let run = pi.run_turn("go").await;
    let usage = run.find_last("message_end:assistant").get_path("message.usage");

    call_member(&pi, json!(["pi.appendUsage", {"kind": "child", "provider": "lab", "model": "m", "usage": usage}]))
        .await;

    let stats = pi.call_command(build_command("get_session_stats")).await;
    check_that("both are counted", stats.get_path("tokens"), has_fields(json!({"input": 20, "output": 10})));
    check_that("it is stored", pi.profile().read_session().collect_field("usage", "kind"), eq(["child"]));
}

/// A program that `exec` runs and a signal ends has the code 128 and the signal's number.
#[contract(source = "CHANGELOG.md#1.6.0", covers = "api:exec", needs = "unix")]
async fn a_killed_program_has_a_failing_code() {
    let pi = configure_caller().snapshot_events(["observed data.value.code"]).start_rpc().await;

    check_that(
        "it is 137",
        call_member(&pi, json!(["pi.exec", "sh", ["-c", "kill -KILL $$"]])).await.get_path("code"),
        eq(137),
    );
}

/// When `exec` cannot start a program, the result fails and says why.
#[contract(source = "CHANGELOG.md#1.5.0", covers = "api:exec")]
async fn a_missing_program_is_explained() {
    let result = call_member(&configure_caller().start_rpc().await, json!(["pi.exec", "no-such-program", []])).await;

    check_that("the code is not 0", result.get_path("code"), ne(0));
    check_that("stderr names the program", result.get_path("stderr"), contains("no-such-program"));
}

/// `exec` returns characters whole, wherever the reads of a program's output end.
#[contract(source = "CHANGELOG.md#1.5.0", covers = "api:exec", needs = "unix")]
async fn a_programs_characters_stay_whole() {
    // Reads end at multiples of a power of two, and so inside many of these characters of three bytes.
    let output = "茶".repeat(400_000);
    let pi = configure_caller().with_file("project/output", output.clone()).start_rpc().await;

    check_that(
        "none is replaced",
        call_member(&pi, json!(["pi.exec", "cat", ["output"]])).await.get_str("stdout") == output,
        eq(true),
    );
}

/// `getSettings` returns the user's settings under a trusted project's, with old names migrated.
#[contract(source = "docs/extensions.md#pigetsettings CHANGELOG.md#1.6.1", covers = "api:getSettings")]
async fn reads_the_merged_settings() {
    let project = json!({"retry": {"maxRetries": 9}}).to_string();
    let pi = configure_caller().with_settings(json!({"retry": {"maxRetries": 1}, "showCacheMissNotices": true}));
    let pi = pi
        .without_flag("--no-approve")
        .with_args(["--approve"])
        .with_file("project/.pi/settings.json", project)
        .start_rpc()
        .await;

    let settings = call_member(&pi, json!(["pi.getSettings"])).await;

    check_that("nested values are merged", settings.get_path("retry"), eq(json!({"enabled": false, "maxRetries": 9})));
    snapshot_value("settings", settings);
}

/// A namespace is pending from `registerPendingNamespace` until its promise settles.
#[contract(
    source = "docs/extensions.md#piregisterpendingnamespacenamespace-ready--pigetpendingnamespaces",
    covers = "api:registerPendingNamespace api:getPendingNamespaces"
)]
async fn a_namespace_is_pending_until_it_is_ready() {
    let pi = Pi::new().with_extension("pending-namespace").start_rpc().await;

    pi.call_command(build_prompt("/arrive")).await;

    check_that(
        "it is listed, then gone",
        pi.transcript().find_observations("pending"),
        eq([json!({"before": ["lab"], "after": []})]),
    );
}

/// A virtual model sends its requests to the model that it routes to, and is gone after `unregisterVirtualModel`.
#[contract(
    source = "docs/virtual-models.md#register-a-virtual-model",
    covers = "api:registerVirtualModel api:unregisterVirtualModel"
)]
async fn routes_a_virtual_model() {
    let pi = configure_caller()
        .with_extension("router")
        .with_provider_config(json!({"models": [{"id": "m"}, {"id": "other"}]}));
    let pi = pi.with_replies([reply_with_text("ok")]).snapshot_events(["request body.model"]).start_rpc().await;

    pi.call_command(build_set_model("router", "auto")).await;
    pi.run_turn("go").await;

    check_that("the selection stays virtual", pi.get_state().await.get_path("model.id"), eq("auto"));
    check_that("the request names the routed model", pi.get_request(0).get_path("body.model"), eq("other"));
    call_member(&pi, json!(["pi.unregisterVirtualModel", "router", "auto"])).await;
    check_that(
        "it is gone afterwards",
        call_member(&pi, json!(["ctx.modelRegistry.find", "router", "auto"])).await,
        is_missing(),
    );
}

/// A provider's own `streamSimple` answers the turn, and finds the system prompt among the messages.
#[contract(
    source = "docs/custom-provider.md#implement-custom-streaming CHANGELOG.md#0.86.0",
    covers = "api:registerProvider"
)]
async fn streams_through_its_own_function() {
    let pi = Pi::new().with_extension("own-stream").snapshot_events(TURN_EVENTS).start_rpc().await;

    pi.call_command(build_set_model("own", "parrot")).await;

    check_that("it is given both messages", pi.run_turn("go").await.reply_text(), eq("system user"));
}

/// A registration that lacks a part or has one of the wrong type is refused at once.
#[contract(source = "CHANGELOG.md#0.84.3 CHANGELOG.md#0.86.0 CHANGELOG.md#0.99.2", covers = "event:extension_error")]
async fn a_malformed_registration_is_refused() {
    let pi = configure_caller().allow_extension_errors().start_rpc().await;
    let registrations = [
        (
            "a flag with a default of another type",
            json!(["pi.registerFlag", "x", {"type": "boolean", "default": "no"}]),
        ),
        ("a tool without parameters", json!(["pi.registerTool", {"name": "x", "label": "X", "description": "X"}])),
        ("a command without a handler", json!(["pi.registerCommand", "x", {}])),
    ];

    for (what, registration) in registrations {
        let errors = pi.transcript().find_all("extension_error").len();
        call_member(&pi, registration).await;

        check_that(&format!("{what} is refused"), pi.transcript().find_all("extension_error"), has_length(errors + 1));
    }
}
