//! A request that Pi sent to the provider, with accessors that work across protocols.

use serde::Serialize;
use serde_json::Value;

use crate::json::JsonPathExt;

/// `{type: "request", method, path, headers, body}`, with header names in lower case.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Request(pub Value);

impl JsonPathExt for Request {
    fn read_value(&self, path: &str) -> Option<&Value> {
        self.0.read_value(path)
    }
}

impl Request {
    /// The system prompt, wherever the protocol puts it.
    pub fn system_prompt(&self) -> String {
        let inline =
            self.messages().filter(|message| is_system(message)).map(|message| message.read_content("content"));
        [self.read_content("body.system"), self.read_content("body.instructions")].into_iter().chain(inline).collect()
    }

    /// The names of the tools that the request declares.
    pub fn tool_names(&self) -> Vec<&str> {
        self.read_array("body.tools")
            .iter()
            .map(|tool| tool.read_value("function").unwrap_or(tool).read_str("name"))
            .collect()
    }

    /// The history without the system prompt: `user: …`, `assistant: …`, `call: <tool>`, `result: …` and `image`.
    pub fn conversation(&self) -> Vec<String> {
        self.messages()
            .filter(|message| !is_system(message))
            .flat_map(|message| describe_part(message, message))
            .collect()
    }

    fn messages(&self) -> impl Iterator<Item = &Value> {
        self.read_array("body.messages").iter().chain(self.read_array("body.input"))
    }
}

fn is_system(message: &Value) -> bool {
    matches!(message.read_str("role"), "system" | "developer")
}

fn describe_part(message: &Value, part: &Value) -> Vec<String> {
    let describe_text = |text: &str| (!text.is_empty()).then(|| format!("{}: {text}", message.read_str("role")));
    match (part.read_str("role"), part.read_str("type")) {
        ("tool", _) | (_, "tool_result") => vec![format!("result: {}", part.read_content("content"))],
        (_, "function_call_output") => vec![format!("result: {}", part.read_content("output"))],
        (_, "function_call" | "tool_use") => vec![format!("call: {}", part.read_str("name"))],
        (_, "function") => vec![format!("call: {}", part.read_str("function.name"))],
        (_, "image" | "image_url" | "input_image") => vec!["image".into()],
        ("", _) => describe_text(part.read_str("text")).into_iter().collect(),
        _ => {
            let parts = part.read_array("content").iter().chain(part.read_array("tool_calls"));
            describe_text(part.read_str("content"))
                .into_iter()
                .chain(parts.flat_map(|part| describe_part(message, part)))
                .collect()
        }
    }
}
