use pi_conformance_harness::install::TargetOrigin;
use pi_conformance_harness::prelude::*;

use super::read_closure;

/// Every package that Pi requires in production, directly or not, resolves from the package that requires it.
#[contract(source = "package.json", needs = "package", gate = "QG-003", is_packaging = true)]
async fn every_dependency_resolves() {
    let closure = read_closure();

    check_that("no required package is missing", &closure.unresolved, has_length(0));
    check_that("the walk reaches the dependencies", closure.dependency_count(), is_at_least(1));
}

/// Every dependency resolves to a version in the range that asks for it, unless Pi's manifest overrides that range.
#[contract(source = "package.json", needs = "package", gate = "QG-003", is_packaging = true)]
async fn every_dependency_is_in_range() {
    // Where the registry lacks a release's sibling, our install puts another in its place, which is not Pi's doing.
    let has_stand_ins = get_target().origin == TargetOrigin::Release && !get_target().inexact.is_empty();
    let mut strays = read_closure().out_of_range;
    strays.retain(|stray| !(has_stand_ins && stray.starts_with("@earendil-works/")));

    check_that("no package has another version", strays, has_length(0));
}
