#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use assert_cmd::Command;
use pi_conformance_install::{Cache, CacheEntry};
use predicates::prelude::*;
use predicates::str::contains;
use rstest::rstest;
use serde_json::{Value, json};

use crate::install::UserEnvironment;
use crate::mock_registry::write_file;
use crate::support::{NEW, OVERRIDE, assert_json_output, build_cli, resolve_release, run_for_json};

const EVIDENCE_FILES: [&str; 2] =
    ["evidence/a-AbC123.run/pi.transcript.jsonl", "evidence/b-AbC123.run/pi.transcript.jsonl"];
const RUN_FILE: &str = "runs/f25ddecb-c0c2-46fb-8133-2b4875f080b1.target";
const FOREIGN_FILES: [&str; 5] =
    ["notes.txt", "pi/mine/file", "evidence/my-backup.run/notes.txt", "runs/build.target", "node-answers/my.answer"];

fn run_cache_command(root: &Path, args: &[&str]) -> Value {
    assert_json_output(build_cli(&["cache", "--json"]).args(args).env("PI_CONFORMANCE_CACHE", root), 0)
}

fn list_labels(items: &Value) -> Vec<String> {
    let format_label = |item: &Value| format!("{}/{}", item["kind"].as_str().unwrap(), item["key"].as_str().unwrap());
    items.as_array().unwrap().iter().map(format_label).collect()
}

fn create_entry(root: &Path, kind: &str, key: &str) -> CacheEntry {
    let build = |staging: &Path| Ok(fs::write(staging.join("file"), [0; 1000])?);
    Cache::new(root).unwrap().get_or_create_entry(kind, key, build).unwrap()
}

fn write_files(root: &Path, paths: &[&str]) {
    for path in paths {
        write_file(&root.join(path), [0; 10]);
    }
}

#[test]
fn prune_keeps_what_is_in_use_requested_or_foreign() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let _in_use = create_entry(root, "pi", "1.10.0");
    for (kind, key) in [("pi", "1.2.0"), ("pi", "1.3.0"), ("compiled", "1.3.0"), ("node", "24"), ("other", "kind")] {
        create_entry(root, kind, key);
    }
    write_files(root, &[&EVIDENCE_FILES[..], &[RUN_FILE], &FOREIGN_FILES].concat());

    let planned = run_cache_command(root, &["prune", "--keep", "v1.3.0", "--dry-run"]);
    let listed = run_cache_command(root, &["list"]);
    let pruned = run_cache_command(root, &["prune", "--keep", "v1.3.0"]);

    assert_eq!(list_labels(&listed["entries"]).len(), 8);
    assert_eq!(listed["entries"][6]["bytes"], 20);
    assert_eq!(list_labels(&pruned["removed"]), ["other/kind", "pi/1.2.0", "evidence/2 failures"]);
    assert_eq!(planned["removed"], pruned["removed"]);
    let remaining = ["compiled/1.3.0", "node/24", "pi/1.3.0", "pi/1.10.0", "runs/1 note"];
    assert_eq!(list_labels(&run_cache_command(root, &["list"])["entries"]), remaining);
    assert_eq!(list_labels(&run_cache_command(root, &["prune"])["kept"]), ["pi/1.10.0", "runs/1 note"]);
    assert!(FOREIGN_FILES.iter().chain(&["pi/1.10.0/file"]).all(|path| root.join(path).exists()));
}

#[test]
fn prune_rejects_a_directory_that_was_never_a_cache() {
    let root = tempfile::tempdir().unwrap();
    let files = ["evidence/experiment.run/data.csv", "runs/build.target"];
    write_files(root.path(), &files);

    let output = build_cli(&["cache", "prune"]).env("PI_CONFORMANCE_CACHE", root.path()).assert();

    output.code(129).stderr(contains("is not a cache"));
    assert!(files.iter().all(|path| root.path().join(path).exists()));
}

#[test]
fn prune_follows_no_link_out_of_the_cache() {
    let [root, outside] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    write_files(outside.path(), &EVIDENCE_FILES);
    symlink(outside.path().join("evidence"), root.path().join("evidence")).unwrap();
    symlink(outside.path(), create_entry(root.path(), "pi", "1.3.0").path().join("link")).unwrap();

    assert_eq!(list_labels(&run_cache_command(root.path(), &["prune"])["removed"]), ["pi/1.3.0"]);
    assert!(outside.path().join(EVIDENCE_FILES[0]).exists());
}

