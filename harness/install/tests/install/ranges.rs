//! Compares `Range` with npm's `semver` package on generated ranges.

use std::process::Command;

use pi_conformance_install::{Cache, Range, Version, run_npm};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::support::TestDirectory;

const SEMVER_VERSION: &str = "7.7.2";
const GENERATED_RANGE_COUNT: usize = 5000;
/// Prints, for each range, null if it is invalid, or else whether each version satisfies it.
const ORACLE_SCRIPT: &str = r#"
    const semver = require("semver");
    const { ranges, versions } = require(process.argv[1]);
    const evaluate = (text) => {
        if (semver.validRange(text) === null) return null;
        const range = new semver.Range(text);
        return versions.map((version) => range.test(version));
    };
    console.log(JSON.stringify(ranges.map(evaluate)));"#;

fn generate_ranges() -> Vec<String> {
    let partial_version = prop_oneof![
        2 => "v?[0-2](\\.[0-2])?(\\.[xX*])?",
        1 => "[xX*](\\.[xX*]){0,2}",
        3 => "v?[0-2]\\.[0-2]\\.[0-2](-(0|rc\\.[12]))?(\\+b)?",
    ];
    let comparator =
        ("(|=|<|<=|>|>=|~|~>|\\^) ?", partial_version.clone()).prop_map(|(operator, version)| operator + &version);
    let comparator_set = prop_oneof![
        5 => prop::collection::vec(comparator, 1..4).prop_map(|comparators| comparators.join(" ")),
        1 => (partial_version.clone(), partial_version).prop_map(|(low, high)| format!("{low} - {high}")),
    ];
    let range = prop::collection::vec(comparator_set, 1..3).prop_map(|sets| sets.join(" || "));
    let mut runner = TestRunner::deterministic();
    (0..GENERATED_RANGE_COUNT).map(|_| range.new_tree(&mut runner).unwrap().current()).collect()
}

fn list_versions() -> Vec<Version> {
    let mut versions = Vec::new();
    for index in 0..64 {
        let release = Version::new(index / 16, index / 4 % 4, index % 4);
        versions.extend([format!("{release}-rc.1").parse().unwrap(), release]);
    }
    versions
}

#[test]
fn ranges_match_the_same_versions_as_in_npm() {
    let mut ranges = generate_ranges();
    let examples = ["<=1.x", ">=1.3.0 <1.0.0", "=*", "", "1 ||", "latest", "workspace:*", "1.2.3.4", ">=", "^1, <2"];
    ranges.extend(examples.map(String::from));
    let versions = list_versions();

    let oracle = Cache::from_env().unwrap().get_or_create_verified_entry("semver", SEMVER_VERSION, |staging| {
        run_npm(None, staging, &["install", &format!("semver@{SEMVER_VERSION}")]).map(drop)
    });
    let oracle = oracle.unwrap();
    let directory = TestDirectory::new();
    let input = directory.write_file("input.json", json!({"ranges": ranges, "versions": versions}).to_string());
    let output =
        Command::new("node").args(["-e", ORACLE_SCRIPT]).arg(input).current_dir(oracle.path()).output().unwrap();
    let expected_results: Vec<Option<Vec<bool>>> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(expected_results.len(), ranges.len());

    let mut mismatches = Vec::new();
    for (text, expected) in ranges.iter().zip(expected_results) {
        let range = Range::parse(text).ok();
        let actual = range.map(|range| Vec::from_iter(versions.iter().map(|version| range.satisfies(version))));
        if actual != expected {
            mismatches.push((text, actual.is_some(), expected.is_some()));
        }
    }
    assert!(mismatches.is_empty(), "(range, valid here, valid in npm): {mismatches:?}");
}
