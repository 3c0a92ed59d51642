//! A started process, and the waits on its transcript.
//!
//! A caller sees the transcript only up to its furthest wait, so what it reads never depends on timing.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use pi_conformance_selector::Selector;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::config::DEFAULT_NAME;
use super::error::{ActionContext, SessionError, SessionResult, WaitFailure};
use super::monitor::{Monitor, PollResult};
use super::profile::ProfileDirectory;
use super::sandbox;
use super::transcript::matches_entry;
use crate::gate::Gate;
use crate::json::JsonPathExt;
use crate::process::tree::{self, Signal};
use crate::provider::request::Request;
use crate::provider::server::MockProvider;
use crate::text::truncate_text;

/// How long an idle Pi may take to exit by itself at shutdown. No outcome depends on it.
const EXIT_GRACE_PERIOD: Duration = Duration::from_secs(5);

/// What ends a wait whose event has not occurred.
#[derive(Clone, Copy, PartialEq)]
pub enum WaitScope {
    /// `agent_settled`, or the exit.
    CurrentRun,
    /// The exit.
    Process,
}

/// The properties of a process that are fixed before it starts.
pub(crate) struct ProcessInfo {
    pub name: String,
    pub command: Vec<OsString>,
    pub provider: Rc<MockProvider>,
    pub profile: ProfileDirectory,
    /// The file in which fixtures record their use of Pi's API.
    pub marks_path: PathBuf,
    /// None without a sandbox.
    pub sandbox_start_marker: Option<PathBuf>,
    pub allows_extension_errors: bool,
    pub allows_idle: bool,
}

pub struct ProcessSession {
    pub(crate) info: ProcessInfo,
    pub(super) monitor: Rc<Monitor>,
    pub(super) child_pid: u32,
    pub(super) supervisor_pid: u32,
    pub(super) stdin: RefCell<Option<UnboundedSender<Vec<u8>>>>,
    pub(crate) stdout_bytes: RefCell<Vec<u8>>,
    pub(crate) stderr_bytes: RefCell<Vec<u8>>,
    /// In a terminal, this receives the output instead of the transcript.
    pub(crate) screen: Option<RefCell<vt100::Parser>>,
    pub(crate) entries: RefCell<Vec<Value>>,
    pub(crate) cursor: TranscriptCursor,
    pub(super) shutdown: RefCell<Option<LocalBoxFuture<'static, ()>>>,
    /// Of the process and its descendants, known after the shutdown.
    pub(crate) cpu_time: Cell<Duration>,
}

#[derive(Default)]
pub(crate) struct TranscriptCursor {
    /// The number of entries that the furthest wait has passed.
    pub visible_count: Cell<usize>,
    /// Where the next wait for an event starts. Responses are not ordered with events, and do not move it.
    next_index: Cell<usize>,
    /// Where the run starts that `wait_until_settled` returns next.
    run_start_index: Cell<usize>,
    /// The ids of responses that were returned to the sender of their command.
    consumed_response_ids: RefCell<HashSet<Value>>,
}

/// Waits.
impl ProcessSession {
    /// The next entry that `selector` matches.
    pub async fn wait_for_event(&self, selector: &Selector, scope: WaitScope) -> SessionResult<Value> {
        self.wait_for_entry(&selector.to_string(), scope, &|entry| matches_entry(selector, entry)).await
    }

    /// The next entry that `predicate` accepts.
    pub async fn wait_for_entry(
        &self,
        label: &str,
        scope: WaitScope,
        predicate: &dyn Fn(&Value) -> bool,
    ) -> SessionResult<Value> {
        let is_next = |entry: &Value| predicate(entry) && !self.is_consumed_response(entry);
        let index = self.wait_for_index(label, self.cursor.next_index.get(), scope, &is_next).await?;
        self.cursor.next_index.set(index + 1);
        Ok(self.entries.borrow()[index].clone())
    }

