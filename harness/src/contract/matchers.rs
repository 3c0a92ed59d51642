//! What a value should be. Only `is_missing` and `eq` accept null, so a missing value cannot pass a negative check.

use regex_lite::Regex;
use serde::Serialize;
use serde_json::Value;

use super::failure::ValueDescription;

pub struct Matcher {
    pub(super) expected: ValueDescription,
    predicate: Box<dyn Fn(&Value) -> bool>,
    stable_part: StablePart,
}

/// How much of a rejected value the snapshot shows. Free text, such as an error message, depends on the runtime.
enum StablePart {
    Nothing,
    Length,
    Whole,
    /// The fields that this pattern has.
    Fields(Value),
}

impl Matcher {
    fn new(expected: ValueDescription, stable_part: StablePart, predicate: impl Fn(&Value) -> bool + 'static) -> Self {
        Self { expected, stable_part, predicate: Box::new(move |value| !value.is_null() && predicate(value)) }
    }

    pub fn accepts(&self, value: &Value) -> bool {
        (self.predicate)(value)
    }

    /// For values that differ between runs or machines: the snapshot shows only `description`.
    pub fn with_description(self, description: &str) -> Self {
        Self { expected: ValueDescription::from_text(description), stable_part: StablePart::Nothing, ..self }
    }

    pub(super) fn describe_stable_part(&self, actual: &Value) -> Option<ValueDescription> {
        match (&self.stable_part, actual) {
            (_, Value::Null) => Some(ValueDescription::from_text("nothing")),
            (StablePart::Length, Value::Array(items)) => Some(ValueDescription::new("a list of", items.len().into())),
            (StablePart::Whole, _) => Some(ValueDescription::new("", actual.clone())),
            (StablePart::Fields(pattern), _) => Some(ValueDescription::new("", select_fields(actual, pattern))),
            (StablePart::Nothing | StablePart::Length, _) => None,
        }
    }
}

pub(super) fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("the value can be represented as JSON")
}

pub fn satisfies(description: impl Into<String>, predicate: impl Fn(&Value) -> bool + 'static) -> Matcher {
    Matcher::new(ValueDescription::from_text(description), StablePart::Nothing, predicate)
}

pub fn eq(expected: impl Serialize) -> Matcher {
    let expected = to_json(expected);
    Matcher {
        expected: ValueDescription::new("", expected.clone()),
        predicate: Box::new(move |value| *value == expected),
        stable_part: StablePart::Whole,
    }
}

pub fn ne(rejected: impl Serialize) -> Matcher {
    let rejected = to_json(rejected);
    let expected = ValueDescription::new("anything but", rejected.clone());
    Matcher::new(expected, StablePart::Whole, move |value| *value != rejected)
}

pub fn is_present() -> Matcher {
    satisfies("a value", |_| true)
}

pub fn is_missing() -> Matcher {
    eq(Value::Null).with_description("no value")
}

/// Some string in the value, at any depth, contains `text`.
pub fn contains(text: &str) -> Matcher {
    let (expected, text) = (ValueDescription::new("text with", text.into()), text.to_owned());
    Matcher::new(expected, StablePart::Nothing, move |value| contains_text(value, &text))
}

/// No string in the value, at any depth, contains `text`.
pub fn does_not_contain(text: &str) -> Matcher {
    let (expected, text) = (ValueDescription::new("no text with", text.into()), text.to_owned());
    Matcher::new(expected, StablePart::Nothing, move |value| !contains_text(value, &text))
}

pub fn matches(pattern: &str) -> Matcher {
    let regex = Regex::new(pattern).expect("a valid pattern");
    let expected = ValueDescription::new("text that matches", pattern.into());
    Matcher::new(expected, StablePart::Nothing, move |value| value.as_str().is_some_and(|text| regex.is_match(text)))
}

/// Objects may have more fields than `pattern`; arrays match item by item.
pub fn has_fields(pattern: Value) -> Matcher {
    let expected = ValueDescription::new("at least", pattern.clone());
    Matcher::new(expected, StablePart::Fields(pattern.clone()), move |value| matches_pattern(value, &pattern))
}

