//! The operations that differ between operating systems.

pub use native::*;

/// A path that starts this executable again. On Linux it outlasts a rebuild that replaces the file.
pub fn get_own_executable() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") {
        Ok(format!("/proc/{}/exe", std::process::id()).into())
    } else {
        std::env::current_exe()
    }
}

/// Keeps this process alive on Ctrl-C, SIGTERM and SIGHUP.
pub(crate) fn survive_termination_signals() -> std::io::Result<()> {
    let received = std::sync::Arc::default();
    for signal in TERMINATION_SIGNALS {
        signal_hook::flag::register(*signal, std::sync::Arc::clone(&received))?;
    }
    Ok(())
}

#[cfg(unix)]
mod native {
    use std::ffi::OsString;
    use std::fs::File;
    use std::io::{self, Write};
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    pub use std::os::unix::fs::symlink as link_dir;
    use std::os::unix::process::ExitStatusExt;
    use std::path::Path;
    use std::process::{Child, ExitStatus};
    use std::time::Duration;

    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;
    use portable_pty::MasterPty;
    use rustix::io::Errno;
    use rustix::process::{self, WaitOptions};
    use tokio::net::{UnixListener, UnixStream};

    /// Variables without which no program starts.
    pub const SYSTEM_VARIABLES: &[&str] = &[];
    /// This system's other names for a profile's directories.
    pub const DIRECTORY_VARIABLES: &[(&str, &str)] = &[];

    /// The signals that ask a process to end: a hang-up, Ctrl-C and `kill`.
    pub const TERMINATION_SIGNALS: &[i32] =
        &[process::Signal::HUP.as_raw(), process::Signal::INT.as_raw(), process::Signal::TERM.as_raw()];

    /// Writes a program at `path` that runs `command`, followed by its own arguments.
    pub fn write_launcher(path: &Path, command: &[OsString]) -> io::Result<()> {
        let words = shlex::bytes::try_join(command.iter().map(|word| word.as_bytes())).map_err(io::Error::other)?;
        let mut file = File::options().write(true).create_new(true).mode(0o755).open(path)?;
        file.write_all(&[b"#!/bin/sh\nexec ", words.as_slice(), b" \"$@\"\n"].concat())
    }

    /// The exit code that a shell reports for `status`.
    pub fn to_shell_exit_code(status: ExitStatus) -> i32 {
        status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
    }

    /// The CPU time of all descendants that have ended and been waited for.
    pub fn get_children_cpu_time() -> Duration {
        let used = getrusage(UsageWho::RUSAGE_CHILDREN).map(|usage| usage.user_time() + usage.system_time());
        used.map_or(Duration::ZERO, |time| Duration::from_micros(time.num_microseconds().unsigned_abs()))
    }

    /// Zero if the file system has no free inodes.
    pub(crate) fn get_free_bytes(directory: &Path) -> Option<u64> {
        let usage = rustix::fs::statvfs(directory).ok().filter(|usage| usage.f_blocks > 0)?;
        let has_inodes = usage.f_files == 0 || usage.f_favail > 0;
        Some(if has_inodes { usage.f_bavail.saturating_mul(usage.f_frsize) } else { 0 })
    }

    /// On Linux, makes this process the parent of every descendant whose own parent ends.
    pub fn become_subreaper() -> io::Result<()> {
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        Ok(())
    }

    /// Whether the terminal has stopped echoing or editing lines.
    pub(crate) fn is_raw_mode(terminal: &dyn MasterPty) -> Option<bool> {
        let modes = terminal.get_termios()?.local_flags;
        Some(modes.iter_names().filter(|(name, _)| ["ICANON", "ECHO"].contains(name)).count() < 2)
    }

    /// A Unix socket in a directory of any depth: its address holds only about 100 bytes.
    pub(crate) fn bind_socket_in(directory: &Path, name: &str) -> io::Result<UnixListener> {
        let directory = File::open(directory)?;
        UnixListener::bind(format!("/proc/self/fd/{}/{name}", directory.as_raw_fd()))
    }

    pub(crate) async fn connect_socket(socket: &Path) -> io::Result<UnixStream> {
        UnixStream::connect(socket).await
    }