    /// Waits for the next `agent_settled`, and returns the entries since the previous one.
    pub async fn wait_until_settled(&self) -> SessionResult<Vec<Value>> {
        self.wait_for_entry("agent_settled", WaitScope::Process, &|entry| entry["type"] == "agent_settled").await?;
        let end = self.cursor.next_index.get();
        Ok(self.entries.borrow()[self.cursor.run_start_index.replace(end)..end].to_vec())
    }

    /// Returns the whole transcript, which ends with `{type: "exit", code, signal}`.
    pub async fn wait_for_exit(&self) -> SessionResult<Vec<Value>> {
        self.wait_for_index("exit", 0, WaitScope::Process, &|entry| entry["type"] == "exit").await?;
        Ok(self.transcript())
    }

    /// Closes stdin and reads to the end, which is how to show that something did not happen.
    pub async fn close_and_wait(&self) -> SessionResult<Vec<Value>> {
        self.close_stdin();
        self.wait_for_exit().await
    }

    /// Waits for an arrival at `gate`, before Pi settles.
    pub async fn wait_for_gate(&self, label: &str, gate: &Gate) -> SessionResult<()> {
        let mut next_index = self.cursor.next_index.get();
        let poll = || match gate.arrival_count() {
            0 => self.scan_entries(&mut next_index, WaitScope::CurrentRun, &|_| false),
            _ => PollResult::Ready(0),
        };
        self.monitor.wait_until(&self.prefix_label(label), poll).await.map(drop)
    }

    /// Waits for a condition that no event announces, such as the exit of a descendant.
    pub async fn wait_until(&self, label: &str, condition: impl Fn() -> bool) -> SessionResult<()> {
        let poll = || if condition() { PollResult::Ready(()) } else { PollResult::Pending };
        self.monitor.wait_until(&self.prefix_label(label), poll).await
    }

    /// The response with this id. Later waits for an event skip it.
    pub(super) async fn wait_for_response_id(&self, label: &str, id: &Value) -> SessionResult<Value> {
        let is_response = |entry: &Value| entry["type"] == "response" && entry["id"] == *id;
        let index = self.wait_for_index(label, 0, WaitScope::Process, &is_response).await?;
        self.cursor.consumed_response_ids.borrow_mut().insert(id.clone());
        Ok(self.entries.borrow()[index].clone())
    }

    fn is_consumed_response(&self, entry: &Value) -> bool {
        entry["type"] == "response" && self.cursor.consumed_response_ids.borrow().contains(&entry["id"])
    }

    async fn wait_for_index(
        &self,
        label: &str,
        mut next_index: usize,
        scope: WaitScope,
        predicate: &dyn Fn(&Value) -> bool,
    ) -> SessionResult<usize> {
        let poll = || self.scan_entries(&mut next_index, scope, predicate);
        self.monitor.wait_until(&self.prefix_label(label), poll).await
    }

    fn scan_entries(
        &self,
        next_index: &mut usize,
        scope: WaitScope,
        predicate: &dyn Fn(&Value) -> bool,
    ) -> PollResult<usize> {
        let entries = self.entries.borrow();
        // The exit entry also ends a wait that starts after it.
        let start_index = (*next_index).min(entries.len() - usize::from(self.has_exited()));
        for (index, entry) in entries.iter().enumerate().skip(start_index) {
            let result = match entry.read_str("type") {
                _ if predicate(entry) => PollResult::Ready(index),
                "agent_settled" if scope == WaitScope::CurrentRun => PollResult::Failed(WaitFailure::Settled),
                "exit" => PollResult::Failed(self.describe_exit(&self.stderr())),
                _ => continue,
            };
            self.cursor.visible_count.update(|count| count.max(index + 1));
            return result;
        }
        *next_index = entries.len();
        PollResult::Pending
    }

    pub(super) fn describe_exit(&self, output: &str) -> WaitFailure {
        let exit = self.entries.borrow().last().cloned().unwrap_or_default();
        let field = if exit["code"].is_null() { "signal" } else { "code" };
        WaitFailure::Exited { status: format!("{field} {}", exit[field]), output: truncate_text(output.trim(), 4000) }
    }

