use pi_conformance_harness::prelude::*;

use crate::providers::build_auth_header;

const NAMES: [&str; 2] = ["left", "right"];

/// Two workers that share Pi's directory, a session directory and a provider, each with a key and a model of its own.
///
/// Both are streaming at once, and the one that began last finishes first. Returns when both have exited.
async fn run_overlapping_turns(api: Api, projections: &[&str]) -> [RpcProcess; 2] {
    let (last, first) = (Gate::new(), Gate::new());
    let worker = |name: &str| {
        let pi = Pi::with_name(name).with_api(api).with_model_config(json!({"id": format!("model-of-{name}")}));
        pi.with_args(["--session-dir".into(), get_temp_directory().join("sessions")])
            .snapshot_events(projections.iter().copied())
    };
    let left =
        worker("left").with_provider_config(json!({"models": [{"id": "model-of-left"}, {"id": "model-of-right"}]}));
    let left = left
        .with_replies([
            reply_with_text("reply-of-left").pause_at_gate(&last),
            reply_with_text("reply-of-right").pause_at_gate(&first),
        ])
        .start_rpc()
        .await;
    let right = worker("right").with_env("PI_CODING_AGENT_DIR", left.profile().resolve_path("agent")).start_rpc().await;

    left.prompt_until_streaming("prompt-of-left").await;
    right.prompt_until_streaming("prompt-of-right").await;
    first.open();
    right.wait_until_settled().await;
    last.open();
    left.wait_until_settled().await;
    join!(left.close_and_wait(), right.close_and_wait());
    [left, right]
}

/// Two workers whose turns overlap each finish theirs, in a session with its own id, file and messages.
#[contract(source = "docs/rpc.md#start-rpc-mode docs/cli.md#sessions", covers = "flag:--session-dir", gate = "QG-005")]
async fn overlapping_turns_have_distinct_sessions(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let workers = run_overlapping_turns(api, &TURN_EVENTS).await;

    let [left, right] = workers.each_ref().map(RpcProcess::initial_state);
    check_that("the ids differ", left.get_path("sessionId"), ne(right.get_path("sessionId")));
    check_that("the files differ", left.get_path("sessionFile"), ne(right.get_path("sessionFile")));
    for (pi, name) in workers.iter().zip(NAMES) {
        let session = pi.profile().read_records(pi.initial_state().get_str("sessionFile"));
        let stored =
            session.find_all("message:user|message:assistant").into_iter().map(|it| it.get_text("message.content"));
        let own = [format!("prompt-of-{name}"), format!("reply-of-{name}")];
        check_that(&format!("{name} finishes"), pi.transcript().stop_reason(), eq("stop"));
        check_that(&format!("{name} stores its own turn"), Vec::from_iter(stored), eq(own));
    }
}

/// No event, model or credential of one worker shows in the output or the request of another.
#[contract(source = "docs/rpc.md#start-rpc-mode", gate = "QG-005")]
async fn nothing_crosses_over(#[values(Completions, Responses, Anthropic, Openrouter)] api: Api) {
    let projections =
        ["message_end:assistant message.model", "request body.model headers.authorization headers.x-api-key"];
    let workers = run_overlapping_turns(api, &projections).await;

    for (index, (name, other)) in [("left", "right"), ("right", "left")].into_iter().enumerate() {
        let (pi, request, foreign) = (&workers[index], workers[0].get_request(index), format!("-of-{other}"));
        let key = build_auth_header(api, &format!("key-of-{name}"));
        check_that(&format!("{name} sends its key"), request.get_path("headers"), has_fields(key));
        check_that(&format!("{name} asks its model"), request.get_path("body.model"), eq(format!("model-of-{name}")));
        check_that(&format!("{name} gets its reply"), pi.transcript().reply_text(), eq(format!("reply-of-{name}")));
        check_that(&format!("{name} sends nothing of {other}"), request, does_not_contain(&foreign));
        check_that(
            &format!("{name} prints nothing of {other}"),
            [pi.stdout(), pi.stderr()],
            does_not_contain(&foreign),
        );
    }
}
