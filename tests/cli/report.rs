//! `ci/report-page` tests the page itself, in a browser.

use std::fs;

use predicates::str::contains;
use serde_json::Value;

use crate::support::{NEW, OLD, RETURNED, build_cli};

#[test]
fn page_and_json_have_the_ledger() {
    let directory = tempfile::tempdir().unwrap();
    build_cli(&["report", "--out", "new/site", RETURNED]).current_dir(&directory).assert().success();

    let [page, data] =
        ["index.html", "report.json"].map(|it| fs::read_to_string(directory.path().join("new/site").join(it)).unwrap());
    assert!(page.contains(&data));
    let data: Value = serde_json::from_str(&data).unwrap();
    let get_status = |version: &str| {
        let column = data["releases"].as_array().unwrap().iter().position(|it| it["version"] == version).unwrap();
        &data["contracts"][0]["cells"][column]["status"]
    };
    assert_eq!([OLD, "0.99.1", NEW].map(get_status), ["does_not_hold", "fixed", "holds"]);
}

#[test]
fn output_directory_that_is_a_file_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    build_cli(&["report", "--out", path]).assert().code(125).stderr(contains(path));
}

#[test]
fn finding_has_a_command_that_reproduces_it() {
    let site = tempfile::tempdir().unwrap();
    let (broken, disputed) = ("import_meta_resolve", "null_line_is_survived");
    build_cli(&["report", "--out", site.path().to_str().unwrap(), broken, disputed, RETURNED]).assert().success();

    let data: Value = serde_json::from_slice(&fs::read(site.path().join("report.json")).unwrap()).unwrap();
    let [finding] = &data["findings"].as_array().unwrap()[..] else { panic!("{}", data["findings"]) };
    let words = Vec::from_iter(finding["reproduce"].as_str().unwrap().split(' ').skip(1));
    build_cli(&words).assert().code(1).stdout(contains(broken)).stdout(contains("does not hold"));
}

#[rstest::rstest]
fn refuses_to_overwrite_a_foreign_file(#[values("index.html", "report.json")] name: &str) {
    let site = tempfile::tempdir().unwrap();
    fs::write(site.path().join(name), "{}").unwrap();
    build_cli(&["report", RETURNED, "--out"]).arg(site.path()).assert().code(129).stderr(contains(name));
    assert_eq!(fs::read_to_string(site.path().join(name)).unwrap(), "{}");
    assert_eq!(site.path().read_dir().unwrap().count(), 1);
}

#[test]
fn replaces_its_own_files() {
    let site = tempfile::tempdir().unwrap();
    build_cli(&["report", "rpc::*", "--out"]).arg(site.path()).assert().success();
    build_cli(&["report", RETURNED, "--out"]).arg(site.path()).assert().success();
    assert!(fs::read_to_string(site.path().join("index.html")).unwrap().contains(RETURNED));
}
