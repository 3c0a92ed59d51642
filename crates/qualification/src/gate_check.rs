//! The checks that decide the gates: contracts with a `gate` attribute, and built-in checks.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use pi_conformance_harness::{Contract, Outcome};
use pi_conformance_runner::Catalogue;
use pi_conformance_runner::filter::filter_by_id;

use crate::gate::{
    CONCURRENCY_GATE, IDENTITY_GATE, PERFORMANCE_GATE, PROVIDER_GATE, RELEASE_BLOCK_GATE, is_mandatory_gate,
};

/// A check that cannot be a contract, because it depends on the caller's input, the machine or the registry.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BuiltinCheck {
    Runtime,
    Publication,
    Pin,
    CleanExit,
    TimeBudgets,
    RealProvider,
}

impl BuiltinCheck {
    const ALL: [Self; 6] =
        [Self::Runtime, Self::Publication, Self::Pin, Self::CleanExit, Self::TimeBudgets, Self::RealProvider];

    pub fn id(self) -> &'static str {
        match self {
            Self::Runtime => "qualify::identity::the_runtime_meets_the_engine",
            Self::Publication => "qualify::identity::is_the_published_release",
            Self::Pin => "qualify::pin",
            Self::CleanExit => "qualify::performance::every_sample_exits_cleanly",
            Self::TimeBudgets => "qualify::performance::is_within_budget",
            Self::RealProvider => "qualify::real_provider",
        }
    }

    fn gate_ids(self) -> Vec<&'static str> {
        match self {
            Self::Runtime | Self::Publication | Self::Pin => vec![IDENTITY_GATE.id],
            Self::CleanExit | Self::TimeBudgets => vec![PERFORMANCE_GATE.id],
            Self::RealProvider => vec![PROVIDER_GATE.id, CONCURRENCY_GATE.id],
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum CheckKind {
    Contract(&'static Contract),
    Builtin(BuiltinCheck),
}

pub(crate) struct GateCheck {
    pub id: String,
    pub gate_ids: Vec<&'static str>,
    pub kind: CheckKind,
}

impl GateCheck {
    pub fn contract(&self) -> Option<&'static Contract> {
        match self.kind {
            CheckKind::Contract(contract) => Some(contract),
            CheckKind::Builtin(_) => None,
        }
    }

    /// It inspects the package, so it can run even if Pi does not start.
    pub fn is_packaging(&self) -> bool {
        match self.kind {
            CheckKind::Contract(contract) => contract.is_packaging,
            CheckKind::Builtin(check) => matches!(check, BuiltinCheck::Runtime | BuiltinCheck::Publication),
        }
    }

    /// It needs an input that the caller may omit, and its gates can pass without it.
    pub fn is_optional(&self) -> bool {
        matches!(self.kind, CheckKind::Builtin(BuiltinCheck::Pin | BuiltinCheck::RealProvider))
    }

    /// Its outcome depends on the target alone, and not on the clock, the registry or an input.
    pub fn is_deterministic(&self) -> bool {
        matches!(
            self.kind,
            CheckKind::Contract(_) | CheckKind::Builtin(BuiltinCheck::Runtime | BuiltinCheck::CleanExit)
        )
    }

    /// A package may have no shrinkwrap or bundle, but a Pi that lacks a command or an API is broken.
    pub fn is_failure(&self, outcome: Outcome) -> bool {
        match outcome {
            Outcome::Holds | Outcome::NotRun => false,
            Outcome::Absent => !self.is_packaging(),
            Outcome::DoesNotHold | Outcome::Inconclusive => true,
        }
    }
}

pub(crate) fn list_gate_checks(catalogue: &Catalogue) -> Result<Vec<GateCheck>> {
    let mut checks = Vec::new();
    for (id, contract) in catalogue.contracts() {
        let gate_ids: Vec<&str> = contract.gate.split_whitespace().collect();
        ensure!(gate_ids.iter().copied().all(is_mandatory_gate), "{id} names an unknown gate: {}", contract.gate);
        if !gate_ids.is_empty() && !contract.is_disputed() {
            checks.push(GateCheck { id: id.clone(), gate_ids, kind: CheckKind::Contract(contract) });
        }
    }
    for check in BuiltinCheck::ALL {
        checks.push(GateCheck { id: check.id().into(), gate_ids: check.gate_ids(), kind: CheckKind::Builtin(check) });
    }
    Ok(checks)
}

/// Each filter is a gate id, or a substring or glob of check ids. No filter selects every check.
pub(crate) fn select_gate_checks<'a>(checks: &'a [GateCheck], filters: &[String]) -> Result<Vec<&'a GateCheck>> {
    let mut selects_all = filters.is_empty();
    let mut gate_ids = Vec::new();
    let mut patterns = Vec::new();
    for filter in filters {
        if filter == RELEASE_BLOCK_GATE.id {
            selects_all = true;
        } else if is_mandatory_gate(filter) {
            gate_ids.push(filter.as_str());
        } else {
            patterns.push(filter.clone());
        }
    }
    let matched_ids = if patterns.is_empty() {
        BTreeMap::new()
    } else {
        filter_by_id(checks.iter().map(|check| (check.id.clone(), ())).collect(), &patterns)?
    };
    let is_selected = |check: &&GateCheck| {
        selects_all || matched_ids.contains_key(&check.id) || check.gate_ids.iter().any(|id| gate_ids.contains(id))
    };
    Ok(checks.iter().filter(is_selected).collect())
}
