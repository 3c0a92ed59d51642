//! The Rust side of the fixtures `call` and `answer`.

use pi_conformance_harness::prelude::*;

/// A Pi with an extension that [`invoke`] can drive.
pub fn configure_caller() -> Pi {
    Pi::new().with_extension("call")
}

/// A Pi whose extension makes `call` the first time that `hook` fires.
pub fn configure_call_at_hook(hook: &str, call: Value) -> Pi {
    with_call_at_hook(Pi::new(), hook, call)
}

pub fn with_call_at_hook(pi: Pi, hook: &str, call: Value) -> Pi {
    pi.with_extension("call").with_env("CONFORMANCE_CALLS", json!({hook: call}).to_string())
}

/// Adds an extension that answers each of these hooks once. A string is thrown as an error.
pub fn with_hook_results(pi: Pi, answers: Value) -> Pi {
    pi.with_env("CONFORMANCE_ANSWERS", answers.to_string()).with_extension("answer")
}

/// A Pi with the tool `echo`, which takes these parameters and returns its arguments.
pub fn configure_echo_tool(schema: Value) -> Pi {
    Pi::new().with_env("CONFORMANCE_SCHEMA", schema.to_string()).with_extension("echo-tool")
}

/// The prompt that makes a call, such as `["ctx.ui.confirm", "Title", "Sure?"]`.
pub fn build_call_prompt(call: &Value) -> Value {
    build_prompt(&format!("/call {call}"))
}

/// Makes a call from a command handler, and returns its result; null for `undefined`.
pub async fn call_member(pi: &RpcProcess, call: Value) -> Value {
    wait_for_call_result(pi, &pi.send_command(build_call_prompt(&call))).await
}

/// The result of an [`invocation`] that was sent.
pub async fn wait_for_call_result(pi: &RpcProcess, sent: &Value) -> Value {
    let before = pi.transcript().0.len();
    pi.wait_for_response(sent).await;
    Events(pi.transcript().0.split_off(before)).find_first("observed:returned").get_path("data.value").clone()
}

/// Pi accepts a handler for any name, so only silence shows that a release lacks an observed hook.
pub fn require_hook(events: &Events, hook: &str) {
    require_feature(&format!("hook:{hook}"), events.find_observations(hook).first(), is_present());
}

/// The argument of `pi.sendMessage`.
pub fn build_ping_message() -> Value {
    json!({"customType": "probe", "content": "ping", "display": true})
}
