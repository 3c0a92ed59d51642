//! The fields of an extension's `package.json` that decide what is loaded and on which releases.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pi_conformance_harness::install::Range;
use serde::Deserialize;
use serde_json::Value;

pub(super) const MANIFEST_FILE: &str = "package.json";

/// Pi provides these to extensions. They are released together, so a range for any of them is a range for Pi.
pub(super) const PI_PACKAGES: [&str; 4] = [
    "@earendil-works/pi-coding-agent",
    "@earendil-works/pi-ai",
    "@earendil-works/pi-agent-core",
    "@earendil-works/pi-tui",
];

const RESOURCE_FIELDS: [&str; 4] = ["extensions", "skills", "prompts", "themes"];
const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ExtensionManifest {
    pub name: String,
    pub version: String,
    pub dependencies: BTreeMap<String, String>,
    pub optional_dependencies: BTreeMap<String, String>,
    pub peer_dependencies: BTreeMap<String, String>,
    pub overrides: Value,
    pi: Value,
    main: Value,
    exports: Value,
    imports: Value,
    files: Value,
    scripts: Value,
}

pub(super) struct PeerRange {
    /// As the manifest has it.
    pub text: String,
    pub range: Range,
}

impl ExtensionManifest {
    /// The default manifest if `directory` has no `package.json`.
    pub fn read(directory: &Path) -> Result<Self> {
        let path = directory.join(MANIFEST_FILE);
        if !path.is_file() {
            return Ok(Self::default());
        }
        let parse = || -> Result<Self> {
            let text = std::fs::read_to_string(&path).context("it must be a readable UTF-8 file, not UTF-16")?;
            Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
        };
        parse().with_context(|| format!("could not read {}", path.display()))
    }

    pub fn is_pi_package(&self) -> bool {
        self.pi.is_object()
    }

    pub fn has_install_script(&self) -> bool {
        INSTALL_SCRIPTS.iter().any(|script| self.scripts[script].is_string())
    }

    /// The peer ranges for Pi's packages, by package name.
    pub fn parse_pi_ranges(&self) -> Result<BTreeMap<String, PeerRange>> {
        let mut ranges = BTreeMap::new();
        for (name, text) in self.peer_dependencies.iter().filter(|(name, _)| PI_PACKAGES.contains(&name.as_str())) {
            let range = Range::parse(strip_protocol(text)).with_context(|| format!("invalid peer range for {name}"))?;
            ranges.insert(name.clone(), PeerRange { text: text.clone(), range });
        }
        Ok(ranges)
    }

    /// One message for each path in the `pi` field that does not exist. Pi skips such a path without an error.
    pub fn list_missing_resources(&self, directory: &Path) -> Vec<String> {
        let mut messages = Vec::new();
        for field in RESOURCE_FIELDS {
            for entry in list_strings(&self.pi[field]) {
                if !is_override(entry) && !entry.contains(['*', '?']) && !directory.join(entry).exists() {
                    messages.push(format!("`pi.{field}` in package.json lists {entry}, which does not exist"));
                }
            }
        }
        messages
    }

    /// The paths from which code is loaded. A glob is reduced to the directory before its first wildcard.
    pub fn list_entry_paths(&self) -> Vec<PathBuf> {
        list_literal_paths([&self.pi["extensions"], &self.main, &self.exports, &self.imports])
    }

    /// The entry paths, the other resources, and the paths that are published.
    pub fn list_declared_paths(&self) -> Vec<PathBuf> {
        let resources = RESOURCE_FIELDS.map(|field| &self.pi[field]);
        [self.list_entry_paths(), list_literal_paths(resources), list_literal_paths([&self.files])].concat()
    }
}

/// A specifier that a package manager resolves, such as `workspace:*` or `catalog:`, excludes no release.
fn strip_protocol(specifier: &str) -> &str {
    match specifier.trim().split_once(':') {
        Some(("workspace", range)) if !matches!(range, "^" | "~") && !range.contains('/') => range,
        Some(_) => "*",
        None if specifier.trim() == "latest" => "*",
        None => specifier,
    }
}

/// An entry that filters the other entries, and names no file of its own.
fn is_override(entry: &str) -> bool {
    entry.starts_with(['!', '+', '-'])
}

fn list_literal_paths<'a>(fields: impl IntoIterator<Item = &'a Value>) -> Vec<PathBuf> {
    let strip_wildcards = |entry: &str| {
        let segments = entry.split('/').take_while(|segment| !segment.contains(['*', '?', '{', '[']));
        segments.filter(|segment| !segment.is_empty()).collect()
    };
    fields.into_iter().flat_map(list_strings).filter(|entry| !is_override(entry)).map(strip_wildcards).collect()
}

/// The strings in `value`, at any depth.
fn list_strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(list_strings).collect(),
        Value::Object(fields) => fields.values().flat_map(list_strings).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("^1.3.0", "^1.3.0")]
    #[case("workspace:*", "*")]
    #[case("workspace:^", "*")]
    #[case("workspace:>=1.3", ">=1.3")]
    #[case("workspace:../pi", "*")]
    #[case("catalog:", "*")]
    fn reduces_a_specifier_to_a_range(#[case] specifier: &str, #[case] expected: &str) {
        assert_eq!(super::strip_protocol(specifier), expected);
    }
}
