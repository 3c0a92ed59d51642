//! RPC mode, as a contract uses it.

use std::ops::Deref;

use serde_json::Value;

use super::context::{get_context, stop_with_failure, unwrap_or_stop};
use super::events::Events;
use super::failure::Failure;
use super::process::PiProcess;
use crate::json::JsonPathExt;
use crate::session::commands::{build_command, build_prompt};
use crate::session::error::SessionError;
use crate::session::rpc::RpcSession;

pub struct RpcProcess {
    session: RpcSession,
    process: PiProcess,
}

impl Deref for RpcProcess {
    type Target = PiProcess;

    fn deref(&self) -> &PiProcess {
        &self.process
    }
}

impl RpcProcess {
    pub(super) fn new(session: RpcSession) -> Self {
        Self { process: PiProcess::new(session.process.clone()), session }
    }

    /// The data of the `get_state` that showed Pi to be ready.
    pub fn initial_state(&self) -> Value {
        self.session.initial_state()
    }

    /// Writes a command, with an id unless it has one. Pass the result to [`RpcProcess::wait_for_response`].
    pub fn send_command(&self, command: Value) -> Value {
        self.session.send_command(command)
    }

    /// The whole response, successful or not.
    pub async fn wait_for_response(&self, sent_command: &Value) -> Value {
        let response = unwrap_or_stop(self.session.wait_for_response(sent_command).await);
        stop_if_covered_command_is_unknown(sent_command.read_str("type"), &response);
        response
    }

    /// The whole response, successful or not.
    pub async fn try_call_command(&self, command: Value) -> Value {
        self.wait_for_response(&self.send_command(command)).await
    }

    /// The `data` of a command that must succeed.
    pub async fn call_command(&self, command: Value) -> Value {
        let result = self.session.call_command(command).await;
        if let Err(SessionError::CommandFailed { name, response }) = &result {
            stop_if_covered_command_is_unknown(name, response);
        }
        unwrap_or_stop(result)
    }

    pub async fn get_state(&self) -> Value {
        self.call_command(build_command("get_state")).await
    }

    /// Sends a prompt, and returns the entries of its run.
    pub async fn run_turn(&self, message: &str) -> Events {
        Events(unwrap_or_stop(self.session.run_turn(message).await))
    }

    /// Returns when the reply has begun to arrive, which is the first moment at which an abort does not race.
    pub async fn prompt_until_streaming(&self, message: &str) {
        self.call_command(build_prompt(message)).await;
        self.wait_for_event("message_update:text_delta").await;
    }

    /// Answers an `extension_ui_request` with `fields`, such as `{"confirmed": true}`.
    pub fn respond_to_dialog(&self, request: &Value, fields: Value) {
        self.session.respond_to_dialog(request, fields);
    }
}

fn stop_if_covered_command_is_unknown(name: &str, response: &Value) {
    let feature = format!("command:{name}");
    if response.read_str("error").starts_with("Unknown command") && get_context().covers.contains(&feature) {
        stop_with_failure(Failure::MissingFeature(feature));
    }
}
