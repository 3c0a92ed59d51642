//! Reading JSON by path in a contract. Every path is checked against the known field names.

use pi_conformance_selector::check_path;
use serde_json::Value;

use super::context::{find_context, unwrap_valid};
use crate::json::JsonPathExt;

/// A path is field names and indices joined by dots, such as `message.content.0.text`.
///
/// A missing string or list reads as empty. If no read of its path finds one, the contract does not hold.
pub trait Json: JsonPathExt {
    #[track_caller]
    fn find_path(&self, path: &str) -> Option<&Value> {
        unwrap_valid(check_path(path));
        self.read_value(path)
    }

    /// Null when it is missing.
    #[track_caller]
    fn get_path(&self, path: &str) -> &Value {
        self.find_path(path).unwrap_or(&Value::Null)
    }

    #[track_caller]
    fn get_str(&self, path: &str) -> &str {
        record_read(path, self.get_path(path).is_string());
        self.read_str(path)
    }

    #[track_caller]
    fn get_array(&self, path: &str) -> &[Value] {
        record_read(path, self.get_path(path).is_array());
        self.read_array(path)
    }

    /// A string, or the concatenated text of a list of content blocks.
    #[track_caller]
    fn get_text(&self, path: &str) -> String {
        record_read(path, matches!(self.get_path(path), Value::String(_) | Value::Array(_)));
        self.read_content(path)
    }

    /// The value at `item_path` in each item of the array at `path`.
    #[track_caller]
    fn collect_field(&self, path: &str, item_path: &str) -> Vec<Value> {
        unwrap_valid(check_path(item_path));
        self.get_array(path).iter().map(|item| item.get_path(item_path).clone()).collect()
    }
}

impl<T: JsonPathExt> Json for T {}

fn record_read(path: &str, is_found: bool) {
    if let Some(context) = find_context() {
        *context.read_paths.borrow_mut().entry(path.into()).or_default() |= is_found;
    }
}
