//! Runs a user's command with one Pi first on PATH, a temporary profile and no provider credentials.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::Once;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use pi_conformance_harness::install::{Cache, Target, prepend_to_path};
use pi_conformance_harness::process::platform::write_launcher;
use pi_conformance_harness::process::{ShutdownMode, SupervisedCommand, TempDirectory};
use signal_hook::consts::SIGINT;

use crate::credentials::list_credential_variables;
use crate::exit::UsageError;
use crate::output::{join_with_commas, print_notice};
use crate::termination::TerminationSignals;

/// The first two point Pi to the user's sessions or to another install. The checksum was for the file that the user
/// named, not for `PI_UNDER_TEST`.
const REMOVED_VARIABLES: [&str; 3] = ["PI_CODING_AGENT_SESSION_DIR", "PI_PACKAGE_DIR", "PI_CONFORMANCE_SHA256"];
const LAUNCHER_DIRECTORY: &str = "bin";
const PROFILE_DIRECTORY: &str = "agent";
const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct UserCommand {
    /// The program and its arguments.
    words: Vec<OsString>,
    kept_variables: Vec<String>,
    timeout: Option<Duration>,
    signals: TerminationSignals,
    credential_notice: Once,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommandExit {
    /// The exit code as a shell reports it.
    Code(i32),
    TimedOut(Duration),
}

impl UserCommand {
    /// `kept_variables` names the credentials that the command still gets.
    pub fn new(words: Vec<OsString>, kept_variables: Vec<String>, timeout: Option<Duration>) -> Result<Self> {
        if kept_variables.iter().any(|name| name.is_empty() || name.contains(['=', '-'])) {
            // The value is not printed, because it may be the secret itself.
            bail!(UsageError("--keep-env takes the name of an environment variable, without its value".to_owned()));
        }
        let signals = TerminationSignals::register()?;
        Ok(Self { words, kept_variables, timeout, signals, credential_notice: Once::new() })
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    pub fn kept_variables(&self) -> &[String] {
        &self.kept_variables
    }

    /// When this returns, every process that the command started has ended, and the profile is removed.
    pub fn run(&self, target: &Target, cache: &Cache) -> Result<CommandExit> {
        self.with_run_directory(target, cache, |run_directory| self.run_in_directory(target, run_directory, |_| {}))
    }

    /// Calls `operation` with a new run directory. A termination signal takes effect after the directory is removed.
    pub(crate) fn with_run_directory<T>(
        &self,
        target: &Target,
        cache: &Cache,
        operation: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        self.signals.defer_during(|| {
            let directory = create_run_directory(target, cache)?;
            operation(directory.path())
        })?
    }

    /// `configure` may add variables and redirect streams.
    pub(crate) fn run_in_directory(
        &self,
        target: &Target,
        run_directory: &Path,
        configure: impl FnOnce(&mut Command),
    ) -> Result<CommandExit> {
        let mut process = self.spawn_process(target, run_directory, configure)?;
        self.wait_for_exit(&mut process)
    }

    fn spawn_process(
        &self,
        target: &Target,
        run_directory: &Path,
        configure: impl FnOnce(&mut Command),
    ) -> Result<SupervisedCommand> {
        let path = prepend_to_path(Some(&run_directory.join(LAUNCHER_DIRECTORY).join("pi")))?;
        let (name, arguments) = self.words.split_first().context("the command is empty")?;
        let program = which::which_in(name, Some(&path), env::current_dir()?)
            .map_err(|_| UsageError(format!("`{}` is not an executable", name.display())))?;
        let words = [&[program.into_os_string()], arguments].concat();
        let process = SupervisedCommand::spawn(&words, run_directory, |command| {
            command
                .env("PATH", path)
                .env("PI_UNDER_TEST", target.location().path)
                .env("PI_CODING_AGENT_DIR", run_directory.join(PROFILE_DIRECTORY))
                .env("PI_TELEMETRY", "0");
            for name in REMOVED_VARIABLES {
                command.env_remove(name);
            }
            self.remove_credentials(command, target);
            configure(command);
        });
        process.with_context(|| format!("could not start `{}`", name.display()))
    }

    fn remove_credentials(&self, command: &mut Command, target: &Target) {
        let mut names = list_credential_variables(target);
        names.retain(|name| env::var_os(name).is_some() && !self.kept_variables.contains(name));
        for name in &names {
            command.env_remove(name);
        }
        if !names.is_empty() {
            let notice = format!("the command does not get {} (--keep-env NAME passes one)", join_with_commas(&names));
            self.credential_notice.call_once(|| print_notice(&notice));
        }
    }

    fn wait_for_exit(&self, process: &mut SupervisedCommand) -> Result<CommandExit> {
        let start_time = Instant::now();
        loop {
            let exit_code = process.wait_for_exit(SIGNAL_POLL_INTERVAL);
            if let Some(signal) = self.signals.pending_signal() {
                // The terminal sends Ctrl-C to the command too.
                process.shutdown_mode = if signal == SIGINT { ShutdownMode::Wait } else { ShutdownMode::Terminate };
                return Ok(CommandExit::Code(128 + signal));
            }
            if let Some(code) = exit_code.context("could not run the command")? {
                return Ok(CommandExit::Code(code));
            }
            if let Some(timeout) = self.timeout.filter(|timeout| start_time.elapsed() >= *timeout) {
                return Ok(CommandExit::TimedOut(timeout));
            }
        }
    }
}

/// Creates a temporary directory with an empty profile and launchers for `pi` and `node`.
///
/// On a `noexec` file system, a shell would skip the launchers and run other programs from PATH.
fn create_run_directory(target: &Target, cache: &Cache) -> Result<TempDirectory> {
    let temp_root = env::temp_dir();
    let directory = create_run_directory_in(&temp_root, target)?;
    if has_executable_launcher(directory.path()) {
        return Ok(directory);
    }
    let fallback =
        fs::create_dir_all(cache.root()).ok().and_then(|()| create_run_directory_in(cache.root(), target).ok());
    fallback.filter(|directory| has_executable_launcher(directory.path())).with_context(|| {
        format!(
            "{} does not allow executables (noexec), and the cache cannot replace it: set TMPDIR to another directory",
            temp_root.display()
        )
    })
}

fn create_run_directory_in(parent: &Path, target: &Target) -> Result<TempDirectory> {
    let create = || -> std::io::Result<TempDirectory> {
        let directory = TempDirectory::create_in(parent)?;
        let launchers = directory.path().join(LAUNCHER_DIRECTORY);
        fs::create_dir(directory.path().join(PROFILE_DIRECTORY))?;
        fs::create_dir(&launchers)?;
        write_launcher(&launchers.join("pi"), &target.command())?;
        if let Some(node) = &target.node {
            write_launcher(&launchers.join("node"), &[node.path.clone().into()])?;
        }
        Ok(directory)
    };
    create().with_context(|| format!("could not create a temporary profile in {}", parent.display()))
}

fn has_executable_launcher(run_directory: &Path) -> bool {
    which::which(run_directory.join(LAUNCHER_DIRECTORY).join("pi")).is_ok()
}
