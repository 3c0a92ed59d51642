use pi_conformance_harness::prelude::*;

/// Who is told whether a tool failed.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    Event,
    Session,
    Provider,
}

/// One call of the tool that `extension` registers. Of the three protocols only Anthropic's carries the flag.
async fn call_probe(extension: &str) -> RpcProcess {
    let pi = Pi::new()
        .with_api(Anthropic)
        .with_extension(extension)
        .with_replies([reply_with_tool_call("probe", json!({})), reply_with_text("done")]);
    let pi = pi.snapshot_events(["observed", "tool_execution_end", "message_end:toolResult"]).start_rpc().await;
    let turn = pi.run_turn("go").await;
    assert_precondition("the tool ran", turn.find_last("tool_execution_end").get_text("result.content"), eq("probed"));
    pi
}

pub(crate) fn check_is_error(pi: &RpcProcess, reader: Reader) {
    let (events, session) = (pi.transcript(), pi.profile().read_session());
    match reader {
        Reader::Event => check_that(
            "tool_execution_end has isError",
            events.collect_field("tool_execution_end", "isError"),
            eq([true]),
        ),
        Reader::Session => check_that(
            "the stored result has isError",
            session.collect_field("message:toolResult", "message.isError"),
            eq([true]),
        ),
        Reader::Provider => check_that(
            "the request has is_error",
            pi.get_request(1).get_path("body.messages.2.content.0.is_error"),
            eq(true),
        ),
    }
}

/// When a `tool_result` hook returns `isError: true` for a tool that succeeded, the result counts as an error.
#[contract(source = "docs/extensions.md#tool_result", covers = "hook:tool_result event:tool_execution_end")]
async fn a_hook_overrides_is_error(#[values(Reader::Event, Reader::Session, Reader::Provider)] reader: Reader) {
    let pi = call_probe("flag-by-hook").await;

    check_that(
        "the hook is shown a success",
        pi.transcript().find_observations("tool_result"),
        eq([json!({"isError": false})]),
    );
    check_is_error(&pi, reader);
}

/// When a tool returns `isError: true` without throwing, the result counts as an error.
#[contract(source = "CHANGELOG.md#0.99.0", covers = "api:registerTool event:tool_execution_end")]
async fn a_tool_returns_is_error(#[values(Reader::Event, Reader::Session, Reader::Provider)] reader: Reader) {
    check_is_error(&call_probe("flag-by-tool").await, reader);
}
