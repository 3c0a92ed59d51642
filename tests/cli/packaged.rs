//! `qualify` on asar archives of a real Pi, with Node substituted for Electron.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use pi_conformance_install::{Cache, PACKAGE, run_npm};
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::{NEW, assert_json_output, build_cli, get_gate_status, list_failed_ids, resolve_release};

const ASAR_VERSION: &str = "4.3.2";
const NATIVE_ADDON_CONTRACT: &str = "package::assets::every_native_addon_can_be_loaded";

/// The directory of an Electron app, with its sources in `app`.
struct PackagedApp(TempDir);

impl PackagedApp {
    /// Pi's dependencies are hoisted, and reduced to the files that QG-003 reads.
    fn new() -> Self {
        let app = Self(TempDir::new().unwrap());
        let release = resolve_release(NEW);
        let package_directory = release.package_directory().unwrap();
        for entry in WalkDir::new(package_directory) {
            let source = entry.unwrap().into_path();
            let relative_path = source.strip_prefix(package_directory).unwrap().to_str().unwrap();
            if source.is_file() && is_read_by_closure_gate(relative_path) {
                let is_dependency = relative_path.starts_with("node_modules");
                let parent = if is_dependency { "app".into() } else { format!("app/node_modules/{PACKAGE}") };
                let destination = app.0.path().join(parent).join(relative_path);
                fs::create_dir_all(destination.parent().unwrap()).unwrap();
                fs::copy(&source, destination).unwrap();
            }
        }
        let script = include_str!("electron-stub.sh")
            .replace("@NODE@", release.node.as_ref().unwrap().path.to_str().unwrap())
            .replace("@PACKAGE@", package_directory.to_str().unwrap());
        fs::write(app.get_executable_path(), script).unwrap();
        fs::set_permissions(app.get_executable_path(), fs::Permissions::from_mode(0o755)).unwrap();
        app
    }

    fn get_executable_path(&self) -> PathBuf {
        self.0.path().join("desk")
    }

    fn pack_archive(&self, asar_options: &[&str]) {
        let node = resolve_release(NEW).node.unwrap();
        let install = |directory: &Path| {
            run_npm(Some(&node), directory, &["install", &format!("@electron/asar@{ASAR_VERSION}")]).map(drop)
        };
        let asar = Cache::from_env().unwrap().get_or_create_entry("asar", ASAR_VERSION, install).unwrap();
        let mut command = Command::new(&node.path);
        command.arg(asar.path().join("node_modules/.bin/asar")).args(["pack", "app", "resources/app.asar"]);
        command.args(asar_options).current_dir(&self.0).assert().success();
    }

    fn run_qualify(&self, filter: &str, expected_code: i32) -> Value {
        let mut command = build_cli(&["qualify", filter, "--json", "--artifact-label", "desk"]);
        command.arg("--electron-executable").arg(self.get_executable_path());
        command.args(["--cli-path", &format!("app.asar/node_modules/{PACKAGE}/dist/bundle/cli.js")]);
        assert_json_output(&mut command, expected_code)
    }
}

fn is_read_by_closure_gate(path: &str) -> bool {
    ["package.json", ".node", ".wasm"].iter().any(|suffix| path.ends_with(suffix))
        || ["dist/bundle/", "dist/core/export-html/", "/interactive/theme/"].iter().any(|part| path.contains(part))
}

#[test]
fn complete_archive_passes_until_an_unpacked_addon_is_removed() {
    let app = PackagedApp::new();
    app.pack_archive(&["--unpack", "*.node"]);

    let report = app.run_qualify("QG-003", 0);
    assert_eq!(get_gate_status(&report, "QG-003"), "pass");
    assert_eq!(report["artifact_label"], "desk");

    let addon = report["closure"]["native_addons"][0].as_str().unwrap();
    fs::remove_file(addon.replace("app.asar", "app.asar.unpacked")).unwrap();
    assert_eq!(list_failed_ids(&app.run_qualify(NATIVE_ADDON_CONTRACT, 1)), [NATIVE_ADDON_CONTRACT]);
}

#[test]
fn missing_package_and_packed_addon_fail() {
    let app = PackagedApp::new();
    fs::remove_dir_all(app.0.path().join("app/node_modules/graceful-fs")).unwrap();
    app.pack_archive(&[]);

    let report = app.run_qualify("package::{closure,assets}::every_*", 1);

    assert_eq!(list_failed_ids(&report), [NATIVE_ADDON_CONTRACT, "package::closure::every_dependency_resolves"]);
    assert!(report["contracts"].to_string().contains("graceful-fs"));
}
