//! Reads the output of a process into its transcript, within limits.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;

use super::error::SessionError;
use super::process::ProcessSession;
use super::transcript::{LineSplitter, parse_entry};
use crate::json::JsonPathExt;
use crate::process::supervisor::SupervisorMessage;
use crate::process::supervisor_client::MessageReader;

const MAX_BYTES: usize = 96 << 20;
const MAX_LINES: usize = 200_000;
/// A parsed JSON value takes about 150 bytes. Commas and opening brackets are counted in its place.
const MAX_JSON_VALUES: usize = 2_000_000;

#[derive(Default)]
struct OutputCounter {
    byte_count: Cell<usize>,
    line_count: Cell<usize>,
    value_count: Cell<usize>,
}

impl OutputCounter {
    fn add_chunk(&self, chunk: &[u8]) -> Result<(), SessionError> {
        self.byte_count.update(|count| count + chunk.len());
        self.line_count.update(|count| count + memchr::memchr_iter(b'\n', chunk).count());
        self.value_count.update(|count| count + memchr::memchr3_iter(b',', b'[', b'{', chunk).count());
        let exceeded_limit = if self.byte_count.get() > MAX_BYTES {
            format!("{} MiB", MAX_BYTES >> 20)
        } else if self.line_count.get() > MAX_LINES {
            format!("{MAX_LINES} lines")
        } else if self.value_count.get() > MAX_JSON_VALUES {
            format!("{MAX_JSON_VALUES} JSON values")
        } else {
            return Ok(());
        };
        Err(SessionError::OutputLimit(exceeded_limit))
    }
}

impl ProcessSession {
    /// Returns when the supervisor has exited.
    pub(super) async fn read_output(
        &self,
        mut messages: MessageReader,
        stdout: impl AsyncRead + Unpin,
        stderr: impl AsyncRead + Unpin,
    ) {
        let (has_exited, counter) = (watch::Sender::new(false), OutputCounter::default());
        let mut splitter = LineSplitter::default();
        let (exit_message, (), ()) = tokio::join!(
            async {
                let message = messages.read_message().await;
                has_exited.send_replace(true);
                message
            },
            self.drain_pipe(stdout, &self.stdout_bytes, &counter, has_exited.subscribe(), |chunk| match &self.screen {
                Some(screen) => screen.borrow_mut().process(chunk),
                None => splitter.push_chunk(chunk, |line| self.receive_line(line)),
            }),
            self.drain_pipe(stderr, &self.stderr_bytes, &counter, has_exited.subscribe(), |_| {}),
        );
        if !splitter.remainder().is_empty() && counter.add_chunk(&[]).is_ok() {
            self.receive_line(splitter.remainder());
        }
        if let Err(error) = self.record_exit(exit_message) {
            self.monitor.report_error(error);
        }
        if let Some(SupervisorMessage::CpuTime(cpu_time)) = messages.read_message().await {
            self.cpu_time.set(cpu_time);
        }
    }

    fn receive_line(&self, line: &[u8]) {
        let entry = parse_entry(line);
        if entry["type"] == "extension_error" && !self.info.allows_extension_errors {
            self.monitor.report_error(SessionError::ExtensionFailed {
                hook: entry.read_str("event").into(),
                message: entry.read_str("error").into(),
                path: entry.read_str("extensionPath").into(),
            });
        }
        self.push_entry(entry);
    }

    fn record_exit(&self, message: Option<SupervisorMessage>) -> Result<(), SessionError> {
        self.monitor.idle_allowed_count.update(|count| count - usize::from(self.info.allows_idle));
        // Outside RPC mode, fixtures write their reports to the marks file.
        for report in self.read_marks()?.into_iter().filter(|mark| mark["type"] == "observed") {
            self.push_entry(report);
        }
        let Some(SupervisorMessage::Exited { code, signal }) = message else {
            return Err(SessionError::Harness { action: "supervise Pi".into(), cause: "the supervisor died".into() });
        };
        // A code of 128 or more stands for a signal, as at shutdown.
        let is_own_exit = code.is_some_and(|code| code < 128);
        if is_own_exit && self.info.sandbox_start_marker.as_ref().is_some_and(|marker| !marker.exists()) {
            return Err(SessionError::Harness {
                action: "start the sandbox".into(),
                cause: self.stderr().trim().into(),
            });
        }
        self.push_entry(json!({"type": "exit", "code": code, "signal": signal}));
        Ok(())
    }

    /// Reads to the end, or until the pipe is empty after the exit: an orphan may still hold it open.
    async fn drain_pipe(
        &self,
        mut pipe: impl AsyncRead + Unpin,
        destination: &RefCell<Vec<u8>>,
        counter: &OutputCounter,
        mut has_exited: watch::Receiver<bool>,
        mut on_chunk: impl FnMut(&[u8]),
    ) {
        // The output of a terminal comes through another thread, which may lag behind the exit.
        let drain_timeout = Duration::from_millis(if self.screen.is_some() { 2000 } else { 100 });
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let timeout_after_exit = async {
                let _ = has_exited.wait_for(|has_exited| *has_exited).await;
                tokio::time::sleep(drain_timeout).await;
            };
            let read_result = tokio::select! {
                biased;
                result = pipe.read(&mut buffer) => result,
                () = timeout_after_exit => return,
            };
            let Ok(length @ 1..) = read_result else { return };
            if let Err(error) = counter.add_chunk(&buffer[..length]) {
                return self.monitor.report_error(error);
            }
            destination.borrow_mut().extend_from_slice(&buffer[..length]);
            on_chunk(&buffer[..length]);
        }
    }
}
