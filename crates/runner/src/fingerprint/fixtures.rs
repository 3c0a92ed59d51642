//! Hashes the fixtures that a contract loads, with those that they import.

use std::collections::{BTreeMap, BTreeSet};

use pi_conformance_harness::install::compute_cache_key;
use pi_conformance_ledger::FileTree;

use crate::fingerprint::typescript_tokens::split_tokens;

/// Part of the harness, whose changes invalidate no row.
const HARNESS_FIXTURE: &str = "extensions/support.ts";
const SCRIPT_EXTENSIONS: [&str; 6] = ["ts", "mts", "cts", "js", "mjs", "cjs"];

struct IndexedFixture {
    hash: String,
    /// Paths below `fixtures/`, as written: they may lack an extension or name no file.
    imports: Vec<String>,
}

/// By path below `fixtures/`, with `/` as the separator.
pub struct FixtureIndex(BTreeMap<String, IndexedFixture>);

impl FixtureIndex {
    pub fn new(files: &FileTree) -> Self {
        let mut fixtures = BTreeMap::new();
        for (path, content) in files {
            let is_script = SCRIPT_EXTENSIONS.iter().any(|extension| path.extension() == Some(extension.as_ref()));
            let path = path.to_string_lossy().replace('\\', "/");
            let fixture = if is_script {
                index_script(&path, content)
            } else {
                IndexedFixture { hash: compute_cache_key(content), imports: Vec::new() }
            };
            fixtures.insert(path, fixture);
        }
        fixtures.remove(HARNESS_FIXTURE);
        Self(fixtures)
    }

    /// The hash of each file that `loaded_paths` name or import, by path. A directory stands for all its files.
    pub fn collect_hashes(&self, loaded_paths: &BTreeSet<String>) -> BTreeMap<&str, &str> {
        let mut hashes = BTreeMap::new();
        let mut pending: Vec<&String> = loaded_paths.iter().collect();
        while let Some(reference) = pending.pop() {
            for (path, fixture) in self.0.iter().filter(|(path, _)| is_referenced_by(path, reference)) {
                if hashes.insert(path.as_str(), fixture.hash.as_str()).is_none() {
                    pending.extend(&fixture.imports);
                }
            }
        }
        hashes
    }
}

fn index_script(path: &str, content: &[u8]) -> IndexedFixture {
    let source = String::from_utf8_lossy(content).replace("\r\n", "\n");
    let tokens = split_tokens(&source);
    let strings =
        tokens.iter().filter_map(|token| token.strip_prefix(['"', '\'', '`'])?.strip_suffix(['"', '\'', '`']));
    let relative_paths = strings.filter(|string| string.starts_with("./") || string.starts_with("../"));
    IndexedFixture {
        hash: compute_cache_key(tokens.join("\0")),
        imports: relative_paths.map(|relative_path| resolve_import(path, relative_path)).collect(),
    }
}

fn resolve_import(importer: &str, relative_path: &str) -> String {
    let mut segments: Vec<&str> = importer.split('/').collect();
    segments.pop();
    for segment in relative_path.split('/') {
        match segment {
            "." | "" => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}

/// `./a`, `./a.js` and `./a.ts` all import `a.ts`.
fn is_referenced_by(path: &str, reference: &str) -> bool {
    let is_in_directory = path.strip_prefix(reference.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'));
    is_in_directory || strip_script_extension(path) == strip_script_extension(reference)
}

fn strip_script_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, extension)| SCRIPT_EXTENSIONS.contains(extension)).map_or(path, |(stem, _)| stem)
}
