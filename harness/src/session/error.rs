//! The errors of the session layer.

use std::fmt::Display;
use std::time::Duration;

use serde_json::Value;

pub(crate) type SessionResult<T> = Result<T, SessionError>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum SessionError {
    /// Pi's behaviour ended a wait without its event.
    #[error("{wait_label} never occurred: {failure}")]
    MissingEvent { wait_label: String, failure: WaitFailure },
    #[error("the command {name} failed: {response}")]
    CommandFailed { name: String, response: Box<Value> },
    /// The first `get_state` got no response.
    #[error("Pi never answered get_state: {0}")]
    NotReady(WaitFailure),
    #[error("an extension failed in {hook}: {message} ({path})")]
    ExtensionFailed { hook: String, message: String, path: String },
    /// The timeout passed while Pi was using CPU or producing output, so it may only have been slow.
    #[error("still waiting for {wait_label} after {timeout:?}, and Pi was not idle")]
    Timeout { wait_label: String, timeout: Duration },
    #[error("Pi wrote more than {0}")]
    OutputLimit(String),
    #[error("Pi's package cannot be compiled, because some of its imports do not resolve")]
    UnresolvedImport,
    /// The machine lacks a resource, so no result of this run describes Pi.
    #[error("this machine cannot run the test: {0}")]
    Machine(String),
    #[error("could not {action}: {cause}")]
    Harness { action: String, cause: String },
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum WaitFailure {
    #[error("Pi settled without it")]
    Settled,
    /// `output` is the start of stderr, or the last screen of a terminal.
    #[error("Pi exited with {status}{}", describe_output(output))]
    Exited { status: String, output: String },
    #[error("Pi used no CPU at the end of a wait of {} s", .0.as_secs())]
    Hung(Duration),
}

fn describe_output(output: &str) -> String {
    if output.is_empty() { " and no error output".into() } else { format!(" and this output:\n{output}") }
}

pub(crate) trait ActionContext<T> {
    /// Converts the error to "could not `action`: …".
    fn with_action(self, action: impl Display) -> SessionResult<T>;
}

impl<T, E: Display> ActionContext<T> for Result<T, E> {
    fn with_action(self, action: impl Display) -> SessionResult<T> {
        self.map_err(|error| SessionError::Harness { action: action.to_string(), cause: format!("{error:#}") })
    }
}
