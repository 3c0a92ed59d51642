//! Parsing the JSON that Pi writes, and reading values by path.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

/// JavaScript writes unpaired surrogates, which a Rust string cannot hold: each becomes `<U+D83D>`.
pub(crate) fn parse_json(bytes: &[u8]) -> Option<Value> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
        Regex::new(&format!(r"\\(?:\\|{pair}|u([dD][89a-fA-F][[:xdigit:]]{{2}}))")).expect("a valid pattern")
    });
    serde_json::from_slice(bytes).ok().or_else(|| {
        memchr::memchr(b'\\', bytes)?;
        let replaced = ESCAPE.replace_all(str::from_utf8(bytes).ok()?, |escape: &Captures| match escape.get(1) {
            Some(unpaired) => format!("<U+{}>", unpaired.as_str().to_uppercase()),
            None => escape[0].to_owned(),
        });
        serde_json::from_str(&replaced).ok()
    })
}

pub(crate) fn parse_records(bytes: &[u8]) -> Vec<Value> {
    bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).map(parse_record).collect()
}

/// A line that is not a JSON object becomes `{"type": "not_json", "text": …}`.
pub(crate) fn parse_record(line: &[u8]) -> Value {
    let object = line.trim_ascii_start().starts_with(b"{").then(|| parse_json(line)).flatten();
    object.unwrap_or_else(|| serde_json::json!({"type": "not_json", "text": String::from_utf8_lossy(line)}))
}

/// Reads the value at a dotted path, such as `message.content.0.text`. A missing value is None or empty.
pub trait JsonPathExt {
    fn read_value(&self, path: &str) -> Option<&Value>;

    fn read_str(&self, path: &str) -> &str {
        self.read_value(path).and_then(Value::as_str).unwrap_or_default()
    }

    fn read_array(&self, path: &str) -> &[Value] {
        self.read_value(path).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    /// A string, or the concatenated text of a list of content blocks.
    fn read_content(&self, path: &str) -> String {
        match self.read_value(path) {
            Some(Value::Array(blocks)) => blocks.iter().map(|block| block.read_str("text")).collect(),
            _ => self.read_str(path).to_owned(),
        }
    }
}

impl JsonPathExt for Value {
    fn read_value(&self, path: &str) -> Option<&Value> {
        path.split('.').filter(|key| !key.is_empty()).try_fold(self, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpaired_surrogates_are_replaced() {
        for (json, expected) in [
            (r#""a\ud83d""#, "a<U+D83D>"),
            (r#""\ude00\ud83d\ude00\ud83d""#, "<U+DE00>😀<U+D83D>"),
            (r#""\\ud83d \ud83d""#, r"\ud83d <U+D83D>"),
            (r#""\\\ud83d""#, r"\<U+D83D>"),
        ] {
            assert_eq!(parse_json(json.as_bytes()).unwrap(), expected);
        }
    }

    #[test]
    fn line_that_is_not_an_object_is_kept_as_text() {
        assert_eq!(parse_record(b"42"), serde_json::json!({"type": "not_json", "text": "42"}));
    }

    #[test]
    fn paths_distinguish_null_from_missing() {
        let value = serde_json::json!({"a": [{"b": null}]});
        assert_eq!(value.read_value("a.0.b"), Some(&Value::Null));
        assert_eq!(value.read_value("a.1.b"), None);
    }
}
