//! The client of `--mode rpc`.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use serde_json::{Value, json};

use super::commands::{build_command, build_prompt};
use super::error::{SessionError, SessionResult};
use super::process::ProcessSession;
use crate::json::JsonPathExt;

pub struct RpcSession {
    pub(crate) process: Rc<ProcessSession>,
    command_count: Cell<usize>,
}

impl Deref for RpcSession {
    type Target = ProcessSession;

    fn deref(&self) -> &ProcessSession {
        &self.process
    }
}

impl RpcSession {
    pub(super) fn new(process: Rc<ProcessSession>) -> Self {
        Self { process, command_count: Cell::new(0) }
    }

    pub async fn wait_until_ready(&self) -> SessionResult<()> {
        match self.try_call_command(build_command("get_state")).await {
            Err(SessionError::MissingEvent { failure, .. }) => Err(SessionError::NotReady(failure)),
            result => result.map(drop),
        }
    }

    /// The data of the first response to `get_state`.
    pub fn initial_state(&self) -> Value {
        let entries = self.entries.borrow();
        let response = entries.iter().find(|entry| entry["type"] == "response" && entry["command"] == "get_state");
        response.map_or(Value::Null, |response| response["data"].clone())
    }

    /// Writes a command, with an id unless it has one. Pass the result to [`RpcSession::wait_for_response`].
    pub fn send_command(&self, mut command: Value) -> Value {
        self.command_count.update(|count| count + 1);
        if command["id"].is_null() {
            command["id"] = format!("c{}", self.command_count.get()).into();
        }
        self.push_entry(json!({"type": "sent", "command": command}));
        self.write_stdin(format!("{command}\n"));
        command
    }

    /// The whole response, successful or not.
    pub async fn wait_for_response(&self, sent_command: &Value) -> SessionResult<Value> {
        let label = format!("the response to {}", sent_command.read_str("type"));
        self.wait_for_response_id(&label, &sent_command["id"]).await
    }

    /// The whole response, successful or not.
    pub async fn try_call_command(&self, command: Value) -> SessionResult<Value> {
        self.wait_for_response(&self.send_command(command)).await
    }

    /// The `data` of a command that must succeed.
    pub async fn call_command(&self, command: Value) -> SessionResult<Value> {
        let name = command.read_str("type").to_owned();
        let mut response = self.try_call_command(command).await?;
        if response["success"] != true {
            return Err(SessionError::CommandFailed { name, response: response.into() });
        }
        Ok(response["data"].take())
    }

    /// Sends a prompt, and returns the entries of its run.
    pub async fn run_turn(&self, message: &str) -> SessionResult<Vec<Value>> {
        self.call_command(build_prompt(message)).await?;
        self.wait_until_settled().await
    }

    /// Answers an `extension_ui_request` with `fields`, such as `{"confirmed": true}`.
    pub fn respond_to_dialog(&self, request: &Value, mut fields: Value) {
        fields["type"] = "extension_ui_response".into();
        fields["id"] = request["id"].clone();
        self.write_stdin(format!("{fields}\n"));
    }
}
