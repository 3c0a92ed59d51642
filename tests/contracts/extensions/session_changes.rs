use pi_conformance_harness::prelude::*;

use super::support::*;

/// Runs the turn "go", and returns the session's file and the id of that user message.
async fn run_first_turn(pi: Pi) -> (RpcProcess, Value, Value) {
    let pi = pi.with_replies([reply_with_text("ok")]).start_rpc().await;
    pi.run_turn("go").await;
    let file = pi.get_state().await["sessionFile"].take();
    let entry = pi.profile().read_session().find_first("message:user")["id"].clone();
    (pi, file, entry)
}

/// Replacing the session asks its `session_before_…` hook, then fires `session_shutdown`, then `session_start` with the
/// reason and the previous file.
#[contract(
    source = "docs/extensions.md#session_before_switch docs/extensions.md#session_before_fork",
    covers = "hook:session_shutdown hook:session_start"
)]
#[case::new("new_session", "session_before_switch", "new")]
#[case::resume("switch_session", "session_before_switch", "resume")]
#[case::fork("fork", "session_before_fork", "fork")]
async fn a_replacement_is_announced(#[case] name: &str, #[case] asked: &str, #[case] reason: &str) {
    let pi =
        Pi::new().observe_hooks(["session_before_switch", "session_before_fork", "session_shutdown", "session_start"]);
    let (pi, file, entry) = run_first_turn(pi.snapshot_events(["observed:session_shutdown data.reason"])).await;

    pi.call_command(json!({"type": name, "sessionPath": file, "entryId": entry})).await;

    let question = match reason {
        "fork" => json!({"type": asked, "entryId": entry, "position": "before"}),
        "resume" => json!({"type": asked, "reason": reason, "targetSessionFile": file}),
        _ => json!({"type": asked, "reason": reason}),
    };
    let seen = pi.transcript();
    let hooks = seen.collect_field("observed", "data");
    check_that("the extension is asked first", hooks.get(1), has_fields(question));
    check_that(
        "the old session shuts down",
        hooks.get(2),
        has_fields(json!({"type": "session_shutdown", "reason": reason})),
    );
    let start = json!({"type": "session_start", "reason": reason, "previousSessionFile": file});
    check_that("the new one starts", hooks.get(3), has_fields(start));
}

/// `new_session` fires `session_start` once for the new session.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/7831 https://github.com/apmantza/pi-lens/issues/2890 CHANGELOG.md#1.6.0",
    covers = "hook:session_start command:new_session"
)]
async fn a_new_session_starts_once() {
    let pi = Pi::new().observe_hooks(["session_start"]).snapshot_events(["observed data.reason"]).start_rpc().await;

    pi.call_command(build_command("new_session")).await;

    check_that(
        "each session starts once",
        pi.close_and_wait().await.collect_field("observed", "data.reason"),
        eq(["startup", "new"]),
    );
}

/// Each command that goes on in a stored history fires `session_start` and `resources_discover` once for it.
#[contract(source = "CHANGELOG.md#1.6.0", covers = "hook:session_start command:{case}")]
async fn a_stored_history_starts_once(#[values("switch_session", "fork", "clone")] name: &str) {
    let pi = Pi::new().observe_hooks(["session_start", "resources_discover"]).snapshot_events(["observed data.reason"]);
    let (pi, file, entry) = run_first_turn(pi).await;

    pi.call_command(json!({"type": name, "sessionPath": file, "entryId": entry})).await;

    check_that(
        "each session has each once",
        pi.close_and_wait().await.collect_field("observed", "name"),
        eq(["session_start", "resources_discover"].repeat(2)),
    );
}

