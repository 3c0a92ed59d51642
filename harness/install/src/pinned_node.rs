//! Installs a Node for machines that have none that satisfies Pi's `engines`.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::archive::download_and_unpack;
use crate::cache::{Cache, CacheEntry};
use crate::node::Node;
use crate::process::{DOWNLOAD_TIMEOUT, capture_stdout};
use crate::progress::report_progress;

const MAJOR_VERSION: &str = "24";
const CONDA_PACKAGE_VERSION: &str = "24.16.0";
const NPM_PACKAGE_VERSION: &str = "24.18.1";
/// The child of the cache entry that is Node's prefix.
const PREFIX_DIRECTORY: &str = "node";

pub(crate) fn install_pinned_node(cache: &Cache) -> Result<(Node, CacheEntry)> {
    let entry = cache.get_or_create_verified_entry("node", MAJOR_VERSION, |staging| {
        if let Ok(micromamba) = which::which("micromamba") {
            match install_node_prefix(staging, |prefix| download_from_conda(&micromamba, prefix)) {
                Ok(()) => return Ok(()),
                Err(error) => report_progress(&format!("{error:#}").replace('\n', " ")),
            }
        }
        install_node_prefix(staging, download_from_npm)
    })?;
    let node = Node::probe_cached(&get_executable_path(&entry.path().join(PREFIX_DIRECTORY)), cache)?;
    Ok((node, entry))
}

/// `download` creates the prefix that it is given, and may write to that prefix's parent directory.
fn install_node_prefix(staging: &Path, download: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let scratch = tempfile::tempdir_in(staging)?;
    let prefix = scratch.path().join(PREFIX_DIRECTORY);
    download(&prefix)?;
    Node::probe(&get_executable_path(&prefix), BTreeMap::new())?;
    Ok(fs::rename(prefix, staging.join(PREFIX_DIRECTORY))?)
}

fn get_executable_path(prefix: &Path) -> PathBuf {
    let conda_windows_path = prefix.join("node.exe");
    if conda_windows_path.exists() { conda_windows_path } else { prefix.join("bin").join(format!("node{EXE_SUFFIX}")) }
}

fn download_from_conda(micromamba: &Path, prefix: &Path) -> Result<()> {
    report_progress(&format!("installing Node {CONDA_PACKAGE_VERSION} from conda-forge"));
    let scratch = prefix.with_file_name("");
    let mut command = Command::new(micromamba);
    command
        .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--no-allow-softlinks"])
        .arg("--prefix")
        .arg(prefix)
        .arg(format!("nodejs={CONDA_PACKAGE_VERSION}"))
        .env("MAMBA_ROOT_PREFIX", scratch.join("root"))
        .env("CONDA_PKGS_DIRS", scratch.join("packages"))
        .env("XDG_CACHE_HOME", scratch.join("cache"))
        // micromamba registers every prefix in the home directory, and no setting disables that.
        .env("HOME", &scratch)
        .env("USERPROFILE", &scratch);
    // The user's mirror and proxy settings still apply.
    for (variable, file_name) in [("CONDARC", ".condarc"), ("MAMBARC", ".mambarc")] {
        let settings_file = dirs::home_dir().map(|home| home.join(file_name)).filter(|file| file.exists());
        if let (None, Some(settings_file)) = (env::var_os(variable), settings_file) {
            command.env(variable, settings_file);
        }
    }
    capture_stdout("micromamba", &mut command, DOWNLOAD_TIMEOUT)?;
    Ok(())
}

fn download_from_npm(prefix: &Path) -> Result<()> {
    report_progress(&format!("installing Node {NPM_PACKAGE_VERSION} from npm"));
    let platform = if (OS, ARCH) == ("macos", "aarch64") {
        "bin-darwin-arm64".to_owned()
    } else {
        let os = OS.replace("macos", "darwin").replace("windows", "win");
        format!("{os}-{}", ARCH.replace("x86_64", "x64").replace("aarch64", "arm64"))
    };
    download_and_unpack(&format!("node-{platform}@{NPM_PACKAGE_VERSION}"), prefix)?;
    Ok(())
}
