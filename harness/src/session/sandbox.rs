//! Running inside bubblewrap: no network but the test's servers, no other process, and none of the user's files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pi_conformance_install::{Target, TargetKind};

use crate::process::{relay, tree};

const BUBBLEWRAP: &str = "bwrap";
/// The name of this executable inside, and so of its process.
const RELAY: &str = "sandbox-relay";
const SOCKETS: &str = "/run/sockets";

/// What programs need in order to start.
const SYSTEM_PATHS: [&str; 12] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/nsswitch.conf",
];
/// Where the system could hold another Pi.
const GLOBAL_PACKAGES: [&str; 2] = ["/usr/lib/node_modules", "/usr/local/lib/node_modules"];

/// Fails with the reason when a sandbox cannot work on this machine.
pub fn check_sandbox() -> Result<()> {
    let output = build_bubblewrap_command()?.arg("/bin/true").output().context("could not start bubblewrap")?;
    ensure!(output.status.success(), "bubblewrap fails here: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

/// What a sandbox exposes beyond the system's programs.
pub(super) struct Sandbox<'a> {
    pub name: &'a str,
    pub target: &'a Target,
    pub readable_paths: Vec<PathBuf>,
    /// The only writable directory.
    pub temp_directory: &'a Path,
    /// Below `temp_directory`.
    pub read_only_directories: Vec<PathBuf>,
    pub working_directory: PathBuf,
    pub ports: Vec<u16>,
}

impl Sandbox<'_> {
    /// The command line that runs `inner_command` in this sandbox.
    pub fn wrap_command(&self, inner_command: &[OsString]) -> Result<Vec<OsString>> {
        let sockets = self.temp_directory.join(format!("{}.sockets", self.name));
        fs::create_dir(&sockets)?;
        for port in &self.ports {
            relay::expose_port(&sockets, *port)?;
        }

        let mut command = build_bubblewrap_command()?;
        let tools = ["rg", "fd"].into_iter().filter_map(|tool| which::which(tool).ok());
        for path in list_target_paths(self.target).into_iter().chain(tools).chain(self.readable_paths.clone()) {
            let real_path = dunce::canonicalize(&path).with_context(|| format!("could not find {}", path.display()))?;
            command.arg("--ro-bind").args([&real_path, &real_path]);
            // A link below a system path is already visible, and cannot be a mount point.
            if path != real_path && !SYSTEM_PATHS.iter().any(|system_path| path.starts_with(system_path)) {
                command.arg("--ro-bind").args([&real_path, &path]);
            }
        }
        let relay_path = format!("/run/{RELAY}");
        command.arg("--bind").args([self.temp_directory; 2]).arg("--chdir").arg(&self.working_directory);
        for directory in &self.read_only_directories {
            command.arg("--ro-bind").args([directory; 2]);
        }
        command.arg("--ro-bind").arg(sockets).arg(SOCKETS).arg("--ro-bind").arg(env::current_exe()?).arg(&relay_path);
        command.args(["--", &relay_path, relay::RELAY_FLAG, SOCKETS]).arg(self.get_start_marker()).args(inner_command);
        Ok([command.get_program()].into_iter().chain(command.get_args()).map(Into::into).collect())
    }

    /// The file that the relay creates once it has started the program. Without it, an exit is the sandbox's own.
    pub fn get_start_marker(&self) -> PathBuf {
        self.temp_directory.join(format!("{}.started", self.name))
    }
}

/// The pid, outside the sandbox, of the program that the sandbox below `supervisor` runs.
pub(super) fn find_sandboxed_pid(supervisor: u32) -> Option<u32> {
    let (relay, _) = tree::list_descendants(supervisor).into_iter().find(|(_, name)| name == RELAY)?;
    Some(tree::list_descendants(relay).first()?.0)
}

pub(super) fn is_sandbox_helper(process: &str) -> bool {
    [BUBBLEWRAP, RELAY].contains(&process)
}

/// Without `--die-with-parent`, so that what Pi leaves running can be observed. The supervisor ends it.
fn build_bubblewrap_command() -> Result<Command> {
    let mut command = Command::new(which::which(BUBBLEWRAP).context("bubblewrap (`bwrap`) is not on PATH")?);
    command.args(["--unshare-all", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
    command.args(SYSTEM_PATHS.iter().flat_map(|path| ["--ro-bind-try", path, path]));
    command.args(GLOBAL_PACKAGES.iter().filter(|path| Path::new(path).is_dir()).flat_map(|path| ["--tmpfs", path]));
    Ok(command)
}

/// The target's directory and, unless it is a standalone, its dependencies and its Node.
fn list_target_paths(target: &Target) -> Vec<PathBuf> {
    let directory = match &target.form {
        TargetKind::Standalone(program) => {
            let real = dunce::canonicalize(program).unwrap_or_else(|_| program.clone());
            return [real.with_file_name("")].into_iter().chain((real != *program).then(|| program.clone())).collect();
        }
        TargetKind::Script(program) => program.with_file_name(""),
        TargetKind::Package { dir, .. } => dir.clone(),
    };
    let dependencies = directory.ancestors().map(|parent| parent.join("node_modules"));
    // In a checkout, the sibling packages are links from `node_modules` into `packages`.
    let siblings = directory.parent().filter(|parent| parent.ends_with("packages")).map(PathBuf::from);
    let node = target.node.iter().flat_map(|node| {
        let libraries = node.path.ancestors().nth(2).map(|prefix| prefix.join("lib"));
        [node.path.clone()].into_iter().chain(libraries)
    });
    dependencies.chain(siblings).chain(node).chain([directory.clone()]).filter(|path| path.exists()).collect()
}