/// A `session_before_…` handler that returns `cancel` stops the switch, fork or tree navigation, and the conversation
/// stays where it was.
#[contract(
    source = "docs/extensions.md#session-events",
    covers = "hook:session_before_switch hook:session_before_fork hook:session_before_tree"
)]
async fn a_hook_cancels_the_change() {
    let no = json!({"cancel": true});
    let answers = json!({"session_before_switch": no, "session_before_fork": no, "session_before_tree": no});
    let (pi, file, entry) = run_first_turn(
        with_hook_results(configure_caller(), answers)
            .snapshot_events(["request"])
            .with_replies([reply_with_text("ok")]),
    )
    .await;

    let cancelled = || has_fields(json!({"cancelled": true}));
    check_that("the switch is cancelled", pi.call_command(build_command("new_session")).await, cancelled());
    check_that("the fork is cancelled", pi.call_command(json!({"type": "fork", "entryId": entry})).await, cancelled());
    check_that("the navigation is cancelled", call_member(&pi, json!(["ctx.navigateTree", entry])).await, cancelled());

    pi.run_turn("more").await;
    check_that("the session is the same", pi.get_state().await.get_path("sessionFile"), eq(file));
    check_that(
        "the history is whole",
        pi.get_request(1).conversation(),
        eq(["user: go", "assistant: ok", "user: more"]),
    );
}

/// Tree navigation fires `session_before_tree` with its target, then `session_tree` with the old and the new leaf, and
/// does not restart the session.
#[contract(
    source = "docs/extensions.md#session_before_tree--session_tree",
    covers = "hook:session_before_tree hook:session_tree"
)]
async fn tree_navigation_is_announced() {
    let pi = configure_caller()
        .observe_hooks(["session_before_tree", "session_tree", "session_shutdown"])
        .with_replies([reply_with_text("ok")]);
    let pi = pi.snapshot_events([
        "observed:session_before_tree data.preparation.targetId",
        "observed:session_tree data.oldLeafId data.newLeafId",
    ]);
    let (pi, ..) = run_first_turn(pi).await;
    pi.run_turn("more").await;
    let session = pi.profile().read_session();
    let (target, leaf) =
        (&session.find_first("message:assistant")["id"], &session.find_last("message:assistant")["id"]);

    call_member(&pi, json!(["ctx.navigateTree", target])).await;

    let hooks = json!([
        {"type": "session_before_tree", "preparation": {"targetId": target, "oldLeafId": leaf}},
        {"type": "session_tree", "oldLeafId": leaf, "newLeafId": target},
    ]);
    let selector = "observed:session_before_tree|observed:session_tree|observed:session_shutdown";
    check_that(
        "only the two tree hooks fire, with the leaves",
        pi.transcript().collect_field(selector, "data"),
        has_fields(hooks),
    );
}

/// `ctx.reload` shuts the extensions down and starts them again, both with the reason "reload".
#[contract(source = "docs/extensions.md#ctxreload", covers = "hook:session_shutdown hook:session_start")]
async fn a_reload_is_announced() {
    let pi = configure_caller()
        .observe_hooks(["session_shutdown", "session_start"])
        .snapshot_events(["observed data.reason"])
        .start_rpc()
        .await;

    call_member(&pi, json!(["ctx.reload"])).await;

    let names = ["session_start", "session_shutdown", "session_start"];
    check_that("it shuts down, then starts", pi.transcript().collect_field("observed", "name"), eq(names));
    check_that(
        "both say why",
        pi.transcript().collect_field("observed", "data.reason"),
        eq(["startup", "reload", "reload"]),
    );
}

/// A reload while a reply streams is refused, and the extensions stay as they are.
#[contract(source = "CHANGELOG.md#1.5.1", covers = "hook:session_start")]
async fn a_reload_waits_for_the_run() {
    let never = Gate::new();
    let pi = configure_caller()
        .observe_hooks(["session_start"])
        .allow_extension_errors()
        .with_replies([reply_with_text("half").pause_at_gate(&never)]);
    let pi = pi.snapshot_events(["observed data.reason"]).start_rpc().await;
    pi.prompt_until_streaming("go").await;

    call_member(&pi, json!(["ctx.reload"])).await;

    check_that(
        "they are not restarted",
        pi.transcript().collect_field("observed:session_start", "data.reason"),
        eq(["startup"]),
    );
}
