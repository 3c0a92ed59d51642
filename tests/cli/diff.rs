use std::io;
use std::process::Stdio;

#[cfg(unix)]
use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use crate::support::{
    MIDDLE, NEW, OLD, OVERRIDE, PiCopy, RETURNED, build_cli, build_process, resolve_release, run_for_json,
};

const SETTLED: &str = "shapes::events::run::agent_settled";

fn list_changes(report: &Value) -> Vec<Value> {
    report["changes"].as_array().unwrap().iter().map(|it| json!([it["id"], it["change"], it["steps"]])).collect()
}

#[rstest::rstest]
#[case::text(&[], &[
    "What changes from Pi 0.84.2 to 1.11.0\n",
    "\nChanged shape (1)\n\n  `aborted` is new in agent_settled\n",
    "\nFixed (1)\n",
    "    From \"does not hold\" to \"holds\" between 0.87.1 and 0.99.1.\n    - ",
    "\nSummary\nDifferent: 2 of 3 contracts\nUnchanged: 1 (holds: 1)\nNot compared: 0\n",
])]
#[case::markdown(&["--markdown"], &[
    "## What changes from Pi 0.84.2 to 1.11.0\n",
    "\n### Changed shape (1)\n\n- **`aborted` is new in `agent_settled`**\n",
    "between 0.87.1 and 0.99.1.\n  ```diff\n  - ",
    "](https://github.com/earendil-works/pi/blob/v",
    "\n### Summary\n\n- Different: 2 of 3 contracts\n",
])]
fn recorded_releases_need_no_install_and_no_program(#[case] options: &[&str], #[case] expected_parts: &[&str]) {
    let cache = tempfile::tempdir().unwrap();
    let mut diff = build_cli(&["diff", OLD, &format!("v{NEW}"), OVERRIDE, RETURNED, SETTLED]);
    diff.args(options).env("PI_CONFORMANCE_CACHE", cache.path()).env("PATH", "");
    let assertion = diff.assert().code(1).stderr("");
    let output = String::from_utf8_lossy(&assertion.get_output().stdout);
    for expected in expected_parts {
        assert!(output.contains(expected), "no {expected:?} in:\n{output}");
    }
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);
}

#[test]
fn side_that_is_run_names_its_path_and_node() {
    let location = resolve_release(NEW).describe_location();
    build_cli(&["diff", NEW, NEW, OVERRIDE, "--rerun"]).assert().success().stdout(contains(location));
}

#[test]
fn rerun_gives_the_same_changes() {
    let read = run_for_json(&["diff", OLD, MIDDLE, RETURNED], 1);
    let run = run_for_json(&["diff", OLD, MIDDLE, RETURNED, "--rerun"], 1);
    assert_eq!(read["changes"], run["changes"]);
    assert_eq!(json!([read["before"]["run"], run["before"]["run"], run["after"]["run"]]), json!([false, true, true]));
}

#[test]
fn downgrade_turns_a_fix_into_a_regression() {
    let step = json!([{"before": "0.99.1", "after": "0.87.1"}]);
    assert_eq!(list_changes(&run_for_json(&["diff", NEW, OLD, RETURNED], 1)), [json!([RETURNED, "regressed", step])]);
    build_cli(&["diff", MIDDLE, NEW, RETURNED]).assert().success().stdout(contains("Unchanged: 1 (holds: 1)"));
}

#[test]
fn directory_is_run_whichever_version_it_reports() {
    let pi = PiCopy::from_release_without_override();
    let report = run_for_json(&["diff", MIDDLE, pi.path(), OVERRIDE], 1);
    assert_eq!(list_changes(&report), [json!([OVERRIDE, "regressed", [{"before": NEW, "after": pi.path()}]])]);
    assert_eq!(json!([report["before"]["run"], report["after"]["run"]]), json!([false, true]));
}

#[cfg(unix)]
#[test]
fn contract_that_cannot_run_is_not_unchanged() {
    let directory = tempfile::tempdir().unwrap();
    let wrapper = directory.path().join("pi");
    pi_conformance_harness::process::platform::write_launcher(&wrapper, &resolve_release(NEW).command()).unwrap();
    build_cli(&["diff", NEW, wrapper.to_str().unwrap(), "the_entry_is_shipped"])
        .assert()
        .code(125)
        .stdout(contains("Nothing could be compared.").and(contains("package directory")));
}

#[test]
fn closed_pipe_exits_silently_with_141() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let output = build_process(&["diff", OLD, NEW]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(141), Vec::new()));
}
