//! The entries of a transcript: what was sent to a process, what it wrote, what fixtures reported, and its exit.

use pi_conformance_selector::Selector;
use serde_json::Value;

use crate::json::{JsonPathExt, parse_json, parse_record};

/// Splits a byte stream at LF, and at no other line separator.
#[derive(Default)]
pub(super) struct LineSplitter(Vec<u8>);

impl LineSplitter {
    pub fn push_chunk(&mut self, chunk: &[u8], mut on_line: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            self.0.extend_from_slice(&chunk[start..end]);
            on_line(&self.0);
            self.0.clear();
            start = end + 1;
        }
        self.0.extend_from_slice(&chunk[start..]);
    }

    /// The bytes after the last LF.
    pub fn remainder(&self) -> &[u8] {
        &self.0
    }
}

/// Fixtures report through notifications, because those are ordered with Pi's events.
pub(super) fn parse_entry(line: &[u8]) -> Value {
    let record = parse_record(line);
    let report = record.read_str("message").strip_prefix("observed ").filter(|_| record["method"] == "notify");
    report.and_then(|report| parse_json(report.as_bytes())).filter(Value::is_object).unwrap_or(record)
}

/// What distinguishes entries of one type: the `assistant` in `message_end:assistant`.
pub(crate) fn get_entry_name(entry: &Value) -> &str {
    entry.read_str(match entry.read_str("type") {
        "response" => "command",
        "sent" => "command.type",
        "observed" => "name",
        "message_update" => "assistantMessageEvent.type",
        "message_start" | "message_end" | "message" => "message.role",
        "extension_ui_request" => "method",
        "tool_execution_start" | "tool_execution_update" | "tool_execution_end" => "toolName",
        _ => return "",
    })
}

pub fn matches_entry(selector: &Selector, entry: &Value) -> bool {
    selector.matches(entry.read_str("type"), get_entry_name(entry))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn records_do_not_depend_on_chunking(
            lines in prop::collection::vec("[a\r\u{2028}\u{2029}\u{85}é😀]{0,12}", 1..8),
            size in 1..20usize,
        ) {
            let (mut splitter, mut records) = (LineSplitter::default(), Vec::new());
            for chunk in lines.join("\n").as_bytes().chunks(size) {
                splitter.push_chunk(chunk, |record| records.push(record.to_vec()));
            }
            records.push(splitter.remainder().to_vec());
            prop_assert_eq!(records, lines.iter().map(|line| line.as_bytes()).collect::<Vec<_>>());
        }
    }

    #[test]
    fn only_a_fixtures_notification_is_an_observation() {
        let notify = |message| json!({"type": "extension_ui_request", "method": "notify", "message": message});
        let report = parse_entry(notify(r#"observed {"type":"observed","name":"x"}"#).to_string().as_bytes());
        assert!(matches_entry(&"observed:x".parse().unwrap(), &report));
        assert_eq!(parse_entry(notify("hello").to_string().as_bytes()), notify("hello"));
    }
}
