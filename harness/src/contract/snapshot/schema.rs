//! A value as lines of `path: type [= value]`.

use serde_json::Value;

use super::normalize::{Normalizer, format_json};
use crate::json::JsonPathExt;

pub(super) fn format_schema(value: &Value, opaque_paths: &[String], normalizer: &mut Normalizer) -> Vec<String> {
    let mut writer = SchemaWriter { opaque_paths, normalizer, lines: Vec::new() };
    writer.write_value("", "", value, false);
    writer.lines
}

struct SchemaWriter<'a> {
    opaque_paths: &'a [String],
    normalizer: &'a mut Normalizer,
    lines: Vec<String>,
}

impl SchemaWriter<'_> {
    fn write_value(&mut self, path: &str, key: &str, value: &Value, is_volatile: bool) {
        let is_volatile = is_volatile || Normalizer::is_volatile(key);
        let head = format!("{}: {}", if path.is_empty() { "." } else { path }, get_type_name(value));
        match value {
            _ if self.opaque_paths.iter().any(|opaque_path| opaque_path == path) => self.lines.push(head),
            Value::Object(fields) if !fields.is_empty() => {
                // The order of keys is not part of any protocol.
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_key(|(key, _)| *key);
                for (key, field) in fields {
                    let inner = format!("{path}.{}", self.format_name(key));
                    self.write_value(inner.trim_start_matches('.'), key, field, is_volatile);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                for item in items {
                    // Items are keyed by kind, not by index, so that a new item changes no other line.
                    let mut kinds =
                        ["role", "function.name", "name", "type"].into_iter().map(|kind_path| item.read_str(kind_path));
                    let kind = self.format_name(kinds.find(|kind| !kind.is_empty()).unwrap_or_default());
                    self.write_value(&format!("{path}[{kind}]"), key, item, is_volatile);
                }
            }
            _ if is_volatile || value.is_null() => self.lines.push(head),
            Value::String(text) if text.contains('\n') && text.len() > 200 => {
                for line in self.normalizer.normalize_text(text).split('\n') {
                    self.lines.push(format!("{path}: line = {}", format_json(&line.into())));
                }
            }
            _ => self.lines.push(format!("{head} = {}", self.normalizer.format_value(key, value))),
        }
    }

    fn format_name(&mut self, name: &str) -> String {
        self.normalizer.normalize_text(name).escape_debug().to_string()
    }
}

fn get_type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_gets_one_line() {
        let value = serde_json::json!({
            "timestamp": 17, "details": {}, "parentId": null, "usage": {"input": 1},
            "content": [{"type": "text", "text": "hi"}], "contextUsage": {"tokens": 3},
        });
        let expected = [
            r#"content[text].text: string = "hi""#,
            r#"content[text].type: string = "text""#,
            "contextUsage.tokens: number",
            "details: object = {}",
            "parentId: null",
            "timestamp: number",
            "usage: object",
        ];
        assert_eq!(format_schema(&value, &["usage".into()], &mut Normalizer::default()), expected);
    }
}
