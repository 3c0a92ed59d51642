//! RPC commands. Build any other with `build_command`, or with `json!` if it has fields.

use serde_json::{Value, json};

pub fn build_command(name: &str) -> Value {
    json!({"type": name})
}

pub fn build_prompt(message: &str) -> Value {
    json!({"type": "prompt", "message": message})
}

pub fn build_abort() -> Value {
    build_command("abort")
}

pub fn build_bash(command: &str) -> Value {
    json!({"type": "bash", "command": command})
}

pub fn build_set_model(provider: &str, id: &str) -> Value {
    json!({"type": "set_model", "provider": provider, "modelId": id})
}
