//! The qualification gates and their statuses.

use std::fmt;

use serde::Serialize;

pub(crate) struct QualificationGate {
    pub id: &'static str,
    pub title: &'static str,
    /// The part of its nextest name after the id. Filters and JUnit histories depend on it.
    pub test_name: &'static str,
    /// Its contracts run against the mock provider.
    pub uses_mock_provider: bool,
}

pub(crate) const IDENTITY_GATE: QualificationGate = QualificationGate {
    id: "QG-001",
    title: "identity and pin",
    test_name: "identity_and_pin",
    uses_mock_provider: false,
};
pub(crate) const LIFECYCLE_GATE: QualificationGate =
    QualificationGate { id: "QG-002", title: "RPC lifecycle", test_name: "rpc_lifecycle", uses_mock_provider: true };
const CLOSURE_GATE: QualificationGate =
    QualificationGate { id: "QG-003", title: "dependency closure", test_name: "closure", uses_mock_provider: false };
pub(crate) const PROVIDER_GATE: QualificationGate =
    QualificationGate { id: "QG-004", title: "providers", test_name: "providers", uses_mock_provider: true };
pub(crate) const CONCURRENCY_GATE: QualificationGate =
    QualificationGate { id: "QG-005", title: "concurrency", test_name: "concurrency", uses_mock_provider: true };
pub(crate) const PERFORMANCE_GATE: QualificationGate = QualificationGate {
    id: "QG-006",
    title: "performance and cleanup",
    test_name: "performance_and_cleanup",
    uses_mock_provider: true,
};

pub(crate) const MANDATORY_GATES: [QualificationGate; 6] =
    [IDENTITY_GATE, LIFECYCLE_GATE, CLOSURE_GATE, PROVIDER_GATE, CONCURRENCY_GATE, PERFORMANCE_GATE];

/// Triggered when any mandatory gate fails.
pub(crate) const RELEASE_BLOCK_GATE: QualificationGate = QualificationGate {
    id: "QG-007",
    title: "block the release",
    test_name: "stop_and_amend",
    uses_mock_provider: false,
};

pub(crate) fn is_mandatory_gate(id: &str) -> bool {
    MANDATORY_GATES.iter().any(|gate| gate.id == id)
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Pass,
    Fail,
    /// No check found a fault in Pi, and at least one was inconclusive.
    Inconclusive,
    Waived,
    NotRun,
    Triggered,
    NotTriggered,
}

impl fmt::Display for GateStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Inconclusive => "inconclusive",
            Self::Waived => "waived",
            Self::NotRun => "not run",
            Self::Triggered => "triggered",
            Self::NotTriggered => "not triggered",
        })
    }
}
