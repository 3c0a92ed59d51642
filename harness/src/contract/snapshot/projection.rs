//! The lines for the transcript entries that a contract selected with `snapshot_events`.

use pi_conformance_selector::Projection;
use serde_json::Value;

use super::normalize::Normalizer;
use crate::json::JsonPathExt;
use crate::provider::request::Request;
use crate::session::process::ProcessSession;
use crate::session::transcript::{get_entry_name, matches_entry};
use crate::text::truncate_text;

const MAX_VALUE_BYTES: usize = 200;

/// The conversation, and where each run starts and settles.
pub const TURN_EVENTS: [&str; 6] = [
    "agent_start",
    "message_end:user",
    "message_end:custom",
    "message_end:assistant",
    "message_end:toolResult",
    "agent_settled",
];

pub(super) fn format_events(
    process: &ProcessSession,
    projections: &[Projection],
    normalizer: &mut Normalizer,
) -> Vec<String> {
    let (entries, requests) = (process.entries.borrow(), process.info.provider.requests.borrow());
    // Requests are not ordered with stdout, so they follow it.
    let entries = entries[..process.cursor.visible_count.get()].iter().chain(requests.iter().map(|request| &request.0));
    entries.filter_map(|entry| format_entry(entry, projections, normalizer)).collect()
}

/// The last matching projection applies. Without paths, the entry is summarised.
fn format_entry(entry: &Value, projections: &[Projection], normalizer: &mut Normalizer) -> Option<String> {
    let projection = projections.iter().rfind(|projection| matches_entry(&projection.selector, entry))?;
    let mut format_value =
        |key: &str, value: &Value| truncate_text(&normalizer.format_value(key, value), MAX_VALUE_BYTES);
    let entry_type = entry.read_str("type");
    let mut words = vec![entry_type.to_owned(), get_entry_name(entry).to_owned()];
    let mut paths = projection.paths.clone();
    if paths.is_empty() {
        words.extend(summarize_entry(entry, &mut |value| format_value("", &value)));
        paths = list_default_paths(entry);
    }
    for path in &paths {
        let key = path.rsplit('.').next().unwrap_or(path);
        // Every field of a fixture's report is below `data`, so the line omits that prefix.
        let label = path.strip_prefix("data.").filter(|_| entry_type == "observed").unwrap_or(path);
        words.push(format!("{label}={}", entry.read_value(path).map_or("missing".into(), |it| format_value(key, it))));
    }
    words.retain(|word| !word.is_empty());
    Some(words.join(" "))
}

fn list_default_paths(entry: &Value) -> Vec<String> {
    match entry.read_str("type") {
        "observed" => entry["data"].as_object().into_iter().flatten().map(|(key, _)| format!("data.{key}")).collect(),
        "response" => vec!["success".into()],
        "tool_execution_end" => vec!["isError".into()],
        "exit" if entry["signal"].is_null() => vec!["code".into()],
        "exit" => vec!["signal".into()],
        _ => Vec::new(),
    }
}

fn summarize_entry(entry: &Value, format_value: &mut dyn FnMut(Value) -> String) -> Vec<String> {
    match entry.read_str("type") {
        "request" => Request(entry.clone()).conversation().into_iter().map(|line| format_value(line.into())).collect(),
        "message_update" => {
            entry.read_value("assistantMessageEvent.delta").cloned().map(format_value).into_iter().collect()
        }
        "not_json" => vec![format_value(entry["text"].clone())],
        "message_end" => {
            let (message, text) = (&entry["message"], entry.read_content("message.content"));
            let calls = message.read_array("content").iter().filter(|block| block["type"] == "toolCall");
            let mut words = vec![message.read_str("stopReason").to_owned()];
            words.extend((message["isError"] == true).then(|| "error".into()));
            words.extend((!text.is_empty()).then(|| format_value(text.into())));
            words.extend(calls.map(|call| format!("{}()", call.read_str("name").escape_debug())));
            words
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn apply_projections(entry: &Value, projections: &[&str]) -> Option<String> {
        let projections: Vec<Projection> = projections.iter().map(|text| text.parse().unwrap()).collect();
        format_entry(entry, &projections, &mut Normalizer::default())
    }

    #[test]
    fn last_matching_projection_decides_the_line() {
        let content = json!([{"type": "text", "text": "a\u{2028}b"}, {"type": "toolCall", "name": "bash"}]);
        let message = json!({"role": "assistant", "stopReason": "toolUse", "timestamp": 1, "content": content});
        let entry = json!({"type": "message_end", "message": message});
        assert_eq!(
            apply_projections(&entry, &["message_end"]).unwrap(),
            r#"message_end assistant toolUse "a\u2028b" bash()"#
        );
        assert_eq!(apply_projections(&entry, &["message_end:user"]), None);
        assert_eq!(
            apply_projections(&entry, &["message_end", "message_end message.timestamp data"]).unwrap(),
            r#"message_end assistant message.timestamp="<timestamp>" data=missing"#
        );
    }

    #[test]
    fn path_in_a_report_starts_at_the_entry() {
        let entry = json!({"type": "observed", "name": "session_shutdown", "data": {"reason": "quit"}});
        assert_eq!(
            apply_projections(&entry, &["observed data.reason"]).unwrap(),
            r#"observed session_shutdown reason="quit""#
        );
        assert_eq!(
            apply_projections(&entry, &["observed reason"]).unwrap(),
            "observed session_shutdown reason=missing"
        );
    }
}
