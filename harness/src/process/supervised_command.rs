//! A user's command under a foreground supervisor.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use super::supervisor::{FOREGROUND_FLAG, ShutdownMode, SupervisorMessage, build_supervisor_command};

/// The command and all its descendants end when this is dropped, or when this process is killed.
pub struct SupervisedCommand {
    supervisor: Child,
    connection: BufReader<TcpStream>,
    partial_line: Vec<u8>,
    /// How the remaining processes are ended on drop.
    pub shutdown_mode: ShutdownMode,
}

impl SupervisedCommand {
    /// `configure` sets the command's environment and streams. `temp_directory` is removed if this process is killed.
    pub fn spawn(
        command: &[OsString],
        temp_directory: &Path,
        configure: impl FnOnce(&mut Command),
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let words = build_supervisor_command(FOREGROUND_FLAG, listener.local_addr()?.port(), temp_directory, command)?;
        let mut supervisor_command = Command::new(&words[0]);
        configure(supervisor_command.args(&words[1..]));
        let mut supervisor = supervisor_command.spawn()?;
        let connection = BufReader::new(accept_connection(&listener, &mut supervisor)?);
        Ok(Self { supervisor, connection, partial_line: Vec::new(), shutdown_mode: ShutdownMode::Terminate })
    }

    /// The exit code as a shell reports it, or None after `timeout`. Fails if the command could not be started.
    pub fn wait_for_exit(&mut self, timeout: Duration) -> io::Result<Option<i32>> {
        self.connection.get_ref().set_read_timeout(Some(timeout))?;
        loop {
            match self.connection.read_until(b'\n', &mut self.partial_line) {
                Ok(0) => return Err(io::Error::other("the supervisor was killed")),
                Ok(_) => {}
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
                    return Ok(None);
                }
                Err(error) => return Err(error),
            }
            match serde_json::from_slice(&std::mem::take(&mut self.partial_line))? {
                SupervisorMessage::Exited { code, signal } => return Ok(code.or(Some(128 + signal.unwrap_or(0)))),
                SupervisorMessage::SpawnFailed { cause } => return Err(io::Error::other(cause)),
                SupervisorMessage::Started { .. } | SupervisorMessage::CpuTime(_) => {}
            }
        }
    }
}

impl Drop for SupervisedCommand {
    fn drop(&mut self) {
        // Both fail only if the supervisor has exited already.
        let _ = self.connection.get_mut().write_all(&[self.shutdown_mode as u8]);
        let _ = self.supervisor.wait();
    }
}

fn accept_connection(listener: &TcpListener, supervisor: &mut Child) -> io::Result<TcpStream> {
    loop {
        let has_exited = supervisor.try_wait()?.is_some();
        match listener.accept() {
            Ok((stream, _)) => return stream.set_nonblocking(false).map(|()| stream),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            Err(_) if has_exited => return Err(io::Error::other("the supervisor exited before it connected")),
            Err(_) => thread::sleep(Duration::from_millis(1)),
        }
    }
}