    pub(crate) fn prefix_label(&self, label: &str) -> String {
        if self.info.name == DEFAULT_NAME { label.into() } else { format!("{label} in {}", self.info.name) }
    }
}

/// Observations.
impl ProcessSession {
    /// The transcript up to the furthest wait.
    pub fn transcript(&self) -> Vec<Value> {
        self.entries.borrow()[..self.cursor.visible_count.get()].to_vec()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.info.provider.requests.borrow().clone()
    }

    pub fn profile(&self) -> &ProfileDirectory {
        &self.info.profile
    }

    /// Complete once the process has exited.
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.stdout_bytes.borrow()).into_owned()
    }

    /// Complete once the process has exited.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr_bytes.borrow()).into_owned()
    }

    pub fn pid(&self) -> u32 {
        let sandboxed_pid = self.is_sandboxed().then(|| sandbox::find_sandboxed_pid(self.supervisor_pid));
        sandboxed_pid.flatten().unwrap_or(self.child_pid)
    }

    /// The names of the live processes that Pi started, including orphans.
    pub fn list_descendants(&self) -> Vec<String> {
        let own_pid = self.pid();
        let mut descendants = tree::list_descendants(self.supervisor_pid);
        descendants.retain(|(pid, name)| *pid != own_pid && !(self.is_sandboxed() && sandbox::is_sandbox_helper(name)));
        descendants.into_iter().map(|(_, name)| name).collect()
    }

    pub fn has_exited(&self) -> bool {
        self.entries.borrow().last().is_some_and(|entry| entry["type"] == "exit")
    }

    pub(crate) fn read_marks(&self) -> SessionResult<Vec<Value>> {
        self.info.profile.read_records(&self.info.marks_path)
    }

    fn is_sandboxed(&self) -> bool {
        self.info.sandbox_start_marker.is_some()
    }
}

/// Actions.
impl ProcessSession {
    /// Queues bytes for stdin, as one write.
    pub fn write_stdin(&self, bytes: impl Into<Vec<u8>>) {
        match self.stdin.borrow().as_ref() {
            // If the process has exited, the next wait reports it.
            Some(stdin) => drop(stdin.send(bytes.into())),
            None => self
                .monitor
                .report_error(SessionError::Harness { action: "write to stdin".into(), cause: "it is closed".into() }),
        }
    }

    pub fn close_stdin(&self) {
        self.stdin.take();
    }

    pub fn send_signal(&self, signal: Signal) -> SessionResult<()> {
        // After the exit, the pid may belong to another process.
        if self.has_exited() || tree::send_signal(self.pid(), signal) {
            return Ok(());
        }
        Err("it was not delivered").with_action(format_args!("send {signal} to Pi"))
    }

    pub(super) fn push_entry(&self, entry: Value) {
        if !self.has_exited() {
            self.entries.borrow_mut().push(entry);
        }
        self.monitor.activity.notify_waiters();
    }

    /// An idle Pi exits by itself, which shows late errors and lets Node save its compile cache. Any other is killed.
    pub(super) async fn shut_down(&self) {
        if self.is_idle() {
            self.close_stdin();
            let exit = async {
                while !self.has_exited() {
                    self.monitor.activity.notified().await;
                }
            };
            let _ = tokio::time::timeout(EXIT_GRACE_PERIOD, exit).await;
        }
        if let Some(shutdown) = self.shutdown.take() {
            shutdown.await;
        }
    }

    fn is_idle(&self) -> bool {
        let entries = self.entries.borrow();
        let count_entries = |entry_type: &str| entries.iter().filter(|entry| entry["type"] == entry_type).count();
        let last_boundary =
            entries.iter().rfind(|entry| matches!(entry.read_str("type"), "agent_start" | "agent_settled"));
        let is_running = last_boundary.is_some_and(|entry| entry["type"] == "agent_start");
        let has_answered_all = count_entries("response") >= count_entries("sent").max(1);
        !is_running && has_answered_all && self.monitor.stalled_wait.borrow().is_none()
    }
}
