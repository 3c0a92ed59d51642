use std::fs;

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::Value;

use crate::record::{ENTRY, TestCheckout};
use crate::support::NEW;

fn run_check_step(checkout: &TestCheckout, step_name: &str) -> Value {
    let assertion = checkout.run_cli(&["check", ENTRY, "--json"]);
    let output: Value = serde_json::from_slice(&assertion.get_output().stdout).unwrap();
    output["steps"].as_array().unwrap().iter().find(|step| step["name"] == step_name).unwrap().clone()
}

#[rstest::rstest]
#[case::check("check", 1)]
#[case::run("run", 129)]
#[case::record("record", 125)]
fn names_a_forgotten_mod_line_despite_a_filter(#[case] subcommand: &str, #[case] expected_code: i32) {
    let checkout = TestCheckout::new();
    checkout.write_file("tests/contracts/rpc/forgotten.rs", "");
    let assertion = checkout.run_cli(&[subcommand, "rpc::forgotten"]).code(expected_code);
    let output = assertion.get_output();
    let text = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    assert!(text.contains("add `mod forgotten;` to tests/contracts/rpc"), "{text}");
}

#[test]
fn ledger_step_fails_on_an_absent_or_stale_row_but_not_on_missing_cells() {
    let checkout = TestCheckout::new();
    assert!(run_check_step(&checkout, "ledger")["problems"][0].as_str().unwrap().contains("is not recorded"));

    checkout.run_cli(&["record", ENTRY, "--releases", NEW]).success();
    assert_eq!(run_check_step(&checkout, "ledger")["status"], "passed");

    checkout.ledger_directory().update_row(ENTRY, |row| row.fingerprint = Some("0".into())).unwrap();
    checkout.run_cli(&["check", ENTRY]).code(1).stdout(contains("stale row").and(contains("record --missing")));
}

#[test]
fn format_step_fails_on_unformatted_code() {
    let checkout = TestCheckout::new();
    checkout.write_file("rustfmt.toml", "max_width = 60");
    let step = run_check_step(&checkout, "format");
    assert_eq!(step["status"], "failed");
    assert!(step["problems"][0].as_str().unwrap().contains("cargo fmt"));
}

#[test]
fn fixtures_step_is_inconclusive_without_its_tools_and_fails_with_them() {
    let checkout = TestCheckout::new();
    let step = run_check_step(&checkout, "fixtures");
    assert_eq!(step["status"], "inconclusive");
    assert!(step["problems"][0].as_str().unwrap().contains("npm ci"));

    fs::create_dir_all(checkout.resolve_path("node_modules/.bin")).unwrap();
    checkout.write_file("package.json", r#"{"scripts": {"check": "echo type error&& exit 2"}}"#);
    let step = run_check_step(&checkout, "fixtures");
    assert_eq!(step["status"], "failed");
    assert!(step["problems"][0].as_str().unwrap().contains("type error"));
}
