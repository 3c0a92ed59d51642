#![cfg(unix)]

use std::fs;

use pi_conformance_install::resolve_package;
use predicates::prelude::*;
use predicates::str::contains;

use crate::install::UserEnvironment;
use crate::mock_registry::{build_manifest, write_file, write_package};
use crate::support::{NEW, OLD, build_cli, resolve_release};

#[test]
fn the_command_gets_the_pi_and_a_profile_that_is_removed() {
    let pi = resolve_release(OLD);
    let temp_directory = tempfile::Builder::new().prefix("it's a $directory").tempdir().unwrap();
    let script = r#"pi --version; node -p process.execPath; echo "$PI_UNDER_TEST $PI_CODING_AGENT_SESSION_DIR"; cat
        case $PI_CODING_AGENT_DIR in "$TMPDIR"/*) touch "$PI_CODING_AGENT_DIR/file" && exit 7; esac"#;
    let (node, package) = (pi.node.as_ref().unwrap().path.display(), pi.package_directory().unwrap().display());
    build_cli(&["exec", "--pi", OLD, "--", "sh", "-c", script])
        .envs([("PI_CODING_AGENT_SESSION_DIR", "sessions"), ("NODE_DISABLE_COMPILE_CACHE", "1")])
        .env("TMPDIR", temp_directory.path().canonicalize().unwrap())
        .write_stdin("input")
        .assert()
        .code(7)
        .stdout(format!("{OLD}\n{node}\n{package} \ninput"));
    assert_eq!(temp_directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_signal_and_a_missing_program_have_their_exit_codes() {
    build_cli(&["exec", "--pi", OLD, "--", "sh", "-c", "kill -KILL $$"]).assert().code(137);
    build_cli(&["exec", "--pi", OLD, "--", "no-such-program"]).assert().code(129).stderr(contains("no-such-program"));
}

#[test]
fn credentials_are_removed_unless_they_are_kept() {
    let script = "echo $ANTHROPIC_API_KEY/$OPENAI_API_KEY/$AWS_PROFILE/$UNRELATED_API_KEY";
    let variables =
        [("ANTHROPIC_API_KEY", "a"), ("OPENAI_API_KEY", "b"), ("AWS_PROFILE", "c"), ("UNRELATED_API_KEY", "d")];

    let output = build_cli(&["exec", "--pi", OLD, "--", "sh", "-c", script]).envs(variables).assert();
    output.stdout("///d\n").stderr(contains("ANTHROPIC_API_KEY").and(contains("--keep-env")));

    let mut exec = build_cli(&["exec", "--pi", OLD, "--keep-env", "OPENAI_API_KEY", "--", "sh", "-c", script]);
    exec.envs(variables).assert().stdout("/b//d\n");
}

#[test]
fn a_credential_that_only_this_pi_reads_is_removed() {
    let user = UserEnvironment::new();
    write_package(&user.resolve_path("project"), &build_manifest("9.0.0"));
    let library = user.resolve_path("project/node_modules/@earendil-works/pi-ai");
    write_file(&library.join("package.json"), "{}");
    write_file(&library.join("dist/env-api-keys.js"), r#"const envMap = { future: "FUTURE_API_KEY" };"#);

    let mut exec = user.build_cli(&["exec", "--pi", ".", "--", "sh", "-c", "echo key=$FUTURE_API_KEY"]);
    exec.env("FUTURE_API_KEY", "secret").assert().stdout("key=\n");
}

#[test]
fn a_pi_without_sources_gets_none_of_the_keys_that_a_release_reads() {
    let release = resolve_release(NEW);
    let library = resolve_package("@earendil-works/pi-ai", release.package_directory().unwrap()).unwrap();
    let source = fs::read_to_string(library.join("dist/env-api-keys.js")).unwrap();
    let names = Vec::from_iter(source.split('"').filter(|text| text.ends_with("_KEY") || text.ends_with("_TOKEN")));
    assert!(names.contains(&"OPENAI_API_KEY"), "{names:?}");

    let mut exec = build_cli(&["exec", "--pi", "/usr/bin/true", "--", "env"]);
    exec.envs(names.iter().map(|name| (name, "leaked"))).assert().success().stdout(contains("leaked").not());
}

#[test]
fn a_value_passed_to_keep_env_is_rejected_and_not_printed() {
    let output = build_cli(&["exec", "--pi", OLD, "--keep-env", "OPENAI_API_KEY=hunter22", "--", "true"]).assert();
    output.code(129).stderr(contains("without its value").and(contains("hunter22").not()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_noexec_temp_directory_does_not_select_another_pi() {
    use crate::cache::mounts::build_cli_with_mount;

    let user = UserEnvironment::new();
    write_package(&user.resolve_path("project"), &build_manifest("1.0.0"));
    let mount = "mkdir -p ../temp && mount -t tmpfs -o noexec none ../temp";
    let mut exec = build_cli_with_mount(&user, mount, &["exec", "--pi", ".", "--", "sh", "-c", "pi"]);

    exec.env("TMPDIR", user.resolve_path("temp")).assert().success().stdout("1.0.0\n");
    let output = exec.env("PI_CONFORMANCE_CACHE", user.resolve_path("temp/cache")).assert();
    output.code(125).stderr(contains("noexec"));
}
