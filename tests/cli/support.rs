use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use assert_cmd::Command;
use pi_conformance_harness::process::platform::link_dir;
use serde_json::Value;

pub use crate::copy::*;

pub const OLD: &str = "0.84.2";
pub const MIDDLE: &str = "1.3.0";
pub const NEW: &str = "1.11.0";

/// It holds on every release.
pub const OVERRIDE: &str = "extensions::tool_errors::a_hook_overrides_is_error::event";
/// It was fixed between `OLD` and `MIDDLE`.
pub const RETURNED: &str = "extensions::tool_errors::a_tool_returns_is_error::event";

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// `PI_CONFORMANCE_TEST_BINARY` selects another build of the command, to show that a test fails without its fix.
pub fn get_executable() -> std::ffi::OsString {
    std::env::var_os("PI_CONFORMANCE_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_pi-conformance").into())
}

pub fn build_process(args: &[&str]) -> std::process::Command {
    let mut command = std::process::Command::new(get_executable());
    command.args(args).env_remove("PI_UNDER_TEST").env_remove("PI_CONFORMANCE_EXPECT").env("NO_COLOR", "1");
    command.env_remove("PI_CONFORMANCE_SHA256");
    command
}

pub fn build_cli(args: &[&str]) -> Command {
    build_process(args).into()
}

/// The JSON that the command prints, once it has exited with `code`.
pub fn run_for_json(args: &[&str], code: i32) -> Value {
    assert_json_output(build_cli(args).arg("--json"), code)
}

pub fn assert_json_output(command: &mut Command, code: i32) -> Value {
    serde_json::from_slice(&command.assert().code(code).get_output().stdout).unwrap()
}

pub fn wait_until<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting until {description}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// `report` is the output of `qualify --json`.
pub fn get_gate_status<'a>(report: &'a Value, gate: &str) -> &'a str {
    report["gates"].as_array().unwrap().iter().find(|it| it["id"] == gate).unwrap()["status"].as_str().unwrap()
}

/// The ids of what failed, in the report of `qualify`.
pub fn list_failed_ids(report: &Value) -> Vec<&str> {
    let failed = report["contracts"].as_array().unwrap().iter().filter(|it| it["failed"] == true);
    failed.map(|it| it["id"].as_str().unwrap()).collect()
}

impl PiCopy {
    /// Removes a file. Each symlinked ancestor is first replaced by a real directory, so the release is unchanged.
    pub fn without_file(self, path: &str) -> Self {
        let directories =
            Vec::from_iter(Path::new(path).ancestors().skip(1).map(|directory| self.resolve_path(directory)));
        for directory in directories.iter().rev().filter(|directory| directory.is_symlink()) {
            let shared = directory.canonicalize().unwrap();
            fs::remove_dir_all(directory).and_then(|()| fs::create_dir(directory)).unwrap();
            for child in fs::read_dir(shared).unwrap().map(Result::unwrap) {
                let (from, to) = (child.path(), directory.join(child.file_name()));
                if from.is_dir() { link_dir(from, to) } else { fs::copy(from, to).map(drop) }.unwrap();
            }
        }
        fs::remove_file(self.resolve_path(path)).unwrap();
        self
    }

    pub fn from_release_without_override() -> Self {
        Self::from_release(NEW).without_error_override()
    }

    pub fn without_error_override(self) -> Self {
        self.with_edit(BUNDLE, "isError:hookResult?.isError??isError", "isError")
    }

    pub fn from_release_without_settled_event() -> Self {
        Self::from_release(NEW).with_edit(BUNDLE, r#",this._emit({type:"agent_settled",aborted})"#, "")
    }

    pub fn with_version(self, version: &str) -> Self {
        let mut manifest: Value =
            serde_json::from_slice(&fs::read(self.resolve_path("package.json")).unwrap()).unwrap();
        manifest["version"] = version.into();
        fs::write(self.resolve_path("package.json"), manifest.to_string()).unwrap();
        self
    }
}
