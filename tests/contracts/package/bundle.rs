use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pi_conformance_harness::install::files;
use pi_conformance_harness::prelude::*;

use super::read_source;

/// `bin.pi` of the manifest.
fn get_entry_path() -> String {
    read_manifest().get_str("bin.pi").to_owned()
}

/// The files that `file` names in a relative `import` or `require`.
fn list_imports(file: &Path) -> Vec<PathBuf> {
    const IMPORT_PREFIXES: [&str; 5] = ["from", "import", "import(", "require(", "import.meta.url)("];
    let source = read_source(file).unwrap_or_default();
    // A regular expression would take seconds on the megabytes of a bundle.
    let specifiers = source.match_indices("\".").filter_map(|(index, _)| {
        let specifier = source[index + 1..].split('"').next()?;
        let is_import = IMPORT_PREFIXES.iter().any(|prefix| source[..index].trim_end().ends_with(prefix));
        let is_relative = specifier.starts_with("./") || specifier.starts_with("../");
        (is_import && is_relative && specifier.ends_with(".js")).then_some(specifier)
    });
    specifiers.map(|specifier| resolve_import(file, specifier)).collect()
}

fn resolve_import(file: &Path, specifier: &str) -> PathBuf {
    let path = file.with_file_name(specifier);
    // A missing file has no real path, and must still equal its other spellings.
    files::canonicalize(&path).unwrap_or_else(|_| path.components().collect())
}

/// The entry is unbundled, a bundle beside its chunks, or a loader of the runtime: what the contracts here can judge.
pub(crate) fn check_is_recognised() {
    check_that("the entry is in a known place", get_entry_path(), matches(r"^(\./)?dist/(bundle/)?cli\.js$"));
    if get_entry_path().contains("bundle/") {
        let loaded = list_imports(&get_package_directory().join(get_entry_path()));
        let is_known = |file: &PathBuf| file.ends_with("cli-runtime.js") || file.with_file_name("").ends_with("chunks");
        check_that("the entry loads a runtime or chunks", loaded.len(), is_at_least(1));
        check_that(
            "it loads nothing else",
            Vec::from_iter(loaded.iter().filter(|file| !is_known(file))),
            has_length(0),
        );
    }
}

/// The manifest's `bin.pi` is a Node script that was shipped.
#[contract(source = "package.json", needs = "package", gate = "QG-001", is_packaging = true, admission_step = "bundle")]
async fn the_entry_is_shipped() {
    let script = read_source(&get_package_directory().join(get_entry_path()));

    check_that("it starts with Node's shebang", script, matches(r"^#!/usr/bin/env node\r?\n"));
    snapshot_value("entry", get_entry_path());
}

/// The bundled entry is a small loader for `cli-runtime.js`, which lies beside it.
#[contract(
    source = "CHANGELOG.md#0.86.1",
    needs = "package",
    gate = "QG-003",
    is_packaging = true,
    admission_step = "bundle"
)]
async fn the_runtime_is_shipped() {
    let entry = get_package_directory().join(get_entry_path());
    let runtime = resolve_import(&entry, "cli-runtime.js");
    require_feature("a separate runtime", list_imports(&entry), includes_item(&runtime));

    check_that("the runtime exists", files::is_file(&runtime), eq(true));
    check_that("the entry loads nothing else", list_imports(&entry), has_length(1));
}

/// Every chunk that the bundled entry imports, directly or not, statically or not, was shipped.
#[contract(source = "CHANGELOG.md#0.84.3", needs = "package", gate = "QG-003", is_packaging = true)]
async fn every_imported_chunk_is_shipped() {
    require_feature("a bundle", get_entry_path(), contains("bundle/"));

    let (mut reached, mut queue) = (BTreeSet::new(), vec![get_package_directory().join(get_entry_path())]);
    while let Some(file) = queue.pop() {
        queue.extend(list_imports(&file).into_iter().filter(|import| reached.insert(import.clone())));
    }

    check_that(
        "no imported file is missing",
        Vec::from_iter(reached.iter().filter(|file| !files::is_file(file))),
        has_length(0),
    );
    check_that("the walk reaches the chunks", &reached, contains("chunks"));
}
