use pi_conformance_harness::install::{DependencyClosure, Shrinkwrap, check_lockfile_with_npm_ci, files};
use pi_conformance_harness::prelude::*;

use super::{check_readable, read_closure};

fn read_shrinkwrap(closure: &DependencyClosure) -> Shrinkwrap {
    let found = Shrinkwrap::from_closure(closure);
    require_feature("a shrinkwrap", found.is_some(), eq(true));
    check_readable("the shrinkwrap", found.unwrap_or_else(|| unreachable!("it is required")))
}

/// The entries with no SHA-512, among Pi's own packages or among the others.
fn list_without_integrity(own: bool) -> Vec<String> {
    let shrinkwrap = read_shrinkwrap(&read_closure());
    let entries = Vec::from_iter(shrinkwrap.entries().filter(|it| it.name.starts_with("@earendil-works/") == own));
    assert_precondition("there are such entries", entries.len(), is_at_least(1));
    let unhashed = entries.iter().filter(|it| !it.integrity.as_ref().is_some_and(|hash| hash.starts_with("sha512-")));
    unhashed.map(|it| it.name.clone()).collect()
}

/// Checks that `npm ci --omit=dev` takes the shrinkwrap beside `manifest`.
fn check_npm_ci(manifest: &Value) {
    read_shrinkwrap(&read_closure());
    let lockfile = check_readable("the shrinkwrap", files::read_file(&get_package_directory().join(Shrinkwrap::FILE)));

    let result = check_lockfile_with_npm_ci(get_target().node.as_ref(), &get_temp_directory(), manifest, &lockfile);

    assert_precondition("npm runs", result.as_ref().err().map(|error| format!("{error:#}")), is_missing());
    check_that("npm's objection to the shrinkwrap", result.ok(), is_missing());
}

/// Every entry of the shrinkwrap that is meant for this platform is installed at its version, nested or flattened.
#[contract(source = "CHANGELOG.md#0.75.4 CHANGELOG.md#1.0.1", needs = "package", gate = "QG-003", is_packaging = true)]
async fn every_applicable_entry_is_installed() {
    let closure = read_closure();
    let shrinkwrap = read_shrinkwrap(&closure);

    check_that("some entries apply", shrinkwrap.list_applicable_entries(&closure).len(), is_at_least(1));
    check_that("none is missing or has another version", shrinkwrap.list_unmet_entries(&closure), has_length(0));
}

/// The shrinkwrap pins every third-party package by its SHA-512 integrity.
#[contract(source = "CHANGELOG.md#0.75.4", needs = "package", gate = "QG-001", is_packaging = true)]
async fn third_parties_have_an_integrity() {
    check_that("no entry lacks its hash", list_without_integrity(false), has_length(0));
}

/// The shrinkwrap pins Pi's sibling packages by their SHA-512 integrity.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/6497",
    disputed = "https://github.com/earendil-works/pi/issues/6969",
    needs = "package"
)]
async fn siblings_have_an_integrity() {
    check_that("no entry lacks its hash", list_without_integrity(true), has_length(0));
}

/// `npm ci --omit=dev` accepts the package as it is shipped.
#[contract(source = "CHANGELOG.md#0.75.4", contradicts = "CHANGELOG.md#0.75.4", needs = "package npm")]
async fn npm_ci_accepts_the_package() {
    check_npm_ci(&read_manifest());
}

/// `npm ci --omit=dev` accepts a copy of the package whose manifest has no `devDependencies`.
#[contract(source = "CHANGELOG.md#0.75.4", needs = "package npm")]
async fn npm_ci_accepts_it_without_dev_dependencies() {
    let mut production = read_manifest();
    production["devDependencies"] = json!({});

    check_npm_ci(&production);
}
