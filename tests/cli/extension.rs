use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use pi_conformance_harness::process::platform::link_dir;
use pi_conformance_install::PACKAGE;
use predicates::prelude::*;
use predicates::str::contains;
use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{NEW, OLD, assert_json_output, build_cli};

/// A directory tree with an extension package in `extension`.
struct ExtensionProject(TempDir);

impl ExtensionProject {
    /// `manifest_fields` are added to a manifest that loads `index.ts`. `body` is the body of its factory.
    fn new(manifest_fields: Value, body: &str) -> Self {
        let project = Self(TempDir::with_prefix("an extension é").unwrap());
        let mut manifest = json!({"name": "sample", "pi": {"extensions": ["index.ts"]}});
        manifest.as_object_mut().unwrap().extend(manifest_fields.as_object().unwrap().clone());
        project.write_file("extension/package.json", &manifest.to_string());
        project.write_file("extension/index.ts", &build_extension_source(body));
        project
    }

    fn with_peer_range(range: &str, body: &str) -> Self {
        Self::new(json!({"peerDependencies": {PACKAGE: range}}), body)
    }

    fn resolve_path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write_file(&self, path: &str, content: &str) {
        let path = self.resolve_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn build_command(&self, source: &str) -> Command {
        let mut command = build_cli(&["extension", source, "--releases", NEW]);
        command.current_dir(&self.0);
        command
    }

    /// The result of the package on `NEW`.
    fn run_for_result(&self, expected_code: i32) -> Value {
        assert_json_output(self.build_command("./extension").arg("--json"), expected_code)["releases"][0].take()
    }
}

fn build_extension_source(body: &str) -> String {
    format!("import fs from 'node:fs';\nexport default async (pi) => {{ {body} }};")
}

/// Code that registers a command whose name is the value of `expression`, which shows that value in the result.
fn build_registration(expression: &str) -> String {
    format!("pi.registerCommand({expression}, {{ handler() {{}} }});")
}

#[rstest]
#[case::syntax_error("pi.on((", "ParseError")]
#[case::throwing_handler("pi.on('turn_end', () => { throw new Error('boom') })", "its turn_end handler throws: boom")]
#[case::factory_never_resolves("await new Promise(() => {})", "never resolves")]
#[case::dialog_at_start("pi.on('session_start', (_, ctx) => ctx.ui.confirm('a', 'b'))", "opens a dialog")]
#[case::unknown_hook("pi.on('turn_ended', () => {})", "`turn_ended`, a hook that this release does not have")]
#[case::exit_in_a_turn("pi.on('turn_start', () => process.exit(3))", "Pi exited with code 3")]
fn names_the_fault(#[case] body: &str, #[case] expected_problem: &str) {
    let project = ExtensionProject::with_peer_range("*", body);
    project.build_command("extension/index.ts").assert().code(1).stdout(contains(expected_problem));
}

#[test]
fn undeclared_release_may_fail() {
    let body = "
        for (const name of ['shown', 'hidden']) pi.registerTool({ name, description: '', parameters: { type: 'object' } });
        pi.on('ui_prompt_start', () => {});
        pi.on('session_start', () => pi.setActiveTools(['shown']));
        pi.on('agent_start', (_, ctx) => ctx.ui.confirm('a', 'b'));
        pi.registerCommand('hello', { handler() {} });";
    let project = ExtensionProject::with_peer_range(">=1", body);
    let mut command = build_cli(&["extension", "--json", "--releases", &format!("{OLD} || {NEW}")]);

    let report = assert_json_output(command.arg(project.resolve_path("extension")), 0);

    let [old, new] = report["releases"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert_eq!(json!([old["declared"], old["loads"], old["works"]]), json!([false, true, false]));
    let expected = json!([true, ["hidden", "shown"], ["shown"], ["hello"]]);
    assert_eq!(json!([new["works"], new["tools"], new["offered"], new["commands"]]), expected);
    assert!(Path::new(new["location"]["node_path"].as_str().unwrap()).is_file());
}

#[rstest]
#[case::partial_upper_bound("<=1.x", true, 1)]
#[case::equals_any("=*", true, 1)]
#[case::workspace_protocol("workspace:*", true, 1)]
#[case::empty_intersection(">=1.3.0 <1.0.0", false, 125)]
#[case::no_declared_release_tested("^0.84.0", false, 125)]
fn broken_extension_never_passes(#[case] range: &str, #[case] expected_declared: bool, #[case] expected_code: i32) {
    let project = ExtensionProject::with_peer_range(range, "throw new Error('boom')");
    assert_eq!(project.run_for_result(expected_code)["declared"], expected_declared);
}

#[test]
fn manifest_that_lists_a_missing_file_fails() {
    let manifest = json!({"pi": {"extensions": ["index.ts", "./lost.ts", "optional/*.ts", "!excluded.ts"]}});

    let result = ExtensionProject::new(manifest, "").run_for_result(1);

    assert_eq!(result["problems"], json!(["`pi.extensions` in package.json lists ./lost.ts, which does not exist"]));
}

#[test]
fn idle_extension_fails_only_if_it_exceeds_the_timeout() {
    let body = "pi.on('agent_start', () => new Promise((resolve) => setTimeout(resolve, 14000)))";
    let project = ExtensionProject::new(json!({}), body);

    assert_eq!(project.run_for_result(0)["works"], true);
    project
        .build_command("./extension")
        .args(["--timeout-ms", "10000"])
        .assert()
        .failure()
        .stdout(contains("agent_settled"));
}

#[test]
fn newline_in_the_manifest_does_not_start_a_line() {
    let project = ExtensionProject::new(json!({"name": "sample\nworks on: all"}), "");
    project.build_command("./extension").assert().success().stdout(contains("\nworks on: all").not());
}

#[test]
fn missing_source_is_a_usage_error() {
    build_cli(&["extension", "no-such-directory"]).assert().code(129).stderr(contains("npm:no-such-directory"));
}

mod dependencies {
    use super::*;

    const REGISTER_LIBRARY_VALUE: &str = "pi.registerCommand((await import('library')).value, { handler() {} });";

    /// Writes the package `library`, whose export `value` is "1s" and which has a registry dependency.
    fn write_library(project: &ExtensionProject) {
        let manifest =
            json!({"name": "library", "version": "1.0.0", "main": "dist/main.js", "dependencies": {"ms": "2.1.3"}});
        project.write_file("library/package.json", &manifest.to_string());
        project.write_file("library/.gitignore", "dist/\n");
        project.write_file("library/dist/main.js", "exports.value = require('ms')(1000);");
    }

    #[rstest]
    #[case::installed_link("file:../library", true)]
    #[case::uninstalled_link("file:../library", false)]
    #[case::installed_workspace_member("workspace:*", true)]
    #[case::uninstalled_workspace_member("^1.0.0", false)]
    fn linked_dependency_resolves(#[case] specifier: &str, #[case] is_installed: bool) {
        let project = ExtensionProject::new(json!({"dependencies": {"library": specifier}}), REGISTER_LIBRARY_VALUE);
        project.write_file("package.json", r#"{"workspaces": ["extension", "library"]}"#);
        write_library(&project);
        if is_installed {
            fs::create_dir(project.resolve_path("node_modules")).unwrap();
            link_dir(project.resolve_path("library"), project.resolve_path("node_modules/library")).unwrap();
        }

        assert_eq!(project.run_for_result(0)["commands"], json!(["1s"]));
        assert!(!project.resolve_path("library/node_modules").exists());
    }

    #[test]
    fn optional_dependency_is_installed() {
        let body = build_registration("(await import('ms')).default(1000)");
        let project = ExtensionProject::new(json!({"optionalDependencies": {"ms": "2.1.3"}}), &body);

        assert_eq!(project.run_for_result(0)["commands"], json!(["1s"]));
    }

    #[test]
    fn installed_dependency_finds_its_own_dependencies() {
        let project = ExtensionProject::new(json!({"dependencies": {"library": "1"}}), REGISTER_LIBRARY_VALUE);
        project.write_file("extension/node_modules/library/index.js", "exports.value = require('hoisted');");
        project.write_file("node_modules/hoisted/index.js", "module.exports = 'found';");

        assert_eq!(project.run_for_result(0)["commands"], json!(["found"]));
    }

    #[cfg(unix)]
    #[test]
    fn dependency_that_needs_its_install_script_is_inconclusive() {
        let manifest = json!({"dependencies": {"library": "file:../library.tgz"}});
        let project = ExtensionProject::new(manifest, REGISTER_LIBRARY_VALUE);
        let manifest = json!({"name": "library", "version": "1.0.0", "scripts": {"postinstall": "touch built.js"}});
        project.write_file("archive/package/package.json", &manifest.to_string());
        project.write_file("archive/package/index.js", "require('./built.js');");
        let tarball = crate::mock_registry::create_tarball(&project.resolve_path("archive"));
        fs::write(project.resolve_path("library.tgz"), tarball).unwrap();

        let result = project.run_for_result(125);

        assert!(result["could_not_tell"].as_str().unwrap().contains("install script of library"), "{result}");
    }
}

#[cfg(unix)]
mod isolation {
    use walkdir::WalkDir;

    use super::*;

    const SECRET: &str = "sk-live-0f3a9c51d7";

    /// Code that registers a command for each of `paths`, relative to the extension, that it can read.
    fn build_file_probe(paths: &[&str]) -> String {
        let registration = build_registration("path");
        format!("for (const path of {paths:?}) if (fs.existsSync(`${{__dirname}}/${{path}}`)) {registration}")
    }

    #[test]
    fn private_files_reach_neither_pi_nor_the_cache() {
        let probe =
            build_file_probe(&[".env", "keys.json", "link.txt", "linked/key", "cache", "data.txt", "dist/asset.txt"]);
        let manifest = json!({"pi": {"extensions": ["dist/index.ts"]}, "dependencies": {"ms": "2.1.3"}});
        let project = ExtensionProject::new(manifest, "");
        project.write_file("extension/dist/index.ts", "export { default } from '../probe.ts';");
        project.write_file("extension/probe.ts", &build_extension_source(&probe));
        project.write_file("extension/.gitignore", ".env\nkeys.json\ndist\n");
        for path in ["extension/.env", "extension/keys.json", "home/key"] {
            project.write_file(path, SECRET);
        }
        for path in ["extension/data.txt", "extension/dist/asset.txt"] {
            project.write_file(path, "public");
        }
        std::os::unix::fs::symlink("../home/key", project.resolve_path("extension/link.txt")).unwrap();
        std::os::unix::fs::symlink("../home", project.resolve_path("extension/linked")).unwrap();
        let cache = project.resolve_path("extension/cache");
        project.write_file("extension/cache/earlier-entry.txt", "");
        let mut command = project.build_command("./extension");
        command.env("PI_CONFORMANCE_CACHE", &cache).env("PI_CONFORMANCE_NODE", crate::admit::get_supported_node());

        let report = assert_json_output(command.arg("--json"), 0);

        assert_eq!(report["releases"][0]["commands"], json!(["data.txt", "dist/asset.txt"]));
        for entry in WalkDir::new(cache.join("extension")) {
            let path = entry.unwrap().into_path();
            assert_ne!(fs::read_to_string(&path).unwrap_or_default(), SECRET, "{}", path.display());
        }
    }

    #[test]
    fn single_file_gets_only_its_imports() {
        let project = ExtensionProject::new(json!({}), "");
        let probe = build_file_probe(&["../notes.txt", "sibling.txt", "../shared/name.ts"]);
        let body = format!("await import('../shared/name.js'); {probe}");
        project.write_file("package.json", "{}");
        project.write_file("scripts/single.ts", &build_extension_source(&body));
        project.write_file("shared/name.ts", "export {};");
        project.write_file("notes.txt", SECRET);
        project.write_file("scripts/sibling.txt", SECRET);

        let report = assert_json_output(project.build_command("scripts/single.ts").arg("--json"), 0);

        assert_eq!(report["releases"][0]["commands"], json!(["../shared/name.ts"]));
    }

    #[test]
    fn failure_to_read_an_omitted_file_is_inconclusive() {
        let project = ExtensionProject::new(json!({}), "fs.readFileSync(`${__dirname}/generated.txt`)");
        project.write_file("extension/.gitignore", "generated.txt\n");
        project.write_file("extension/generated.txt", "");

        let result = project.run_for_result(125);

        assert!(result["could_not_tell"].as_str().unwrap().contains("generated.txt, which was not copied"), "{result}");
    }
}

#[cfg(unix)]
mod published {
    use std::os::unix::fs::PermissionsExt;

    use pi_conformance_install::prepend_to_path;

    use super::*;
    use crate::install::{NEWEST_NPM, install_npm};

    const SOURCE: &str = "npm:pi-subagents@0.88.1";

    #[test]
    fn installs_into_a_missing_cache_with_the_newest_npm() {
        let (path, _npm_entry) = install_npm(NEWEST_NPM);
        let directory = TempDir::new().unwrap();
        let mut command = build_cli(&["extension", SOURCE, "--releases", NEW, "--unsandboxed", "--json"]);
        command.env("PATH", path).env("PI_CONFORMANCE_CACHE", directory.path().join("cache"));

        let report = assert_json_output(&mut command, 0);

        assert_eq!(report["extension"], "pi-subagents 0.88.1");
    }

    #[test]
    fn runs_without_a_sandbox_only_if_that_is_allowed() {
        // As in a container that denies the creation of namespaces.
        let directory = TempDir::new().unwrap();
        let failing_bubblewrap = directory.path().join("bwrap");
        fs::write(&failing_bubblewrap, "#!/bin/sh\nexit 1\n").unwrap();
        fs::set_permissions(&failing_bubblewrap, fs::Permissions::from_mode(0o755)).unwrap();
        let mut command = build_cli(&["extension", SOURCE, "--releases", NEW, "--json"]);
        command.env("PATH", prepend_to_path(Some(&failing_bubblewrap)).unwrap());

        command.assert().code(125).stdout("").stderr(contains("--unsandboxed"));

        assert_eq!(assert_json_output(command.arg("--unsandboxed"), 0)["sandboxed"], false);
    }
}
