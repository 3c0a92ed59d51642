//! Locates the files of the `npm` on PATH, which a version manager's shim or `npm.cmd` hides.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::manifest::MANIFEST_FILE;
use crate::process::{PROBE_TIMEOUT, capture_stdout, prepend_to_path};

const PROBE_COMMAND: &str = "node -p \"e=process.env;JSON.stringify({node:e.npm_node_execpath,cli:e.npm_execpath,\
                             global_config:e.npm_config_globalconfig,user_config:e.npm_config_userconfig})\"";

#[derive(Deserialize)]
pub(super) struct NpmInstallation {
    pub node: PathBuf,
    /// `npm-cli.js`.
    pub cli: PathBuf,
    pub global_config: PathBuf,
    pub user_config: PathBuf,
}

impl NpmInstallation {
    pub fn find() -> Result<&'static NpmInstallation> {
        static INSTALLATION: OnceLock<NpmInstallation> = OnceLock::new();
        if let Some(installation) = INSTALLATION.get() {
            return Ok(installation);
        }
        let program = which::which("npm").context("npm is required to install Pi, and is not on PATH")?;
        let program = std::path::absolute(program)?;
        // An empty project has no `devEngines` or `packageManager` that rejects npm. A version manager
        // without a default version works only in the user's directory.
        let installation = probe_in_empty_project(&program).or_else(|_| probe_npm(&program, Path::new(".")))?;
        Ok(INSTALLATION.get_or_init(|| installation))
    }
}

fn probe_in_empty_project(program: &Path) -> Result<NpmInstallation> {
    let project = tempfile::tempdir()?;
    fs::write(project.path().join(MANIFEST_FILE), "{}")?;
    probe_npm(program, project.path())
}

fn probe_npm(program: &Path, working_directory: &Path) -> Result<NpmInstallation> {
    let mut command = Command::new(program);
    command
        .args(["exec", "--force", "--global=false", "--workspaces=false", "--update-notifier=false"])
        .args(["--node-options=", "--logs-max=0"])
        .current_dir(working_directory)
        .env("PATH", prepend_to_path(None)?)
        .env("npm_config_call", PROBE_COMMAND)
        .env_remove("npm_config_package")
        .env_remove("npm_config_workspace")
        .env_remove("NODE_OPTIONS");
    // A relative path would be resolved against `working_directory`.
    for (name, value) in std::env::vars_os().filter(|(_, value)| Path::new(value).is_file()) {
        if name.eq_ignore_ascii_case("npm_config_userconfig") || name.eq_ignore_ascii_case("npm_config_globalconfig") {
            command.env(name, std::path::absolute(value)?);
        }
    }
    let stdout = capture_stdout("npm", &mut command, PROBE_TIMEOUT)?;
    let installation = stdout.lines().find_map(|line| serde_json::from_str(line).ok());
    installation.with_context(|| format!("could not locate the files of {}: it printed {stdout:?}", program.display()))
}
