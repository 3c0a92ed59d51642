use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use assert_cmd::assert::Assert;
use pi_conformance::SUITE;
use pi_conformance_ledger::{Cell, Ledger, LedgerDirectory, LedgerRow, MissingReason, get_row_path};
use predicates::prelude::*;
use predicates::str::contains;
use tempfile::TempDir;

use crate::support::{CHECKOUT, MIDDLE, NEW, OLD, OVERRIDE, build_cli, build_process, copy_tree, wait_until};

/// It only reads the package, and its snapshot changes between `OLD` and `MIDDLE`.
pub const ENTRY: &str = "package::bundle::the_entry_is_shipped";

/// The real contracts and fixtures, with a format 1 ledger that has three releases and no row.
pub struct TestCheckout(TempDir);

impl TestCheckout {
    pub fn new() -> Self {
        let checkout = Self(TempDir::new().unwrap());
        for directory in ["tests/contracts", "fixtures"] {
            copy_tree(&Path::new(CHECKOUT).join(directory), &checkout.resolve_path(directory));
        }
        fs::copy(Path::new(CHECKOUT).join("rustfmt.toml"), checkout.resolve_path("rustfmt.toml")).unwrap();
        let releases = [OLD, MIDDLE, NEW].map(|version| format!("[[release]]\nversion = \"{version}\"\n"));
        checkout.write_file("snapshots/releases.toml", &format!("format = 1\n{}", releases.concat()));
        checkout
    }

    pub fn resolve_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write_file(&self, path: &str, text: &str) {
        let path = self.resolve_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn run_cli(&self, args: &[&str]) -> Assert {
        build_cli(args).current_dir(self.resolve_path("tests")).assert()
    }

    pub fn ledger_directory(&self) -> LedgerDirectory {
        LedgerDirectory::new(self.resolve_path("snapshots"))
    }

    pub fn read_ledger(&self) -> Ledger {
        self.ledger_directory().read().unwrap()
    }

    pub fn read_row(&self, id: &str) -> LedgerRow {
        self.read_ledger().rows()[id].clone()
    }

    fn read_cell(&self, id: &str, release: &str) -> Cell {
        self.read_row(id).cells[&release.parse().unwrap()].clone()
    }
}

fn get_shipped_cell(id: &str, release: &str) -> Cell {
    SUITE.load_stored_row(id).unwrap().rows()[id].cells[&release.parse().unwrap()].clone()
}

#[test]
fn writes_one_file_with_a_snapshot_for_each_change() {
    let checkout = TestCheckout::new();
    checkout.run_cli(&["record", ENTRY]).success().stderr(contains("recording 3 cells of 1 contract on 3 releases"));

    let text = fs::read_to_string(checkout.resolve_path("snapshots").join(get_row_path(ENTRY))).unwrap();
    let headings: Vec<&str> = text.lines().filter(|line| line.starts_with("== ")).collect();
    assert_eq!(headings, [format!("== since {OLD}"), format!("== since {MIDDLE}")]);
    for release in [OLD, MIDDLE, NEW] {
        assert_eq!(checkout.read_cell(ENTRY, release), get_shipped_cell(ENTRY, release));
    }
    assert_eq!(checkout.read_ledger().rows().len(), 1);
}

#[test]
fn releases_that_were_not_chosen_are_missing_until_filled() {
    let checkout = TestCheckout::new();
    checkout.run_cli(&["record", ENTRY, "--releases", MIDDLE]).success().stdout(contains("missing (not recorded)"));
    for release in [OLD, NEW] {
        assert_eq!(checkout.read_cell(ENTRY, release), Cell::Missing(MissingReason::NotRecorded));
    }

    checkout.run_cli(&["record", ENTRY, "--missing"]).success().stderr(contains("recording 2 cells"));
    assert_eq!(checkout.read_row(ENTRY).snapshots().count(), 3);
    checkout.run_cli(&["record", ENTRY, "--missing"]).success().stderr("");
}

#[test]
fn stale_row_keeps_none_of_its_cells() {
    let checkout = TestCheckout::new();
    checkout.run_cli(&["record", ENTRY]).success();
    let fingerprint = checkout.read_row(ENTRY).fingerprint;
    checkout.ledger_directory().update_row(ENTRY, |row| row.fingerprint = Some("0".into())).unwrap();

    checkout.run_cli(&["record", ENTRY, "--missing", "--releases", NEW]).success();

    assert_eq!(checkout.read_row(ENTRY).fingerprint, fingerprint);
    assert_eq!(checkout.read_cell(ENTRY, OLD), Cell::Missing(MissingReason::NotRecorded));
    assert_eq!(checkout.read_cell(ENTRY, NEW), get_shipped_cell(ENTRY, NEW));
}

#[test]
fn format_1_row_keeps_its_cells_and_reruns_only_the_outdated_one() {
    let checkout = TestCheckout::new();
    let stem = get_row_path(OVERRIDE).with_extension("").display().to_string();
    checkout.write_file(&format!("snapshots/{stem}@{OLD}.snap"), "---\n---\nabsent\n  lacks: x\n");
    checkout.write_file(&format!("snapshots/{stem}@{NEW}.snap"), "---\n---\ndoes not hold\n  failed: x\n");
    let old_cell = checkout.read_cell(OVERRIDE, MIDDLE);

    checkout.run_cli(&["record", OVERRIDE, "--missing"]).success().stderr(contains("recording 1 cell "));

    assert_eq!(checkout.read_cell(OVERRIDE, MIDDLE), old_cell);
    assert_eq!(checkout.read_cell(OVERRIDE, NEW), get_shipped_cell(OVERRIDE, NEW));
    let row = checkout.read_row(OVERRIDE);
    assert!(row.fingerprint.is_some() && !row.fixtures.is_empty(), "{row:?}");
}

#[test]
fn inconclusive_run_leaves_a_missing_cell_and_replaces_no_snapshot() {
    let checkout = TestCheckout::new();
    checkout.run_cli(&["record", OVERRIDE, "--releases", &format!("{MIDDLE},{NEW}")]).success();
    let make_missing = |row: &mut LedgerRow| drop(row.cells.remove(&NEW.parse().unwrap()));
    checkout.ledger_directory().update_row(OVERRIDE, make_missing).unwrap();

    let args = ["record", OVERRIDE, "--releases", &format!(">={MIDDLE}"), "--timeout-ms", "1"];
    checkout.run_cli(&args).code(125).stdout(contains("not recorded: 1"));

    assert_eq!(checkout.read_cell(OVERRIDE, MIDDLE), get_shipped_cell(OVERRIDE, MIDDLE));
    assert_eq!(checkout.read_cell(OVERRIDE, NEW), Cell::Missing(MissingReason::Inconclusive));
}

#[test]
fn inconclusive_contract_does_not_block_a_new_release() {
    let checkout = TestCheckout::new();
    checkout.write_file("snapshots/releases.toml", &format!("format = 2\n[[release]]\nversion = \"{MIDDLE}\"\n"));
    checkout.run_cli(&["record", ENTRY, OVERRIDE]).success();
    // This caches the startup check, which would not pass within the timeout.
    build_cli(&["run", "--pi", NEW, ENTRY]).assert().success();

    let args = ["record", "--add", NEW, ENTRY, OVERRIDE, "--timeout-ms", "1"];
    checkout.run_cli(&args).success().stdout(contains("not recorded: 1")).stderr(contains(OVERRIDE));

    assert_eq!(checkout.read_cell(ENTRY, NEW), get_shipped_cell(ENTRY, NEW));
    assert_eq!(checkout.read_cell(OVERRIDE, NEW), Cell::Missing(MissingReason::Inconclusive));
}

#[test]
fn killed_recording_keeps_finished_rows_and_resumes() {
    let checkout = TestCheckout::new();
    let args = ["record", "extensions::tool_errors::a_hook_overrides_is_error", "--releases", NEW, "--jobs", "1"];
    let mut command = build_process(&args);
    let mut recording = command.current_dir(checkout.resolve_path(".")).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the journal has a row", || {
        let mut entries = fs::read_dir(checkout.resolve_path(".")).unwrap().map(Result::unwrap);
        entries.find(|it| it.file_name().to_string_lossy().contains("journal") && it.metadata().unwrap().len() > 0)
    });
    recording.kill().unwrap();
    recording.wait().unwrap();
    let finished_count = checkout.read_ledger().rows().len();
    assert!(finished_count > 0);

    checkout.run_cli(&args).success().stderr(contains("resuming after"));
    assert!(checkout.read_ledger().rows().len() > finished_count);
    checkout.run_cli(&args).success().stderr(contains("resuming").not());
}

