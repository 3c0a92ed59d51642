//! The parent of each process under test. It adopts orphans, and kills all descendants when the harness asks or dies.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde::{Deserialize, Serialize};

use super::{platform, tree};

/// The supervisor starts a new session, so signals to the test's process group do not reach it.
pub(crate) const DETACHED_FLAG: &str = "--pi-conformance-supervisor";
/// The supervisor stays in the foreground process group, so its command can use the terminal.
pub(crate) const FOREGROUND_FLAG: &str = "--pi-conformance-foreground-supervisor";
const GRACE_PERIOD: Duration = Duration::from_secs(3);
/// A descendant that runs as another user cannot be killed.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

/// One JSON line from the supervisor to the harness.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum SupervisorMessage {
    Started {
        pid: u32,
    },
    SpawnFailed {
        cause: String,
    },
    Exited {
        code: Option<i32>,
        signal: Option<i32>,
    },
    /// The last message: the CPU time of all descendants.
    CpuTime(Duration),
}

/// How the descendants are ended. The harness sends it as one byte.
#[derive(Clone, Copy, PartialEq)]
pub enum ShutdownMode {
    Kill,
    /// SIGTERM, and SIGKILL after three seconds.
    Terminate,
    /// SIGKILL after three seconds, for processes that have already received Ctrl-C.
    Wait,
}

/// The command line of a supervisor that reports to `port` and removes `temp_directory` if the harness dies.
pub(crate) fn build_supervisor_command(
    flag: &str,
    port: u16,
    temp_directory: &Path,
    command: &[OsString],
) -> io::Result<Vec<OsString>> {
    let prefix = [platform::get_own_executable()?.into(), flag.into(), port.to_string().into(), temp_directory.into()];
    Ok([&prefix, command].concat())
}

pub(super) fn run_supervisor(
    port: u16,
    temp_directory: &Path,
    is_detached: bool,
    program: &OsString,
    arguments: &[OsString],
) -> ! {
    let is_harness_alive = supervise_command(port, is_detached, Command::new(program).args(arguments)).unwrap_or(false);
    if !is_harness_alive {
        // The cleanup process has removed it already, but a descendant may have written to it since.
        let _ = fs::remove_dir_all(temp_directory);
    }
    process::exit(0)
}

fn supervise_command(port: u16, is_detached: bool, command: &mut Command) -> io::Result<bool> {
    if is_detached {
        platform::leave_process_group();
        platform::survive_termination_signals()?;
    }
    let _adoption = platform::adopt_orphans()?;
    let mut harness = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    harness.set_nodelay(true)?;
    let exit_channel = harness.try_clone()?;

    // The thread comes first: if the process limit prevents it, no child is left without a reaper.
    let (child_sender, child_receiver) = std::sync::mpsc::channel();
    let reaper = thread::Builder::new().spawn(move || {
        if let Ok(child) = child_receiver.recv() {
            let report_exit = |code, signal| send_message(&exit_channel, SupervisorMessage::Exited { code, signal });
            platform::reap_children(child, report_exit);
        }
    });
    let (reaper, child) = match reaper.and_then(|reaper| Ok((reaper, command.spawn()?))) {
        Ok(started) => started,
        Err(error) => {
            send_message(&harness, SupervisorMessage::SpawnFailed { cause: error.to_string() });
            return Ok(true);
        }
    };
    if !is_detached {
        // After the spawn, so that the command inherits an ignored SIGHUP from `nohup`.
        let _ = platform::survive_termination_signals();
    }
    platform::release_stdio();
    send_message(&harness, SupervisorMessage::Started { pid: child.id() });
    child_sender.send(child).expect("the reaper waits for the child");

    let requested_mode = read_shutdown_mode(&mut harness);
    let default_mode = if is_detached { ShutdownMode::Kill } else { ShutdownMode::Terminate };
    end_descendants(requested_mode.unwrap_or(default_mode), || reaper.is_finished());
    send_message(&harness, SupervisorMessage::CpuTime(platform::get_children_cpu_time()));
    Ok(requested_mode.is_some())
}

/// None when the harness has died.
fn read_shutdown_mode(harness: &mut TcpStream) -> Option<ShutdownMode> {
    let mut byte = [0];
    harness.read_exact(&mut byte).ok()?;
    [ShutdownMode::Kill, ShutdownMode::Terminate, ShutdownMode::Wait].into_iter().find(|mode| *mode as u8 == byte[0])
}

fn end_descendants(mode: ShutdownMode, are_all_reaped: impl Fn() -> bool) {
    if mode == ShutdownMode::Terminate && !are_all_reaped() {
        for (pid, _) in tree::list_descendants(process::id()) {
            tree::send_signal(pid, tree::Signal::Term);
        }
    }
    let kill_time = Instant::now() + if mode == ShutdownMode::Kill { Duration::ZERO } else { GRACE_PERIOD };
    // A process can fork between the listing and the kill, so repeat until no child is left.
    while !are_all_reaped() && Instant::now() < kill_time + KILL_TIMEOUT {
        if Instant::now() >= kill_time {
            tree::kill_descendants(process::id());
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// A failed write is detected by the next read.
fn send_message(mut harness: &TcpStream, message: SupervisorMessage) {
    let line = serde_json::to_string(&message).expect("a message is valid JSON") + "\n";
    let _ = harness.write_all(line.as_bytes());
}
