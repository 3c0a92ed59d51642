//! npm commands that behave the same on npm 10, 11 and 12.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::manifest::MANIFEST_FILE;
use crate::node::Node;
use crate::npm::config::apply_connection_settings;
use crate::npm::error::NpmError;
use crate::npm::installation::NpmInstallation;
use crate::process::{DOWNLOAD_TIMEOUT, HelperError, capture_output, prepend_to_path};

/// The only lockfile name that every supported npm reads: npm 12 ignores `npm-shrinkwrap.json`.
pub(crate) const LOCKFILE: &str = "package-lock.json";

/// npm 12 rejects an unknown flag, so each of these must exist in every supported version.
const DEFAULT_FLAGS: &[&str] = &[
    "--ignore-scripts",
    "--global=false",
    "--workspaces=false",
    "--omit=dev",
    "--loglevel=warn",
    "--color=false",
    "--audit=false",
    "--fund=false",
    "--update-notifier=false",
    // By default, npm retries a refused connection for over a minute and an unresponsive one for 15 minutes.
    "--fetch-retries=2",
    "--fetch-retry-mintimeout=250",
    "--fetch-retry-maxtimeout=1000",
    "--fetch-timeout=60000",
];

/// Runs npm in the directory `project` and returns its stdout. `args` override the default flags.
///
/// Of the user's settings, only those for reaching a registry apply, and lifecycle scripts do not run. npm omits
/// optional dependencies whose `engines` it does not satisfy, so pass the `node` that will run the installed code.
/// If npm exits with an error, the result contains an [`NpmError`].
pub fn run_npm(node: Option<&Node>, project: &Path, args: &[&str]) -> Result<String> {
    let installation = NpmInstallation::find()?;
    let project = dunce::canonicalize(project).with_context(|| format!("cannot run npm in {}", project.display()))?;
    let node_path = node.map_or(&installation.node, |node| &node.path);
    let mut command = Command::new(node_path);
    command.arg(&installation.cli).args(DEFAULT_FLAGS).arg("--prefix").arg(&project);
    apply_connection_settings(&mut command, installation, &project);
    command.args(args).current_dir(&project).env("PATH", prepend_to_path(Some(node_path))?);
    command.envs(node.iter().flat_map(|node| &node.variables));
    // By default, npm 12 rejects a lockfile whose tarball URLs are not those of the configured registry.
    command.env("npm_config_allow_remote", "all");

    let subcommand = args.first().copied().unwrap_or_default();
    match capture_output(&format!("npm {subcommand}"), &mut command, DOWNLOAD_TIMEOUT) {
        Ok(output) => match NpmError::from_warnings(subcommand, &output.stderr) {
            Some(error) => Err(error.into()),
            None => Ok(output.stdout),
        },
        Err(HelperError::Failed { stderr, .. }) if !stderr.is_empty() => Err(NpmError::new(subcommand, &stderr).into()),
        Err(error) => Err(error.into()),
    }
}

/// Returns one item for each version that matches `spec`, and none if the registry has no such version.
///
/// Unless `allow_cached` is set, npm gets an empty cache: it answers from its own when the registry is unreachable.
pub(crate) fn run_npm_view<T: DeserializeOwned>(spec: &str, allow_cached: bool) -> Result<Vec<T>> {
    let project = tempfile::tempdir()?;
    let mut args = vec!["view", "--json", "--fetch-timeout=15000", "--fetch-retries=1"];
    if !allow_cached {
        args.extend(["--cache=cache", "--offline=false", "--logs-max=0"]);
    }
    args.extend(["--", spec]);
    let stdout = match run_npm(None, project.path(), &args) {
        Err(error) if NpmError::is_not_found(&error) => return Ok(Vec::new()),
        result => result?,
    };
    if stdout.trim().is_empty() {
        return Ok(Vec::new());
    }
    // npm 12 always prints an array. Older versions print a single match without one.
    let items = serde_json::from_str(&stdout).and_then(|output| match output {
        Value::Array(_) => serde_json::from_value(output),
        _ => serde_json::from_value(output).map(|item| vec![item]),
    });
    items.with_context(|| format!("could not parse the output of `npm view {spec}`"))
}

/// Checks, offline, whether `npm ci --omit=dev` accepts `lockfile` for `manifest`. Returns the reason if it does not.
///
/// The reason is the same on every npm version. Any other failure of npm is an error.
pub fn check_lockfile_with_npm_ci(
    node: Option<&Node>,
    scratch_directory: &Path,
    manifest: &Value,
    lockfile: &[u8],
) -> Result<Option<String>> {
    fs::write(scratch_directory.join(MANIFEST_FILE), manifest.to_string())
        .and_then(|()| fs::write(scratch_directory.join(LOCKFILE), lockfile))
        .with_context(|| format!("could not copy the package to {}", scratch_directory.display()))?;
    match run_npm(node, scratch_directory, &["ci", "--dry-run", "--offline", "--cache=cache", "--logs-max=0"]) {
        Ok(_) => Ok(None),
        // npm requests a package that the lockfile lacks, which offline is a cache miss.
        Err(error) if NpmError::has_code(&error, &["ENOTCACHED", "EUSAGE"]) => {
            Ok(Some("the lockfile does not match package.json".to_owned()))
        }
        Err(error) => Err(error),
    }
}
