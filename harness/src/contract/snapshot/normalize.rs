//! The one place that replaces what differs between runs and machines. Keys are kept.

use std::sync::LazyLock;

use pi_conformance_install::TargetKind;
use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::provider::request::Request;
use crate::session::environment::TestEnvironment;
use crate::text::find_captures;

const README_REFERENCE: &str = r"documentation: (.+)[/\\]README\.md";

/// Fields whose value depends on the clock, the length of a path, or the platform.
const VOLATILE_FIELDS: &[&str] = &[
    "timestamp",
    "durationMs",
    "wall_time_seconds",
    "contextUsage",
    "tokensBefore",
    "estimatedTokensAfter",
    "content-length",
    "x-stainless-arch",
    "x-stainless-os",
    "x-stainless-runtime",
    "x-stainless-runtime-version",
];

/// Each group is named after what replaces it. Ids are numbered, so that equality stays visible.
static VOLATILE_PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?<uuid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
        r"(?<id>^[0-9a-f]{8}$)",
        r"(?<time>[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9]{2}[:-][0-9]{2}[:-][0-9]{2}(?:[.-][0-9]{3})?Z))",
        r"(?<loopback>127\.0\.0\.1:[0-9]+)",
        r"(?<spool>pi-[a-z]+-[0-9a-f]{16}\.[a-z]+)",
        r"(?<platform>\((?:linux|darwin|win32)[ ;][^)]*\))",
    ];
    Regex::new(&patterns.join("|")).expect("valid patterns")
});

#[derive(Default)]
pub(super) struct Normalizer {
    literals: Vec<(String, &'static str)>,
    ids: Vec<String>,
}

impl Normalizer {
    pub fn new(environment: &TestEnvironment) -> Self {
        let test_target = environment.test_target();
        let mut literals = vec![(test_target.fixtures_directory().display().to_string(), "<fixtures>")];
        if let Some(directory) = environment.existing_temp_directory() {
            let path = directory.display().to_string();
            // Session directories are named after the working directory.
            literals.push((path.trim_start_matches('/').replace(['/', '\\', ':'], "-"), "<scratch>"));
            literals.push((path, "<scratch>"));
        }
        literals.extend(find_install_directory(environment).map(|path| (path, "<pi>")));
        literals.extend(test_target.target.version.as_ref().map(|version| (version.to_string(), "<version>")));
        // One path may be a prefix of another.
        literals.sort_by_key(|(literal, _)| std::cmp::Reverse(literal.len()));
        Self { literals, ids: Vec::new() }
    }

    /// Normalized JSON on one line. Characters that are invisible, or that some readers treat as a line break, are escaped.
    pub fn format_value(&mut self, key: &str, value: &Value) -> String {
        format_json(&self.normalize_value(key, value))
    }

    pub fn is_volatile(key: &str) -> bool {
        VOLATILE_FIELDS.contains(&key)
    }

    pub fn normalize_text(&mut self, text: &str) -> String {
        let text = self.literals.iter().fold(text.to_owned(), |text, (literal, name)| text.replace(literal, name));
        let replace = |captures: &Captures| {
            let name = VOLATILE_PATTERNS
                .capture_names()
                .flatten()
                .find(|name| captures.name(name).is_some())
                .unwrap_or_default();
            if !name.ends_with("id") {
                return format!("<{name}>");
            }
            if !self.ids.iter().any(|id| *id == captures[0]) {
                self.ids.push(captures[0].to_owned());
            }
            format!("<{name} {}>", 1 + self.ids.iter().take_while(|id| **id != captures[0]).count())
        };
        VOLATILE_PATTERNS.replace_all(&text, replace).into_owned()
    }

    pub fn normalize_value(&mut self, key: &str, value: &Value) -> Value {
        match value {
            Value::Null => Value::Null,
            _ if Self::is_volatile(key) => format!("<{key}>").into(),
            Value::String(text) => self.normalize_text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.normalize_value(key, item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), self.normalize_value(key, field))).collect()
            }
            _ => value.clone(),
        }
    }
}

/// A wrapper script does not show where its Pi is installed, but Pi's system prompt does.
fn find_install_directory(environment: &TestEnvironment) -> Option<String> {
    match &environment.test_target().target.form {
        TargetKind::Package { dir, .. } => Some(dir.display().to_string()),
        TargetKind::Standalone(program) => Some(dunce::canonicalize(program).ok()?.parent()?.display().to_string()),
        TargetKind::Script(_) => {
            let requests = environment.processes().into_iter().flat_map(|process| process.requests());
            let find_path = |request: Request| find_captures(README_REFERENCE, &request.system_prompt()).pop();
            requests.filter_map(find_path).next()
        }
    }
}

pub(super) fn format_json(value: &Value) -> String {
    let escape = |character: char| match character {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' => format!("\\u{:04x}", character as u32),
        _ => character.into(),
    };
    value.to_string().chars().map(escape).collect()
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
        fn every_run_normalizes_to_the_same(
            uuid in "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
            ids in prop::collection::hash_set("[0-9a-f]{8}", 2),
            time in "20[0-9]{2}-[01][0-9]-[0-3][0-9]T[0-2][0-9]-[0-5][0-9]-[0-5][0-9]-[0-9]{3}Z",
            root in "/[a-zé ]{1,30}/run-[a-zA-Z0-9]{10}",
            (port, millis) in any::<(u16, u64)>(),
        ) {
            let ids = Vec::from_iter(ids);
            let run = json!({
                "file": format!("{root}/{time}_{uuid}.jsonl"), "url": format!("http://127.0.0.1:{port}/v1"),
                "entries": [{"id": ids[0], "timestamp": millis}, {"id": ids[1], "parentId": ids[0]}], "session": uuid,
            });
            let mut normalizer = Normalizer { literals: vec![(root, "<scratch>")], ids: Vec::new() };
            prop_assert_eq!(normalizer.normalize_value("", &run), json!({
                "file": "<scratch>/<time>_<uuid 1>.jsonl", "url": "http://<loopback>/v1",
                "entries": [{"id": "<id 2>", "timestamp": "<timestamp>"}, {"id": "<id 3>", "parentId": "<id 2>"}],
                "session": "<uuid 1>",
            }));
        }

        #[test]
        fn ordinary_text_is_untouched(text in "[g-zA-Z0-9 .,\n\u{2028}é]{9,60}") {
            prop_assert_eq!(Normalizer::default().normalize_text(&text), text);
        }
    }
}
