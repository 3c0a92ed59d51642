//! Checksums, and compiling a package with Bun.

use std::fs;

use pi_conformance_install::{Cache, TargetKind};
use pi_conformance_ledger::{LedgerRow, STANDALONE_VARIANT, Snapshot, Version};
use predicates::str::contains;
use tempfile::TempDir;

use crate::record::TestCheckout;
use crate::support::{NEW, PiCopy, build_cli, resolve_release};

const CONTRACT: &str = "extensions::before_agent_start::fires_for_a_prompt";

/// An executable that only creates the file `ran`, and its SHA-256 according to `sha256sum`.
#[cfg(target_os = "linux")]
fn write_marker_executable(directory: &TempDir) -> (String, String) {
    use std::os::unix::fs::PermissionsExt;
    let program = directory.path().join("pi");
    fs::write(&program, format!("#!/bin/sh\n: >{:?}\n", directory.path().join("ran"))).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let sum = std::process::Command::new("sha256sum").arg(&program).output().unwrap().stdout;
    (program.display().to_string(), String::from_utf8_lossy(&sum[..64]).into())
}

#[test]
#[cfg(target_os = "linux")]
fn executable_runs_only_with_the_right_checksum() {
    let directory = TempDir::new().unwrap();
    let (program, sum) = write_marker_executable(&directory);
    let run = |sum: &str| build_cli(&["run", "--pi", &program, "--sha256", sum, CONTRACT]).assert().code(125);

    run(&"0".repeat(64)).stderr(contains(format!("was not run: its SHA-256 is {sum}")));
    assert!(!directory.path().join("ran").exists());

    run(&sum.to_uppercase()).stderr(contains("does not start"));
    assert!(directory.path().join("ran").exists());
}

#[test]
fn checksum_must_be_valid_and_be_for_a_file() {
    let sum = "0".repeat(64);
    build_cli(&["run", "--pi", "pi.tar.gz", "--sha256", "abc"]).assert().code(129).stderr(contains("64 hexadecimal"));
    build_cli(&["run", "--pi", ".", "--sha256", &sum]).assert().code(129).stderr(contains("is neither"));
    build_cli(&["run", "--pi", NEW])
        .env("PI_CONFORMANCE_SHA256", sum)
        .assert()
        .code(129)
        .stderr(contains("is neither"));
}

#[test]
fn directory_is_compiled_again_after_an_edit() {
    let (pi, scratch, cache) = (PiCopy::from_release(NEW), TempDir::new().unwrap(), Cache::from_env().unwrap());
    for word in ["first", "second"] {
        fs::write(pi.resolve_path("dist/bun/cli.js"), format!("console.log({word:?})")).unwrap();
        let build = resolve_release(pi.path()).build_standalone(&cache, scratch.path()).unwrap();
        let TargetKind::Standalone(program) = build.form else { panic!("{build} is no standalone") };
        assert_cmd::Command::new(program).assert().stdout(format!("{word}\n"));
    }
}

#[test]
fn standalone_is_recorded_only_where_it_differs() {
    let checkout = TestCheckout::new();
    let version: Version = NEW.parse().unwrap();
    let record_standalone = |release| checkout.run_cli(&["record", "--standalone", release, CONTRACT]);
    record_standalone("1.10.0").code(129).stderr(contains("not a recorded release"));
    record_standalone(NEW).code(125).stderr(contains("on the packages first"));

    checkout.run_cli(&["record", CONTRACT, "--releases", NEW]).success();
    record_standalone(NEW).success().stdout(contains("changed: 0")).stderr(contains("not an official archive"));
    let recorded_row = checkout.read_row(CONTRACT);
    assert!(recorded_row.variants.is_empty());

    let other_snapshot: Snapshot = "absent".parse().unwrap();
    let replace_cell = |row: &mut LedgerRow| row.cells.extend([(version.clone(), other_snapshot.into())]);
    checkout.ledger_directory().update_row(CONTRACT, replace_cell).unwrap();
    record_standalone(NEW).success().stdout(contains("differs from"));
    let row = checkout.read_row(CONTRACT);
    assert_eq!(row.get_snapshot(&version, Some(STANDALONE_VARIANT)), recorded_row.get_snapshot(&version, None));
}
