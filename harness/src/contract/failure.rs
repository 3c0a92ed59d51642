//! The reasons for which a run does not hold, is absent or is inconclusive.

use serde_json::Value;

use crate::session::error::{SessionError, WaitFailure};
use crate::text::truncate_text;

pub(super) enum Failure {
    Check(FailedCheck),
    MissingEvent {
        wait_label: String,
        reason: String,
        is_hang: bool,
    },
    MissingFeature(String),
    /// The scenario did not take place as intended. A missing feature can cause this, and then replaces it.
    Scenario(String),
    /// A harness, contract or machine error. The outcome is always `Inconclusive`.
    Harness(String),
}

pub(super) struct FailedCheck {
    pub label: String,
    pub expected: ValueDescription,
    /// The part of the actual value that is the same on every machine, if there is one.
    pub stable_actual: Option<ValueDescription>,
    /// The start of the whole actual value, for the failure message.
    pub actual_text: String,
}

/// Text followed by a JSON value, such as `a list with` and `"read"`. The snapshot normalizes the value.
#[derive(Clone)]
pub(super) struct ValueDescription {
    pub prefix: String,
    pub value: Option<Value>,
}

impl ValueDescription {
    pub fn new(prefix: &str, value: Value) -> Self {
        Self { prefix: prefix.into(), value: Some(value) }
    }

    pub fn from_text(text: impl Into<String>) -> Self {
        Self { prefix: text.into(), value: None }
    }

    pub fn format_with(&self, format_value: impl FnOnce(&Value) -> String) -> String {
        format!("{} {}", self.prefix, self.value.as_ref().map(format_value).unwrap_or_default()).trim().into()
    }
}

impl std::fmt::Display for ValueDescription {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.format_with(|value| truncate_text(&value.to_string(), 600)))
    }
}

impl FailedCheck {
    /// A failed comparison of two values that are the same on every machine.
    pub fn from_values(label: String, expected: Value, actual: Value) -> Self {
        let (expected, actual_text) = (ValueDescription::new("", expected), actual.to_string());
        Self { label, expected, stable_actual: Some(ValueDescription::new("", actual)), actual_text }
    }

    pub fn describe(&self) -> String {
        format!("{}\n  expected: {}\n    actual: {}", self.label, self.expected, self.actual_text)
    }
}

impl Failure {
    pub fn is_inconclusive(&self) -> bool {
        matches!(self, Self::Scenario(_) | Self::Harness(_))
    }

    /// The first line contains no text from Pi, except for an inconclusive failure.
    pub fn describe(&self) -> String {
        match self {
            Self::Check(check) => format!("check failed: {}", check.describe()),
            Self::MissingEvent { wait_label, reason, .. } => format!("never: {wait_label}\n  {reason}"),
            Self::MissingFeature(feature) => format!("lacks: {feature}"),
            Self::Scenario(message) | Self::Harness(message) => message.clone(),
        }
    }
}

impl From<SessionError> for Failure {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::MissingEvent { wait_label, failure } => {
                let is_hang = matches!(failure, WaitFailure::Hung(_));
                Self::MissingEvent { wait_label, reason: failure.to_string(), is_hang }
            }
            SessionError::CommandFailed { name, response } => {
                let check = FailedCheck::from_values(format!("{name} succeeds"), true.into(), false.into());
                Self::Check(FailedCheck { actual_text: truncate_text(&response.to_string(), 600), ..check })
            }
            SessionError::UnresolvedImport => {
                Self::MissingFeature("a package whose imports all resolve, to compile".into())
            }
            // The same Pi has answered without the contract's configuration, so that is the likely cause.
            SessionError::NotReady(_) | SessionError::ExtensionFailed { .. } => Self::Scenario(error.to_string()),
            SessionError::Timeout { .. }
            | SessionError::OutputLimit(_)
            | SessionError::Machine(_)
            | SessionError::Harness { .. } => Self::Harness(error.to_string()),
        }
    }
}
