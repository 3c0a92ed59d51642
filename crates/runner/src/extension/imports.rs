//! Finds the modules that a source file imports by a string literal.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

/// In the order in which they are tried for a specifier without an extension.
const MODULE_EXTENSIONS: [&str; 10] = ["js", "mjs", "cjs", "ts", "tsx", "mts", "cts", "jsx", "json", "node"];

/// It also matches in comments and strings, which at worst adds a module that is not used.
static IMPORT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:from|import|import\s*\(|require\s*\()\s*["']([^"'\s]+)["']"#).expect("the pattern is valid")
});

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PackageImport {
    pub name: String,
    /// The directory from which Node looks the package up.
    pub importer_directory: PathBuf,
}

#[derive(Default)]
pub(super) struct ImportGraph {
    /// The entries, and every file that they reach through relative imports.
    pub files: BTreeSet<PathBuf>,
    pub packages: BTreeSet<PackageImport>,
}

impl ImportGraph {
    pub fn from_entries(entries: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut graph = Self::default();
        let mut pending: Vec<PathBuf> = entries.into_iter().collect();
        while let Some(file) = pending.pop() {
            if !graph.files.insert(file.clone()) {
                continue;
            }
            // Pi reports a file that cannot be read.
            let source = fs::read(&file).unwrap_or_default();
            let directory = file.parent().unwrap_or(&file);
            for captures in IMPORT_PATTERN.captures_iter(&String::from_utf8_lossy(&source)) {
                let specifier = &captures[1];
                if specifier.starts_with('.') {
                    pending.extend(resolve_module(&normalize_path(&directory.join(specifier))));
                } else if let Some(name) = parse_package_name(specifier) {
                    graph.packages.insert(PackageImport { name, importer_directory: directory.to_owned() });
                }
            }
        }
        graph
    }
}

pub(super) fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|actual| MODULE_EXTENSIONS.iter().any(|extension| actual == *extension))
}

/// The file that Pi's loader finds for `path`. TypeScript imports `x.ts` as `x.js`.
pub(super) fn resolve_module(path: &Path) -> Option<PathBuf> {
    let mut candidates = vec![path.to_owned()];
    candidates.extend(MODULE_EXTENSIONS.map(|extension| path.with_added_extension(extension)));
    if is_module(path) {
        candidates.extend(["ts", "tsx", "mts", "cts"].map(|extension| path.with_extension(extension)));
    }
    candidates.extend(MODULE_EXTENSIONS.map(|extension| path.join("index").with_extension(extension)));
    candidates.into_iter().find(|candidate| is_module(candidate) && candidate.is_file())
}

/// Removes `.` and `..` without following symlinks, as Node does for a specifier.
pub(super) fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normalized.pop(),
            _ => normalized.push(component),
        }
    }
    normalized
}

/// `name` of `name/file.js`, or `@scope/name`. None for a path, a URL or a subpath import.
pub(super) fn parse_package_name(specifier: &str) -> Option<String> {
    let segment_count = if specifier.starts_with('@') { 2 } else { 1 };
    let segments: Vec<&str> = specifier.split('/').take(segment_count).collect();
    let is_valid =
        |segment: &&str| !segment.is_empty() && !segment.starts_with(['.', '#']) && !segment.contains([':', '\\']);
    (segments.len() == segment_count && segments.iter().all(is_valid)).then(|| segments.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_relative_imports_and_collects_package_names() {
        let directory = tempfile::tempdir().unwrap();
        let entry_source = r#"import a from "./a.js"; import "node:fs"; await import('./lib'); read("./data.json");"#;
        let sources = [
            ("entry.ts", entry_source),
            ("a.ts", r#"export * from "@scope/name/file"; import "./entry.ts";"#),
            ("lib/index.js", r#"require("../a"); require("plain"); require("../notes.txt");"#),
            ("data.json", "{}"),
            ("notes.txt", ""),
        ];
        fs::create_dir(directory.path().join("lib")).unwrap();
        for (path, source) in sources {
            fs::write(directory.path().join(path), source).unwrap();
        }

        let graph = ImportGraph::from_entries([directory.path().join("entry.ts")]);

        assert_eq!(graph.files, ["a.ts", "entry.ts", "lib/index.js"].map(|path| directory.path().join(path)).into());
        assert_eq!(Vec::from_iter(graph.packages.iter().map(|import| &import.name)), ["@scope/name", "plain"]);
    }
}
