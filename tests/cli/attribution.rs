//! A fault of Pi is reported as Pi's, and a fault of the machine is inconclusive.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use assert_cmd::Command;
use pi_conformance_harness::check_sandbox;
use pi_conformance_harness::process::platform::write_launcher;
use predicates::prelude::*;
use predicates::str::contains;
use tempfile::TempDir;

use crate::support::{BUNDLE, NEW, PiCopy, build_cli, get_executable, resolve_release};

const TURN_CONTRACT: &str = "rpc::lifecycle::prompt_is_accepted_then_settles";
const SESSION_CONTRACT: &str = "sessions::reopen::keeps_the_session_id";
const GREP_CONTRACT: &str = "tools::search::grep_returns_matching_lines";

fn write_script(path: &Path, body: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn prepend_path(directory: impl AsRef<Path>) -> String {
    format!("{}:{}", directory.as_ref().display(), env::var("PATH").unwrap())
}

#[test]
fn member_missing_from_ctx_is_a_regression() {
    let pi = PiCopy::from_release(NEW).with_edit(
        BUNDLE,
        "isIdle:()=>(runner.assertActive()",
        "isGone:()=>(runner.assertActive()",
    );
    let mut run = build_cli(&["run", "--pi", pi.path(), "extensions::before_agent_start::fires_for_a_prompt"]);
    run.assert().code(1).stdout(contains("lacks: ctx.isIdle").and(contains("a fixture is broken").not()));
}

#[test]
fn pi_that_waits_on_a_timer_is_not_hung() {
    let settle = r#",this._emit({type:"agent_settled",aborted})"#;
    let pi = PiCopy::from_release(NEW).with_edit(
        BUNDLE,
        settle,
        &format!(",await new Promise(r=>setTimeout(r,9000)){settle}"),
    );
    build_cli(&["run", "--pi", pi.path(), TURN_CONTRACT]).assert().success();
}

#[test]
fn long_temp_path_is_inconclusive() {
    let root = TempDir::new().unwrap();
    let temp = root.path().join("d".repeat(215 - root.path().as_os_str().len()));
    fs::create_dir(&temp).unwrap();
    let output = build_cli(&["run", "--pi", NEW, SESSION_CONTRACT]).env("TMPDIR", temp).output().unwrap();
    assert_eq!(output.status.code(), Some(125));
    assert!(
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).contains("the path of TMPDIR has 216 bytes")
    );
}

#[test]
#[ignore = "needs bubblewrap; .ci/run runs it"]
fn full_temp_directory_is_inconclusive() {
    check_sandbox().unwrap();
    let temp = TempDir::new().unwrap();
    let mut run = Command::new("bwrap");
    run.args(["--dev-bind", "/", "/", "--size", "65536", "--tmpfs"]).arg(temp.path()).arg(get_executable());
    run.args(["run", "--pi", NEW, "tools::bash::long_output_is_spooled"]).env("TMPDIR", temp.path());
    let output = run.env_remove("PI_CONFORMANCE_EXPECT").output().unwrap();
    assert_eq!(output.status.code(), Some(125));
    assert!(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).contains("KiB of free space"));
}

/// The process limit does not apply to root, so the shell that Pi starts fails as it does under that limit.
#[test]
fn exhausted_process_limit_is_inconclusive() {
    let directory = TempDir::new().unwrap();
    let preload = directory.path().join("exhausted.cjs");
    let script = r#"
        const childProcess = require("node:child_process");
        childProcess.spawn = (file) => { throw Object.assign(new Error(`spawn ${file} EAGAIN`), { code: "EAGAIN" }); };
        require("node:module").syncBuiltinESMExports();"#;
    fs::write(&preload, script).unwrap();
    let mut command = resolve_release(NEW).command();
    command.splice(1..1, ["--require".into(), preload.into()]);
    let wrapper = directory.path().join("pi");
    write_launcher(&wrapper, &command).unwrap();

    let mut run = build_cli(&[
        "run",
        "--pi",
        wrapper.to_str().unwrap(),
        "providers::requests::tool_round_trip::completions",
        "rpc::abort::stops_a_running_tool",
    ]);
    run.assert().code(125).stdout(contains("Pi reported EAGAIN"));
}

