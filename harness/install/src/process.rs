//! Runs a helper program to completion, with a timeout.

use std::ffi::OsString;
use std::path::{self, Path};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use process_control::{ChildExt, Control, ExitStatus, PipeFilter};

/// For a program that starts and prints one line.
pub(crate) const PROBE_TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(15);
/// For each of stdout and stderr. The largest expected output is that of `npm view` for all releases.
const MAX_OUTPUT_MEBIBYTES: usize = 64;

#[derive(Debug, thiserror::Error)]
pub(crate) enum HelperError {
    #[error("could not run {name}")]
    Io { name: String, source: io::Error },
    #[error("{name} did not finish within {} s", timeout.as_secs())]
    Timeout { name: String, timeout: Duration },
    #[error("{name} failed ({status}):\n{stderr}")]
    Failed { name: String, status: ExitStatus, stderr: String },
}

pub(crate) struct HelperOutput {
    pub stdout: String,
    pub stderr: String,
}

pub(crate) fn capture_stdout(name: &str, command: &mut Command, timeout: Duration) -> Result<String, HelperError> {
    capture_output(name, command, timeout).map(|output| output.stdout)
}

/// Returns the output of a successful run. `name` identifies the program in errors.
pub(crate) fn capture_output(
    name: &str,
    command: &mut Command,
    timeout: Duration,
) -> Result<HelperOutput, HelperError> {
    // npm would otherwise leave its compile cache in the temporary directory.
    command.env("NODE_DISABLE_COMPILE_CACHE", "1");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(target_os = "linux")]
    kill_on_parent_exit(command);

    let name = name.to_owned();
    let output = command.spawn().and_then(|child| {
        let control = child.controlled_with_output().time_limit(timeout).terminate_for_timeout();
        control.stdout_filter(create_size_filter()).stderr_filter(create_size_filter()).wait()
    });
    let output = match output {
        Ok(Some(output)) => output,
        Ok(None) => return Err(HelperError::Timeout { name, timeout }),
        Err(source) => return Err(HelperError::Io { name, source }),
    };
    let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    if !output.status.success() {
        return Err(HelperError::Failed { name, status: output.status, stderr });
    }
    Ok(HelperOutput { stdout: String::from_utf8_lossy(&output.stdout).into_owned(), stderr })
}

/// Fails above [`MAX_OUTPUT_MEBIBYTES`], which closes the pipe.
fn create_size_filter() -> impl PipeFilter {
    let mut byte_count = 0;
    move |chunk: &[u8]| {
        byte_count += chunk.len();
        if byte_count > MAX_OUTPUT_MEBIBYTES << 20 {
            return Err(io::Error::other(format!("it printed more than {MAX_OUTPUT_MEBIBYTES} MiB")));
        }
        Ok(true)
    }
}

/// The kernel sends the signal when the spawning thread exits, and that thread waits for the child.
#[cfg(target_os = "linux")]
fn kill_on_parent_exit(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

    let parent = getpid();
    let register_signal = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        let is_parent_alive = getppid() == Some(parent);
        if is_parent_alive { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    };
    // SAFETY: the closure makes two system calls and does not allocate.
    unsafe { command.pre_exec(register_signal) };
}

/// This process's PATH, with the directory of `program` first.
///
/// Relative entries become absolute, so they name the same directories for a child with another working directory.
pub fn prepend_to_path(program: Option<&Path>) -> anyhow::Result<OsString> {
    let mut directories = Vec::from_iter(program.and_then(Path::parent).map(Path::to_owned));
    if let Some(inherited) = env::var_os("PATH").filter(|value| !value.is_empty()) {
        directories.extend(env::split_paths(&inherited));
    }
    let absolute_directories = directories.into_iter().filter_map(|directory| {
        if directory.is_absolute() {
            return Some(directory);
        }
        // An empty entry means the working directory, whose path may contain the list separator.
        path::absolute(Path::new(".").join(directory)).ok().filter(|absolute| env::join_paths([absolute]).is_ok())
    });
    Ok(env::join_paths(absolute_directories)?)
}
