//! What a contract needs from the target and the machine.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fmt};

use anyhow::{Context, Result, bail, ensure};
use pi_conformance_install::{Target, TargetKind, prepend_to_path};

use crate::process::platform::SYSTEM_VARIABLES;
use crate::session::check_sandbox;

/// One word of `needs`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Requirement {
    Package,
    /// The target is a standalone executable, or a package to compile.
    Standalone,
    Unix,
    Linux,
    Sandbox,
    Npm,
    Rg,
    Fd,
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Requirement {
    /// What is missing, and how to get it. A contract with an unmet requirement is not run.
    pub(super) fn describe_if_unmet(self, target: &Target) -> Option<String> {
        static SANDBOX_ERROR: LazyLock<Option<String>> =
            LazyLock::new(|| check_sandbox().err().map(|error| format!("{error:#}").replace('\n', " ")));
        let is_on_path = |program| which::which(program).is_ok();
        let (is_met, description) = match self {
            Self::Package => (target.package_directory().is_some(), "Pi's package directory: pass the package as --pi"),
            Self::Standalone => (
                !matches!(target.form, TargetKind::Script(_)),
                "a standalone or a package to compile: pass one as --pi",
            ),
            Self::Unix => (cfg!(unix), "a Unix system"),
            Self::Linux => (cfg!(target_os = "linux"), "Linux"),
            Self::Npm => (is_on_path("npm"), "`npm` on PATH: install Node.js"),
            Self::Rg => (is_on_path("rg"), "`rg` on PATH: install ripgrep, as with `cargo install ripgrep`"),
            Self::Fd => (is_on_path("fd"), "`fd` on PATH: install fd 8.7 or newer, as with `cargo install fd-find`"),
            Self::Sandbox => {
                let advice = "install bubblewrap, and in a container allow it to create namespaces and mount /proc";
                return SANDBOX_ERROR.as_ref().map(|error| format!("needs a sandbox ({error}): {advice}"));
            }
        };
        (!is_met).then(|| format!("needs {description}"))
    }

    /// Fails when a program is present but would not work for Pi, which makes the contract inconclusive.
    pub(super) fn check_usable(self) -> Result<()> {
        match self {
            Self::Rg => check_search_tool("rg", &["--version"], ".rgignore"),
            // Pi passes this flag, which fd has had since 8.7.
            Self::Fd => check_search_tool("fd", &["--no-require-git", "--version"], ".fdignore"),
            _ => Ok(()),
        }
    }
}

fn check_search_tool(name: &str, arguments: &[&str], own_ignore_file: &str) -> Result<()> {
    let temp_root = dunce::canonicalize(env::temp_dir()).context("could not resolve TMPDIR")?;
    let mut ignore_files =
        temp_root.ancestors().flat_map(|parent| [parent.join(".ignore"), parent.join(own_ignore_file)]);
    if let Some(file) = ignore_files.find(|file| file.is_file()) {
        bail!("`{name}` would apply {} to the test's files: set TMPDIR to another directory", file.display());
    }
    let program = std::path::absolute(which::which(name)?)?;
    let output = run_in_empty_home(&program, arguments, &temp_root);
    let output = output.with_context(|| format!("could not run {}", program.display()))?;
    ensure!(
        output.status.success(),
        "{} fails in Pi's empty environment, as an old version or a version manager's shim does: \
         put a current `{name}` executable first on PATH\n{}",
        program.display(),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

fn run_in_empty_home(program: &Path, arguments: &[&str], temp_root: &Path) -> Result<std::process::Output> {
    let home = tempfile::tempdir_in(temp_root)?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&home).env_clear().env("HOME", home.path()).env("PATH", prepend_to_path(None)?);
    Ok(command.envs(SYSTEM_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?)))).output()?)
}