#[test]
fn search_tool_shim_is_inconclusive() {
    let shims = TempDir::new().unwrap();
    write_script(
        &shims.path().join("rg"),
        r#"test -f "$HOME/.tool-versions" || { echo "no version is set" >&2; exit 126; }"#,
    );
    let mut run = build_cli(&["run", "--pi", NEW, GREP_CONTRACT]);
    run.env("PATH", prepend_path(&shims)).assert().code(125).stdout(contains("version manager's shim"));
}

#[test]
#[ignore = "needs rg; .ci/run runs it"]
fn search_tool_in_a_relative_path_entry_works() {
    let (project, rg) = (TempDir::new().unwrap(), which::which("rg").unwrap());
    write_script(&project.path().join("bin/rg"), &format!(r#"exec {rg:?} "$@""#));
    let other_entries =
        env::split_paths(&env::var_os("PATH").unwrap()).filter(|it| !it.join("rg").exists()).collect::<Vec<_>>();
    let path = env::join_paths([vec!["bin".into()], other_entries].concat()).unwrap();
    let mut run = build_cli(&["run", "--pi", NEW, GREP_CONTRACT]);
    run.current_dir(&project).env("PATH", path).assert().success().stdout(contains("PASS"));
}

#[test]
#[ignore = "needs rg; .ci/run runs it"]
fn ignore_file_above_the_temp_directory_is_inconclusive() {
    let root = TempDir::new().unwrap();
    fs::write(root.path().join(".ignore"), "*\n").unwrap();
    fs::create_dir(root.path().join("tmp")).unwrap();
    let mut run = build_cli(&["run", "--pi", NEW, GREP_CONTRACT]);
    run.env("TMPDIR", root.path().join("tmp")).assert().code(125).stdout(contains(".ignore"));
}

#[test]
fn wrapper_script_has_the_same_system_prompt() {
    let directory = TempDir::new().unwrap();
    let wrapper = directory.path().join("pi");
    write_launcher(&wrapper, &resolve_release(NEW).command()).unwrap();
    build_cli(&["run", "--pi", wrapper.to_str().unwrap(), "shapes::requests::system_prompt"]).assert().success();
}

#[test]
fn rebuilt_pi_at_the_same_path_gets_its_own_compile_cache() {
    let (cache, node) = (TempDir::new().unwrap(), resolve_release(NEW).node.unwrap().path);
    let run = |pi: &PiCopy| {
        let mut run = build_cli(&["run", "--pi", pi.path(), "package::bundle::the_entry_is_shipped"]);
        run.env("PI_CONFORMANCE_CACHE", cache.path()).env("PI_CONFORMANCE_NODE", &node).assert().success();
    };
    let pi = PiCopy::from_release(NEW);
    run(&pi);
    run(&pi.without_error_override());
    assert_eq!(fs::read_dir(cache.path().join("compiled")).unwrap().count(), 2);
}

#[test]
fn fixture_deleted_from_the_cache_is_restored() {
    let (cache, release) = (TempDir::new().unwrap(), resolve_release(NEW));
    let run = || {
        let mut run = build_cli(&["run", "extensions::before_agent_start::fires_for_a_prompt", "--pi"]);
        run.arg(release.package_directory().unwrap()).env("PI_CONFORMANCE_CACHE", cache.path());
        run.env("PI_CONFORMANCE_NODE", &release.node.as_ref().unwrap().path).assert().success();
    };
    run();
    let entry = fs::read_dir(cache.path().join("fixtures")).unwrap().next().unwrap().unwrap().path();
    fs::remove_file(entry.join("extensions/support.ts")).unwrap();
    run();
}

#[test]
fn endless_output_is_refused_within_bounds() {
    for (body, limit) in [
        ("yes | head -c 10000000", "200000 lines"),
        ("exec yes", "200000 lines"),
        ("exec yes >&2", "200000 lines"),
        ("tr '\\0' x </dev/zero", "96 MiB"),
        (r#"printf '{"a":['; yes 0, | tr -d '\n'"#, "2000000 JSON values"),
    ] {
        let directory = TempDir::new().unwrap();
        let pi = directory.path().join("pi");
        write_script(&pi, body);
        // The limit is on the data segment, which includes the heap.
        let mut run = Command::new("sh");
        run.args(["-c", r#"ulimit -d 500000 && exec "$@""#, "sh"]).arg(get_executable());
        run.args(["run", TURN_CONTRACT, "--pi"])
            .arg(pi)
            .env("PI_CONFORMANCE_NODE", resolve_release(NEW).node.unwrap().path);
        run.timeout(Duration::from_secs(120)).assert().code(125).stderr(contains(format!("more than {limit}")));
    }
}