#[test]
fn fetch_continues_after_a_failure() {
    let report = run_for_json(&["cache", "fetch", "./no-such-pi.tgz", NEW], 125);
    assert_eq!(report["fetched"][0]["path"], json!(resolve_release(NEW).package_directory()));
    assert_eq!(report["failed"][0]["target"], "./no-such-pi.tgz");
}

#[rstest]
#[case::edited(r#"echo 'console.log("edited")' > "$PI_UNDER_TEST/dist/cli.js""#)]
#[case::file_removed(r#"rm "$PI_UNDER_TEST/dist/cli.js""#)]
#[case::dotfiles_removed(r#"cd "$PI_CONFORMANCE_CACHE" && rm -r .pi-conformance pi/1.0.0/.pi-conformance-entry"#)]
fn a_damaged_release_is_reinstalled(#[case] script: &str) {
    let user = UserEnvironment::with_one_release();
    user.build_cli(&["exec", "--pi", "1.0.0", "--", "sh", "-c", script]).assert().success();

    user.build_cli(&["exec", "--pi", "1.0.0", "--", "pi"]).assert().stdout("1.0.0\n").stderr(contains("rebuilding"));
    user.build_cli(&["exec", "--pi", "1.0.0", "--", "pi"])
        .assert()
        .stdout("1.0.0\n")
        .stderr(contains("rebuilding").not());
}

#[test]
fn an_entry_restored_without_executable_bits_is_reinstalled() {
    let user = UserEnvironment::new();
    let script = "mkdir source && printf '#!/bin/sh\\necho started' > source/pi && chmod +x source/pi \
                  && tar -czf pi.tgz source";
    Command::new("sh").args(["-c", script]).current_dir(user.resolve_path("project")).assert().success();
    let node = resolve_release(NEW).node.unwrap().path;
    let run_script = |script| {
        user.build_cli(&["exec", "--pi", "pi.tgz", "--", "sh", "-c", script]).env("PI_CONFORMANCE_NODE", &node).assert()
    };

    run_script(r#"chmod -x "$PI_UNDER_TEST""#).success();

    run_script("pi").stdout("started\n");
}

#[test]
fn a_fixture_that_is_missing_from_the_cache_is_restored() {
    let (cache, pi) = (tempfile::tempdir().unwrap(), resolve_release(NEW));
    let mut run = build_cli(&["run", OVERRIDE, "--pi"]);
    run.arg(pi.package_directory().unwrap()).env("PI_CONFORMANCE_CACHE", cache.path());
    run.env("PI_CONFORMANCE_NODE", &pi.node.as_ref().unwrap().path).assert().success();

    for entry in walkdir::WalkDir::new(cache.path().join("fixtures")) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "ts") {
            fs::remove_file(path).unwrap();
        }
    }

    run.assert().success().stderr(contains("rebuilding"));
}

/// Tests that mount a file system in a private mount namespace.
#[cfg(target_os = "linux")]
pub mod mounts {
    use super::*;
    use crate::support::get_executable;

    /// Runs the command with `args` after the shell command `mount`, which applies only to that process.
    pub fn build_cli_with_mount(user: &UserEnvironment, mount: &str, args: &[&str]) -> Command {
        let mut command = std::process::Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", &format!(r#"{mount} && exec "$@""#), "sh"]);
        user.configure_command(command.arg(get_executable()).args(args));
        command.into()
    }

    #[test]
    fn a_full_cache_disk_is_named() {
        let user = UserEnvironment::with_one_release();
        let mount = "mkdir ../cache && mount -t tmpfs -o size=12k none ../cache";
        let output = build_cli_with_mount(&user, mount, &["cache", "fetch", "1.0.0"]).assert();
        output.code(125).stderr(contains("no space left on the disk while writing to the cache"));
    }

    #[rstest]
    fn admit_works_with_a_read_only_cache(#[values(false, true)] is_warm: bool) {
        let (user, pi) = (UserEnvironment::new(), resolve_release(NEW));
        let args = ["admit", "--pi", pi.package_directory().unwrap().to_str().unwrap()];
        let node = &pi.node.as_ref().unwrap().path;
        if is_warm {
            user.build_cli(&args).env("PI_CONFORMANCE_NODE", node).assert().success();
        }
        let mount = "mkdir -p ../cache && mount --bind -o ro ../cache ../cache";
        build_cli_with_mount(&user, mount, &args).env("PI_CONFORMANCE_NODE", node).assert().success();
    }
}
