use std::fs;
use std::path::PathBuf;

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::json;
use tempfile::TempDir;

use crate::record::ENTRY;
use crate::support::{BUNDLE, MIDDLE, NEW, OLD, OVERRIDE, PiCopy, RETURNED, build_cli, resolve_release, run_for_json};

/// Upstream disputes it, so `--expect holds` skips it.
const DISPUTED: &str = "null_line_is_survived";

fn create_junit_path() -> (TempDir, PathBuf) {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("new directory/junit.xml");
    (directory, path)
}

#[test]
fn known_bug_passes_and_is_shown_in_the_output_and_in_junit() {
    let (_directory, junit_path) = create_junit_path();
    build_cli(&["run", "--pi", OLD, RETURNED, ENTRY, "--junit", junit_path.to_str().unwrap()])
        .assert()
        .success()
        .stdout(contains(format!("PASS {RETURNED} [known not to hold]")))
        .stdout(contains("holds: 1, does not hold: 1"));
    assert!(fs::read_to_string(junit_path).unwrap().contains("<system-out>[known not to hold]"));
}

#[test]
fn every_form_of_result_names_the_resolved_path_and_node() {
    let target = resolve_release(NEW);
    let location = target.describe_location();
    let (_directory, junit_path) = create_junit_path();
    let args = ["run", "--pi", NEW, ENTRY, "--junit", junit_path.to_str().unwrap()];
    build_cli(&args).assert().success().stdout(contains(&location));
    assert!(fs::read_to_string(&junit_path).unwrap().contains(&location));
    assert_eq!(run_for_json(&args, 0)["pi"]["location"], json!(target.location()));
}

#[test]
fn regression_is_explained() {
    let pi = PiCopy::from_release_without_override();
    let assertion = build_cli(&["run", "--pi", pi.path(), OVERRIDE]).assert().code(1);
    let output = String::from_utf8_lossy(&assertion.get_output().stdout);
    for expected in [
        format!("FAIL {OVERRIDE} [does not hold, regressed]"),
        format!("Change: regressed against {NEW}."),
        "contract: tests/contracts/extensions/tool_errors.rs".into(),
        format!("--- recorded on {NEW}\n  +++ this run"),
        "-holds\n  +does not hold".into(),
        "rerun:    pi-conformance run --pi ".into(),
        format!("bisect:   pi-conformance bisect {OVERRIDE}"),
        format!("compared with {NEW}: 1 not as expected"),
    ] {
        assert!(output.contains(&expected), "no {expected:?} in:\n{output}");
    }
    let evidence = output.lines().find_map(|line| line.trim().strip_prefix("evidence: ")).unwrap();
    assert!(fs::read_to_string(format!("{evidence}/pi.transcript.jsonl")).unwrap().contains("tool_execution_end"));
    assert!(fs::read_to_string(format!("{evidence}/pi.requests.jsonl")).unwrap().contains("/v1/messages"));
    fs::remove_dir_all(evidence).unwrap();
}

#[test]
fn hang_does_not_hold() {
    let pi = PiCopy::from_release_without_settled_event();
    build_cli(&["run", "--pi", pi.path(), "unicode_separators_survive_inbound"])
        .env("PI_CONFORMANCE_TIMEOUT_MS", "20000")
        .assert()
        .code(1)
        .stdout(contains("[does not hold, regressed]").and(contains("never: agent_settled")));
}

#[test]
fn stops_after_ten_timeouts_at_one_wait() {
    // The startup check of a release is cached, so the second run reaches the contracts despite its timeout.
    build_cli(&["run", "--pi", NEW, ENTRY]).assert().success();
    build_cli(&["run", "--pi", NEW, "tools::*", "--timeout-ms", "1", "--jobs", "1"])
        .assert()
        .code(125)
        .stdout(contains("10 not as expected").and(contains(" cancelled")))
        .stderr(contains("10 contracts in a row timed out waiting for"));
}

#[test]
fn another_release_can_be_expected() {
    let output = run_for_json(&["run", "--pi", MIDDLE, "--expect", OLD, OVERRIDE, RETURNED], 1);
    let contracts = output["contracts"].as_array().unwrap().iter();
    let rows: Vec<_> = contracts.map(|it| json!([it["id"], it["outcome"], it["as_expected"], it["change"]])).collect();
    assert_eq!(rows, [json!([OVERRIDE, "holds", true, null]), json!([RETURNED, "holds", false, "fixed"])]);
}

#[test]
fn run_and_diff_classify_a_new_feature_alike() {
    let id = "extensions::api::registers_an_mcp_server";
    assert_eq!(run_for_json(&["run", "--pi", NEW, "--expect", OLD, id], 1)["contracts"][0]["change"], "new");
    assert_eq!(run_for_json(&["diff", OLD, NEW, id], 1)["changes"][0]["change"], "new");
}

