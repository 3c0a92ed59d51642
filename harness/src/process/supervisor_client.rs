//! The harness's side of the connection to a detached supervisor.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpListener;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

use super::supervisor::{DETACHED_FLAG, ShutdownMode, SupervisorMessage, build_supervisor_command};
use crate::loopback::bind_loopback;

/// A supervisor that the caller is about to spawn as `command`.
pub(crate) struct PendingSupervisor {
    pub command: Vec<OsString>,
    listener: TcpListener,
}

pub(crate) struct SupervisorConnection {
    pub child_pid: u32,
    pub messages: MessageReader,
    pub shutdown: ShutdownHandle,
}

pub(crate) struct MessageReader(Lines<BufReader<OwnedReadHalf>>);

/// When this is dropped, for any reason, the supervisor kills all its descendants.
pub(crate) struct ShutdownHandle(OwnedWriteHalf);

impl PendingSupervisor {
    pub fn new(temp_directory: &Path, child_command: &[OsString]) -> io::Result<Self> {
        let (listener, port) = bind_loopback()?;
        Ok(Self { command: build_supervisor_command(DETACHED_FLAG, port, temp_directory, child_command)?, listener })
    }

    pub async fn accept_connection(self) -> io::Result<SupervisorConnection> {
        let (reader, writer) = self.listener.accept().await?.0.into_split();
        let mut messages = MessageReader(BufReader::new(reader).lines());
        match messages.read_message().await {
            Some(SupervisorMessage::Started { pid }) => {
                Ok(SupervisorConnection { child_pid: pid, messages, shutdown: ShutdownHandle(writer) })
            }
            Some(SupervisorMessage::SpawnFailed { cause }) => Err(io::Error::other(cause)),
            _ => Err(io::Error::other("the supervisor exited before it started its child")),
        }
    }
}

impl MessageReader {
    /// None once the supervisor has exited.
    pub async fn read_message(&mut self) -> Option<SupervisorMessage> {
        serde_json::from_str(&self.0.next_line().await.ok()??).ok()
    }
}

impl ShutdownHandle {
    /// Unlike a drop, this leaves the temporary directory in place.
    pub async fn request_shutdown(mut self) {
        // A supervisor that has exited has no descendants left.
        let _ = self.0.write_all(&[ShutdownMode::Kill as u8]).await;
    }
}
