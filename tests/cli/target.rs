//! Which Pi and which Node a value of `--pi` resolves to.
#![cfg(unix)]

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use pi_conformance_install::PACKAGE;
use predicates::prelude::*;
use predicates::str::contains;
use rstest::rstest;
use serde_json::json;

use crate::install::UserEnvironment;
use crate::mock_registry::{build_manifest, write_file, write_package};

/// Prints the version of the Pi that `spec` resolves to in `directory`.
fn print_version(user: &UserEnvironment, directory: &str, spec: &str) -> Assert {
    user.build_cli(&["exec", "--pi", spec, "--", "pi"]).current_dir(user.resolve_path(directory)).assert()
}

fn write_executable(path: &Path, content: impl AsRef<[u8]>) {
    write_file(path, content);
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn write_member(user: &UserEnvironment, name: &str) {
    let manifest = json!({"devDependencies": {PACKAGE: "*"}});
    write_file(&user.resolve_path(&format!("project/packages/{name}/package.json")), manifest.to_string());
}

fn install_package(user: &UserEnvironment, directory: &str, version: &str) {
    write_package(&user.resolve_path(directory).join("node_modules").join(PACKAGE), &build_manifest(version));
}

/// The layout of npm and Yarn.
#[rstest]
fn a_workspace_member_uses_the_hoisted_pi(#[values("declaring", "other")] member: &str) {
    let user = UserEnvironment::new();
    write_file(&user.resolve_path("project/package.json"), r#"{"workspaces": {"packages": ["packages/*"]}}"#);
    write_member(&user, "declaring");
    write_file(&user.resolve_path("project/packages/other/package.json"), "{}");
    install_package(&user, "project", "1.0.0");

    print_version(&user, &format!("project/packages/{member}"), ".").success().stdout("1.0.0\n");
}

/// The layout of pnpm and Bun.
#[test]
fn a_workspace_root_uses_the_one_pi_of_its_members() {
    let user = UserEnvironment::new();
    write_file(&user.resolve_path("project/pnpm-workspace.yaml"), "packages:\n  - 'packages/**'\n  - '!**/ignored'\n");
    let store = "project/node_modules/.pnpm/pi";
    install_package(&user, store, "1.0.0");
    for member in ["a", "nested/b"] {
        write_member(&user, member);
        let link = user.resolve_path(&format!("project/packages/{member}/node_modules/{PACKAGE}"));
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(user.resolve_path(&format!("{store}/node_modules/{PACKAGE}")), link).unwrap();
    }
    write_member(&user, "ignored");
    install_package(&user, "project/packages/ignored", "2.0.0");

    print_version(&user, "project", ".").success().stdout("1.0.0\n");
}

#[test]
fn a_workspace_root_with_two_versions_lists_them() {
    let user = UserEnvironment::new();
    write_file(&user.resolve_path("project/package.json"), r#"{"workspaces": ["packages/*"]}"#);
    write_member(&user, "a");
    write_member(&user, "b");
    install_package(&user, "project", "1.0.0");
    install_package(&user, "project/packages/b", "2.0.0");

    let choices = contains("Pi 1.0.0, used by ./packages/a").and(contains("Pi 2.0.0, used by ./packages/b"));
    print_version(&user, "project", ".").code(125).stderr(choices);
}

#[test]
fn the_name_pi_means_the_command_on_path() {
    let user = UserEnvironment::new();
    write_package(&user.resolve_path("project/pi"), &build_manifest("1.0.0"));
    write_package(&user.resolve_path("global"), &build_manifest("2.0.0"));
    write_executable(&user.resolve_path("global/dist/cli.js"), "console.log('2.0.0')");
    symlink("dist/cli.js", user.resolve_path("global/pi")).unwrap();
    let path = format!("{}:{}", user.resolve_path("global").display(), env::var("PATH").unwrap());

    user.build_cli(&["exec", "--pi", "pi", "--", "pi"]).env("PATH", &path).assert().stdout("2.0.0\n");
    user.build_cli(&["exec", "--pi", "./pi", "--", "pi"]).env("PATH", &path).assert().stdout("1.0.0\n");
    user.build_cli(&["exec", "--pi", "pi", "--", "pi"]).env("PATH", "").assert().code(129).stderr(contains("./pi"));
}

#[test]
fn a_native_shim_is_a_wrapper_that_gets_a_node() {
    let user = UserEnvironment::new();
    write_executable(&user.resolve_path("project/shim"), fs::read("/usr/bin/true").unwrap());
    let node = crate::support::resolve_release(crate::support::NEW).node.unwrap();

    let mut exec = user.build_cli(&["exec", "--pi", "./shim", "--", "sh", "-c", "command -v node"]);
    exec.env("PI_CONFORMANCE_NODE", node.path).assert().success().stdout(contains("pi-conformance-"));
}

#[test]
fn a_configured_node_below_engines_is_named() {
    let user = UserEnvironment::new();
    let mut manifest = build_manifest("1.0.0");
    manifest["engines"]["node"] = ">=999".into();
    write_package(&user.resolve_path("project/pi"), &manifest);

    let output = user.build_cli(&["run", "--pi", "./pi"]).env("PI_CONFORMANCE_NODE", "node").assert();
    output.code(125).stderr(contains("PI_CONFORMANCE_NODE is Node").and(contains("requires Node >=999")));
}

#[test]
fn a_relative_path_entry_still_resolves_in_another_directory() {
    let user = UserEnvironment::new();
    write_package(&user.resolve_path("project/pi"), &build_manifest("1.0.0"));
    write_executable(&user.resolve_path("project/tools/my-tool"), "#!/bin/sh\necho found");

    let mut exec = user.build_cli(&["exec", "--pi", "./pi", "--", "sh", "-c", "cd / && my-tool"]);
    exec.env("PATH", format!("tools:{}", env::var("PATH").unwrap())).assert().stdout("found\n");
}

#[rstest]
fn a_stale_build_is_rejected_with_its_commit(#[values("coding-agent", "ai")] edited_package: &str) {
    let user = UserEnvironment::new();
    let checkout = user.resolve_path("project");
    let mut manifest = build_manifest("1.0.0");
    manifest["dependencies"] = json!({"@earendil-works/pi-ai": "*"});
    for (name, manifest) in [("coding-agent", manifest), ("ai", json!({"version": "1.0.0"}))] {
        write_file(&checkout.join("packages").join(name).join("src/index.ts"), "");
        write_package(&checkout.join("packages").join(name), &manifest);
    }
    fs::create_dir_all(checkout.join("node_modules/@earendil-works")).unwrap();
    symlink(checkout.join("packages/ai"), checkout.join("node_modules/@earendil-works/pi-ai")).unwrap();
    write_file(&checkout.join(".gitignore"), "dist\nnode_modules\n");
    let script = "git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm first \
                  && git rev-parse HEAD";
    let mut git = Command::new("sh");
    git.args(["-c", script]).current_dir(&checkout).env_clear().env("PATH", env::var("PATH").unwrap());
    let commit = String::from_utf8(git.assert().success().get_output().stdout.clone()).unwrap();
    print_version(&user, "project", ".").success();

    let edited_file = format!("packages/{edited_package}/src/index.ts");
    let later = SystemTime::now() + Duration::from_secs(60);
    fs::File::create(checkout.join(&edited_file)).unwrap().set_modified(later).unwrap();

    let cause = contains(format!("at commit {} is stale", commit.trim())).and(contains(edited_file));
    print_version(&user, "project", ".").code(125).stderr(cause);
}