#[test]
fn expecting_holds_fails_a_known_bug() {
    let (_directory, junit_path) = create_junit_path();
    build_cli(&["run", "--pi", OLD, "--junit", junit_path.to_str().unwrap(), RETURNED])
        .env("PI_CONFORMANCE_EXPECT", "holds")
        .assert()
        .code(1);
    assert!(fs::read_to_string(junit_path).unwrap().contains(r#"tests="1" skipped="0" failures="1""#));
}

#[test]
fn summary_counts_skips_and_no_skips_makes_them_inconclusive() {
    let args = ["run", "--pi", OLD, "--expect", "holds", ENTRY, DISPUTED];
    let summary =
        contains("1 as expected, 1 skipped").and(contains("1 skipped: upstream disputes the rule; `--expect"));
    build_cli(&args).assert().success().stdout(summary);
    build_cli(&args).arg("--no-skips").assert().code(125);
    build_cli(&["run", "--pi", OLD, "--expect", "holds", DISPUTED])
        .assert()
        .code(125)
        .stdout(contains("as expected").not());
}

#[test]
fn failure_to_start_removes_the_previous_junit_report() {
    let (directory, junit_path) = create_junit_path();
    let run_on = |pi: &str| build_cli(&["run", "--pi", pi, ENTRY, "--junit", junit_path.to_str().unwrap()]).assert();
    run_on(NEW).success();
    run_on(directory.path().to_str().unwrap()).code(125);
    assert!(!junit_path.exists());
}

#[test]
fn unusable_junit_path_is_found_before_the_run() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "mine").unwrap();
    let run_with = |path: PathBuf| build_cli(&["run", "--pi", NEW, ENTRY, "--junit"]).arg(path).assert();
    run_with(file.path().join("junit.xml")).code(125).stdout("");
    run_with(file.path().into()).code(129).stdout("");
    assert_eq!(fs::read_to_string(&file).unwrap(), "mine");
}

#[test]
fn junit_report_has_no_character_that_xml_forbids() {
    let pi = PiCopy::from_release(NEW).with_edit(BUNDLE, "isError:hookResult?.isError??isError", r#"isError:"\uffff""#);
    let (_directory, junit_path) = create_junit_path();
    build_cli(&["run", "--pi", pi.path(), OVERRIDE, "--junit", junit_path.to_str().unwrap()]).assert().code(1);
    let xml = fs::read_to_string(junit_path).unwrap();
    assert!(!xml.contains('\u{ffff}') && xml.contains("ffff"), "{xml}");
}

#[test]
fn version_between_two_releases_names_the_one_that_it_matches() {
    let pi = PiCopy::from_release(NEW).with_version("0.90.0");
    build_cli(&["run", "--pi", pi.path(), RETURNED]).assert().success().stdout(contains("[like 0.99.1]"));
}

#[test]
fn pi_that_exits_at_startup_passes_nothing() {
    let exit_statement = r#"console.error("no luck\x1b[2J"); process.exit(3);"#;
    let pi = PiCopy::from_release(NEW).with_edit(BUNDLE, "enableCompileCache();", exit_statement);
    build_cli(&["run", "--pi", pi.path(), ENTRY])
        .assert()
        .code(125)
        .stdout("")
        .stderr(contains("exited with code 3").and(contains(r"no luck\u{1b}[2J")));
}

#[test]
fn directory_without_pi_is_inconclusive() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().to_str().unwrap();
    build_cli(&["run", "--pi", path]).assert().code(125).stdout("").stderr(contains(path));
}

#[rstest::rstest]
#[case("--pi", "PI_UNDER_TEST")]
#[case("--sha256", "PI_CONFORMANCE_SHA256")]
#[case("--expect", "PI_CONFORMANCE_EXPECT")]
#[case("--timeout-ms", "PI_CONFORMANCE_TIMEOUT_MS")]
fn empty_flag_is_an_error_and_empty_variable_is_unset(#[case] flag: &str, #[case] variable: &str) {
    build_cli(&["run", ENTRY, flag, ""]).assert().code(129).stdout("").stderr(contains(flag));
    build_cli(&["run", ENTRY]).env(variable, " ").assert().code(129).stderr(contains(variable));
    build_cli(&["run", ENTRY]).env(variable, "").assert().success();
}

#[rstest::rstest]
#[case(&["run", "no_such_contract"])]
#[case(&["run", "--pi", NEW, "--expect", "9.9.9"])]
#[case(&["run", "--expect", "maybe"])]
#[case(&["run", "--no-such-flag"])]
#[case(&["diff", NEW])]
#[case(&["diff", OLD, "^1.3"])]
#[case(&["bisect"])]
#[case(&["bisect", OVERRIDE, "--", "true"])]
#[case(&["exec"])]
#[case(&[])]
fn usage_error_exits_with_129(#[case] args: &[&str]) {
    build_cli(args).assert().code(129).stdout("");
}