/// An array with an item that has these fields, or that equals this scalar.
pub fn includes_item(pattern: impl Serialize) -> Matcher {
    let pattern = to_json(pattern);
    let expected = ValueDescription::new("a list with", pattern.clone());
    Matcher::new(expected, StablePart::Nothing, move |list| count_items(list, &pattern).is_some_and(|count| count > 0))
}

/// An array with no such item.
pub fn excludes_item(pattern: impl Serialize) -> Matcher {
    let pattern = to_json(pattern);
    let expected = ValueDescription::new("a list without", pattern.clone());
    Matcher::new(expected, StablePart::Nothing, move |list| count_items(list, &pattern) == Some(0))
}

pub fn has_length(length: usize) -> Matcher {
    let expected = ValueDescription::new("a list of", length.into());
    Matcher::new(expected, StablePart::Length, move |value| value.as_array().is_some_and(|list| list.len() == length))
}

pub fn is_at_least(minimum: u64) -> Matcher {
    let expected = ValueDescription::new("at least", minimum.into());
    Matcher::new(expected, StablePart::Whole, move |value| value.as_u64().is_some_and(|number| number >= minimum))
}

fn count_items(list: &Value, pattern: &Value) -> Option<usize> {
    Some(list.as_array()?.iter().filter(|item| matches_pattern(item, pattern)).count())
}

fn contains_text(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| contains_text(item, text)),
        Value::Object(fields) => fields.iter().any(|(key, field)| key.contains(text) || contains_text(field, text)),
        _ => false,
    }
}

fn matches_pattern(value: &Value, pattern: &Value) -> bool {
    match (value, pattern) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, field)| matches_pattern(&value[key], field))
        }
        (Value::Array(items), Value::Array(patterns)) => {
            items.len() == patterns.len() && items.iter().zip(patterns).all(|(item, it)| matches_pattern(item, it))
        }
        _ => value == pattern,
    }
}

fn select_fields(value: &Value, pattern: &Value) -> Value {
    match (value, pattern) {
        (Value::Object(fields), Value::Object(patterns)) => {
            patterns.iter().filter_map(|(key, it)| Some((key.clone(), select_fields(fields.get(key)?, it)))).collect()
        }
        (Value::Array(items), Value::Array(patterns)) if !patterns.is_empty() => {
            // Extra items are reduced like the last expected one.
            let padded_patterns = patterns.iter().chain(patterns.last().into_iter().cycle());
            items.iter().zip(padded_patterns).map(|(item, it)| select_fields(item, it)).collect()
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_matcher_rejects_null_and_a_wrong_value() {
        for (matcher, accepted, rejected) in [
            (ne(1), json!(2), json!(1)),
            (contains("b"), json!([{"x": "abc"}]), json!([{"x": "ac"}])),
            (does_not_contain("b"), json!([{"x": "ac"}]), json!([{"x": "abc"}])),
            (matches("^a+$"), json!("aa"), json!("ab")),
            (
                has_fields(json!({"a": [{"b": 1}]})),
                json!({"a": [{"b": 1, "c": 2}]}),
                json!({"a": [{"b": 1}, {"b": 1}]}),
            ),
            (includes_item(json!({"a": 1})), json!([2, {"a": 1, "b": 2}]), json!([{"a": 2}])),
            (excludes_item("a"), json!(["ab"]), json!("b")),
            (has_length(0), json!([]), json!("")),
            (is_at_least(2), json!(2), json!(1)),
        ] {
            let results = [&accepted, &rejected, &Value::Null].map(|value| matcher.accepts(value));
            assert_eq!(results, [true, false, false], "{}", matcher.expected);
        }
    }

    #[test]
    fn only_the_stable_part_of_a_rejected_value_is_described() {
        for (matcher, actual, expected) in [
            (eq("aborted"), json!("error"), Some(r#""error""#)),
            (has_fields(json!({"a": 1, "b": 1})), json!({"a": 2, "pid": 77}), Some(r#"{"a":2}"#)),
            (has_length(0), json!(["/machine/path"]), Some("a list of 1")),
            (contains("x"), json!("an error of Node"), None),
            (contains("x"), Value::Null, Some("nothing")),
            (eq(1).with_description("the pid"), json!(2), None),
        ] {
            assert_eq!(matcher.describe_stable_part(&actual).map(|it| it.to_string()).as_deref(), expected);
        }
    }
}
