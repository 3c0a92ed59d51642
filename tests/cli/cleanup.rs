//! What remains after the command is interrupted or killed.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};

use pi_conformance_harness::process::tree::list_descendants;
use rstest::rstest;

use crate::install::UserEnvironment;
use crate::support::{BUNDLE, NEW, OLD, PiCopy, build_process, get_executable, wait_until};

/// Whether each process has exited. A zombie has.
fn have_exited(processes: &[(u32, String)]) -> bool {
    processes.iter().all(|(pid, _)| {
        fs::read_to_string(format!("/proc/{pid}/status")).map_or(true, |status| status.contains("State:\tZ"))
    })
}

/// A negative `pid` is a process group.
fn send_signal(signal: &str, pid: i64) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {pid}")]).status().unwrap().success());
}

fn is_empty(directory: &Path) -> bool {
    fs::read_dir(directory).unwrap().next().is_none()
}

/// Ctrl-C, and the two signals of nextest's timeout.
#[rstest]
fn a_killed_run_leaves_nothing(#[values("INT", "TERM", "KILL")] signal: &str) {
    // This Pi ignores `abort_bash`, so both shells of the contract keep running.
    let pi = PiCopy::from_release(NEW).with_edit(BUNDLE, r#"case"abort_bash":"#, r#"case"abort_bash":return;case"":"#);
    let temp_directory = tempfile::tempdir().unwrap();
    let mut run = build_process(&["run", "--pi", pi.path(), "spares_the_other_shell"]);
    let mut run = run.env("TMPDIR", temp_directory.path()).stdout(Stdio::null()).spawn().unwrap();
    let descendants = wait_until("both shells run", || {
        let descendants = list_descendants(run.id());
        (descendants.iter().filter(|(_, name)| name == "bash").count() == 2).then_some(descendants)
    });

    send_signal(signal, run.id().into());
    run.wait().unwrap();

    wait_until("every descendant has exited", || have_exited(&descendants).then_some(()));
    assert!(is_empty(temp_directory.path()));
}

/// A terminal signals the whole process group, and `kill` only one process.
#[rstest]
#[case::ctrl_c_in_exec(&["exec", "--pi", NEW], "INT", true, 2)]
#[case::sigterm_in_exec(&["exec", "--pi", NEW], "TERM", false, 15)]
#[case::sigkill_in_exec(&["exec", "--pi", NEW], "KILL", false, 9)]
#[case::ctrl_c_in_bisect(&["bisect", "--from", OLD, "--to", NEW], "INT", true, 2)]
fn an_interrupted_command_leaves_no_process_or_profile(
    #[case] args: &[&str],
    #[case] signal: &str,
    #[case] is_sent_to_group: bool,
    #[case] signal_number: i32,
) {
    // The child of the shell outlives it, and writes to the profile before it exits.
    let child_script = r#"
        const writeAndExit = () => {
            fs.mkdirSync(process.env.PI_CODING_AGENT_DIR + "/late", { recursive: true });
            process.exit();
        };
        for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => setTimeout(writeAndExit, 200));
        fs.writeFileSync("ready", "");
        setTimeout(() => {}, 180_000);"#;
    let (temp_directory, working_directory) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut run = build_process(args);
    run.args(["--", "sh", "-c", r#"node -e "$0" & wait"#, child_script]).current_dir(&working_directory);
    run.env("TMPDIR", temp_directory.path()).env("NODE_DISABLE_COMPILE_CACHE", "1");
    let mut run = run.process_group(0).spawn().unwrap();
    wait_until("the command runs", || working_directory.path().join("ready").exists().then_some(()));
    let descendants = list_descendants(run.id());

    send_signal(signal, if is_sent_to_group { -i64::from(run.id()) } else { run.id().into() });

    assert_eq!(run.wait().unwrap().signal(), Some(signal_number));
    if signal == "KILL" {
        wait_until("every descendant has exited", || have_exited(&descendants).then_some(()));
    }
    assert!(have_exited(&descendants));
    assert!(is_empty(temp_directory.path()));
}

#[test]
fn a_command_under_nohup_survives_a_hangup() {
    let mut exec = Command::new("nohup");
    exec.arg(get_executable()).args(["exec", "--pi", NEW, "--", "sh", "-c", "kill -HUP 0; echo survived"]);
    exec.process_group(0).env_remove("PI_CONFORMANCE_SHA256");
    assert_cmd::Command::from_std(exec).assert().success().stdout("survived\n");
}

#[rstest]
fn a_killed_fetch_leaves_no_npm(#[values("TERM", "KILL")] signal: &str) {
    let user = UserEnvironment::with_one_release();
    user.registry.hold_tarballs();
    let mut fetch = user.build_process(&["cache", "fetch", "1.0.0"]).spawn().unwrap();
    wait_until("npm requests the tarball", || (user.registry.held_request_count() > 0).then_some(()));
    let descendants = list_descendants(fetch.id());
    assert!(!descendants.is_empty());

    send_signal(signal, fetch.id().into());
    fetch.wait().unwrap();

    // An npm that is still running retries after its timeout of 60 s, and exits only after three attempts.
    wait_until("npm has exited", || have_exited(&descendants).then_some(()));
    assert_eq!(user.registry.held_request_count(), 1);
}

#[test]
fn a_run_killed_in_a_contract_without_a_pi_is_cleaned_up() {
    let temp_directory = tempfile::tempdir().unwrap();
    let mut run = build_process(&["run", "--pi", OLD, "npm_ci_accepts_the_package"]);
    let mut run = run.env("TMPDIR", temp_directory.path()).stdout(Stdio::null()).spawn().unwrap();
    let lockfile = wait_until("the package is copied", || {
        let children = fs::read_dir(&temp_directory).unwrap();
        children.map(|child| child.unwrap().path().join("package-lock.json")).find(|lockfile| lockfile.exists())
    });

    run.kill().unwrap();
    run.wait().unwrap();

    wait_until("the copy is removed", || (!lockfile.exists()).then_some(()));
}