    /// Moves this process out of reach of signals to its parent's process group.
    pub(crate) fn leave_process_group() {
        // This fails only in a session leader, such as a process on its own terminal.
        let _ = process::setsid();
    }

    pub(crate) fn adopt_orphans() -> io::Result<impl Sized> {
        become_subreaper()
    }

    /// Leaves the child as the only holder of the pipes, so that both sides see them close.
    pub(crate) fn release_stdio() {
        if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
            let _ = rustix::stdio::dup2_stdin(&null);
            let _ = rustix::stdio::dup2_stdout(&null);
            let _ = rustix::stdio::dup2_stderr(&null);
        }
    }

    /// Returns when no child is left, and reports the code or signal with which `child` ended.
    pub(crate) fn reap_children(child: Child, on_exit: impl Fn(Option<i32>, Option<i32>)) {
        loop {
            match process::wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == process::Pid::from_child(&child) => {
                    on_exit(status.exit_status(), status.terminating_signal());
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
        }
    }
}

#[cfg(windows)]
mod native {
    use std::ffi::OsString;
    use std::io;
    pub use std::os::windows::fs::symlink_dir as link_dir;
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
    use std::path::Path;
    use std::process::{Child, ExitStatus};

    use portable_pty::MasterPty;
    use tokio::net::{TcpListener, TcpStream};
    use win32job::{ExtendedLimitInfo, Job};

    /// Variables without which no program starts, or Pi finds no shell.
    pub const SYSTEM_VARIABLES: &[&str] = &["SystemRoot", "ComSpec", "PATHEXT", "ProgramFiles"];
    /// This system's other names for a profile's directories.
    pub const DIRECTORY_VARIABLES: &[(&str, &str)] = &[("USERPROFILE", "home"), ("TEMP", "tmp"), ("TMP", "tmp")];

    /// The signals that ask a process to end: Ctrl-C and Ctrl-Break.
    pub const TERMINATION_SIGNALS: &[i32] = &[2, 21];

    /// Writes a program at `path`, with the ending `.cmd`, that runs `command`, followed by its own arguments.
    pub fn write_launcher(path: &Path, command: &[OsString]) -> io::Result<()> {
        let words = command.iter().map(|word| format!("\"{}\"", word.to_string_lossy().replace('%', "%%")));
        std::fs::write(path.with_extension("cmd"), format!("@{} %*\r\n", Vec::from_iter(words).join(" ")))
    }

    /// The exit code that a shell reports for `status`.
    pub fn to_shell_exit_code(status: ExitStatus) -> i32 {
        status.code().unwrap_or(1)
    }

    /// Windows does not accumulate the CPU time of children.
    pub fn get_children_cpu_time() -> std::time::Duration {
        std::time::Duration::ZERO
    }

    /// A full disk is detected from Pi's output only.
    pub(crate) fn get_free_bytes(_: &Path) -> Option<u64> {
        None
    }

    /// An orphan keeps its parent's id here, and nobody adopts it.
    pub fn become_subreaper() -> io::Result<()> {
        Ok(())
    }

    /// A pseudo-console does not expose its modes.
    pub(crate) fn is_raw_mode(_: &dyn MasterPty) -> Option<bool> {
        None
    }

    /// Only a sandbox needs these sockets, and there is none here.
    pub(crate) fn bind_socket_in(_: &Path, _: &str) -> io::Result<TcpListener> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) async fn connect_socket(_: &Path) -> io::Result<TcpStream> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn leave_process_group() {}

    /// The job is never closed explicitly: it kills every descendant when the supervisor exits.
    pub(crate) fn adopt_orphans() -> io::Result<impl Sized> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        job.assign_current_process()?;
        Ok(job.into_handle())
    }

    /// Leaves the child as the only holder of the pipes, so that both sides see them close.
    pub(crate) fn release_stdio() {
        for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
            // SAFETY: the supervisor never uses its standard streams.
            drop(unsafe { OwnedHandle::from_raw_handle(handle) });
        }
    }

    pub(crate) fn reap_children(mut child: Child, on_exit: impl Fn(Option<i32>, Option<i32>)) {
        on_exit(child.wait().ok().and_then(|status| status.code()), None);
    }
}