#[test]
fn refuses_an_install_with_other_dependencies_unless_the_whole_release_is_added_again() {
    let checkout = TestCheckout::new();
    let index = format!("format = 1\n[[release]]\nversion = \"{NEW}\"\ninexact = [\"A sibling is newer.\"]\n");
    checkout.write_file("snapshots/releases.toml", &index);
    for args in [&["record", ENTRY][..], &["record", "--add", NEW, ENTRY]] {
        checkout.run_cli(args).code(125).stderr(contains(format!("`record --add {NEW}`")));
    }

    let mut process = build_process(&["record", "--add", NEW]);
    let mut child = process.current_dir(checkout.resolve_path("")).stderr(Stdio::null()).spawn().unwrap();
    let is_replaced = || checkout.read_ledger().releases()[&NEW.parse().unwrap()].inexact.is_empty();
    wait_until("the release is replaced", || is_replaced().then_some(()));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn refuses_an_install_that_is_not_the_recorded_one() {
    let checkout = TestCheckout::new();
    let index = format!("format = 1\n[[release]]\nversion = \"{NEW}\"\nintegrity = \"sha512-other\"\n");
    checkout.write_file("snapshots/releases.toml", &index);
    checkout
        .run_cli(&["record", ENTRY])
        .code(125)
        .stderr(contains("not the recorded one").and(contains("sha512-other")));
    assert!(checkout.read_ledger().rows().is_empty());
}

#[test]
fn refuses_a_checkout_with_other_fixtures() {
    let checkout = TestCheckout::new();
    checkout.write_file("fixtures/extensions/observer.ts", "");
    checkout.run_cli(&["record", ENTRY]).code(125).stderr(contains("observer.ts"));
}

#[test]
fn rejects_a_path_an_unrecorded_release_and_a_directory_outside_a_checkout() {
    let checkout = TestCheckout::new();
    checkout.run_cli(&["record", "--add", "."]).code(129).stderr(contains("is a path"));
    checkout.run_cli(&["record", "--releases", "9.9.9"]).code(129).stderr(contains("no recorded release"));
    checkout.run_cli(&["record", "--releases", ""]).code(129);
    let other_directory = TempDir::new().unwrap();
    build_cli(&["record"]).current_dir(&other_directory).assert().code(129).stderr(contains("checkout"));
}
