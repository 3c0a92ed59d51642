//! A started process, as a contract uses it. A wait whose event can no longer occur ends it as "does not hold".

use std::ops::Deref;
use std::rc::Rc;

use pi_conformance_selector::check_path;
use serde_json::Value;

use super::context::{get_context, stop_with_failure, unwrap_or_stop, unwrap_valid};
use super::events::{Events, parse_selector};
use super::failure::Failure;
use super::json::Json;
use super::matchers::Matcher;
use super::profile::Profile;
use crate::gate::Gate;
use crate::process::tree::Signal;
use crate::provider::request::Request;
use crate::session::process::{ProcessSession, WaitScope};
use crate::session::transcript::matches_entry;

/// The methods that cannot fail are those of [`ProcessSession`].
pub struct PiProcess {
    session: Rc<ProcessSession>,
    profile: Profile,
}

impl Deref for PiProcess {
    type Target = ProcessSession;

    fn deref(&self) -> &ProcessSession {
        &self.session
    }
}

impl PiProcess {
    pub(super) fn new(session: Rc<ProcessSession>) -> Self {
        Self { profile: Profile(session.profile().clone()), session }
    }

    /// The next entry that `selector` matches, before Pi settles.
    pub async fn wait_for_event(&self, selector: &str) -> Value {
        unwrap_or_stop(self.session.wait_for_event(&parse_selector(selector), WaitScope::CurrentRun).await)
    }

    /// Like [`PiProcess::wait_for_event`], for the next entry whose value at `path` matches.
    pub async fn wait_for_matching_event(&self, selector: &str, path: &str, matcher: Matcher) -> Value {
        unwrap_valid(check_path(path));
        let (label, selector) = (format!("{selector} with {path}: {}", matcher.expected), parse_selector(selector));
        let predicate = |entry: &Value| matches_entry(&selector, entry) && matcher.accepts(entry.get_path(path));
        unwrap_or_stop(self.session.wait_for_entry(&label, WaitScope::CurrentRun, &predicate).await)
    }

    /// The next entry that `selector` matches, however often Pi settles meanwhile.
    pub async fn wait_for_event_across_runs(&self, selector: &str) -> Value {
        unwrap_or_stop(self.session.wait_for_event(&parse_selector(selector), WaitScope::Process).await)
    }

    /// Waits for the next `agent_settled`, and returns the entries since the previous one.
    pub async fn wait_until_settled(&self) -> Events {
        Events(unwrap_or_stop(self.session.wait_until_settled().await))
    }

    /// Returns the whole transcript, which ends with `{type: "exit", code, signal}`.
    pub async fn wait_for_exit(&self) -> Events {
        Events(unwrap_or_stop(self.session.wait_for_exit().await))
    }

    /// Closes stdin and reads to the end, which is how to show that something did not happen.
    pub async fn close_and_wait(&self) -> Events {
        Events(unwrap_or_stop(self.session.close_and_wait().await))
    }

    /// Waits for an arrival at `gate`, before Pi settles.
    pub async fn wait_for_gate(&self, label: &str, gate: &Gate) {
        unwrap_or_stop(self.session.wait_for_gate(label, gate).await);
    }

    /// Waits for a condition that no event announces, such as the exit of a descendant. This counts as a check.
    pub async fn wait_until(&self, label: &str, condition: impl Fn() -> bool) {
        get_context().count_check();
        unwrap_or_stop(self.session.wait_until(label, condition).await);
    }

    /// The transcript up to the furthest wait.
    pub fn transcript(&self) -> Events {
        Events(self.session.transcript())
    }

    /// `index` counts from 0.
    pub fn get_request(&self, index: usize) -> Request {
        let requests = self.info.provider.requests.borrow();
        requests.get(index).cloned().unwrap_or_else(|| {
            let wait_label = self.prefix_label(&format!("provider request {}", index + 1));
            let reason = format!("the provider received {} requests", requests.len());
            stop_with_failure(Failure::MissingEvent { wait_label, reason, is_hang: false })
        })
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn send_signal(&self, signal: Signal) {
        unwrap_or_stop(self.session.send_signal(signal));
    }
}
