//! Queries on a list of entries. Every selector is checked against the known names.

use pi_conformance_selector::{Selector, check_path};
use serde::Serialize;
use serde_json::Value;

use super::context::unwrap_valid;
use super::json::Json;
use crate::json::JsonPathExt;
use crate::session::transcript::matches_entry;

/// Consecutive entries of a transcript, or the entries of a session file.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Events(pub Vec<Value>);

#[track_caller]
pub(super) fn parse_selector(text: &str) -> Selector {
    unwrap_valid(Selector::parse_strict(text))
}

impl Events {
    #[track_caller]
    pub fn find_all(&self, selector: &str) -> Vec<&Value> {
        let selector = parse_selector(selector);
        self.0.iter().filter(|entry| matches_entry(&selector, entry)).collect()
    }

    /// Null when no entry matches.
    #[track_caller]
    pub fn find_first(&self, selector: &str) -> &Value {
        self.find_all(selector).first().copied().unwrap_or(&Value::Null)
    }

    /// Null when no entry matches.
    #[track_caller]
    pub fn find_last(&self, selector: &str) -> &Value {
        self.find_all(selector).last().copied().unwrap_or(&Value::Null)
    }

    /// The value at `path` in each matching entry.
    #[track_caller]
    pub fn collect_field(&self, selector: &str, path: &str) -> Vec<&Value> {
        unwrap_valid(check_path(path));
        self.find_all(selector).into_iter().map(|entry| entry.get_path(path)).collect()
    }

    /// For each entry that one of `selectors` matches, that selector.
    pub fn list_in_order<'a>(&self, selectors: &[&'a str]) -> Vec<&'a str> {
        let parsed: Vec<(&str, Selector)> = selectors.iter().map(|text| (*text, parse_selector(text))).collect();
        let find_selector = |entry| parsed.iter().find(|(_, selector)| matches_entry(selector, entry));
        self.0.iter().filter_map(find_selector).map(|(text, _)| *text).collect()
    }

    /// The data that fixtures reported as `name`.
    #[track_caller]
    pub fn find_observations(&self, name: &str) -> Vec<&Value> {
        self.collect_field(&format!("observed:{name}"), "data")
    }

    /// Of the last assistant message.
    pub fn stop_reason(&self) -> &Value {
        self.find_last("message_end:assistant").get_path("message.stopReason")
    }

    /// The text of the last assistant message.
    pub fn reply_text(&self) -> String {
        self.find_last("message_end:assistant").read_content("message.content")
    }
}
