//! What `#[contract]` declares, and the collection of all declarations.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use pi_conformance_install::Target;
use pi_conformance_ledger::{Finding, Snapshot};

use super::requirement::Requirement;
use super::result::ContractResult;
use super::scenario::{ScenarioFuture, run_scenario_with_hangs};
use crate::provider::api::Api;
use crate::session::target::TestTarget;

/// One behaviour of Pi. String fields that hold several values separate them with spaces.
pub struct Contract {
    /// The doc comment.
    pub rule: &'static str,
    /// Pages of Pi's package (`docs/rpc.md#framing`, `CHANGELOG.md#1.2.0`) or addresses of public reports.
    pub source: &'static str,
    /// Surface that a holding run shows, such as `command:abort`. `{case}` is replaced with the name of the case, and
    /// `{api}` with the protocol that the case is named after.
    pub covers: &'static str,
    /// The qualification gates that this contract is evidence for.
    pub gate: &'static str,
    pub needs: &'static [Requirement],
    /// For a rule that holds on no release: the document or report that Pi contradicts.
    pub contradicts: &'static str,
    /// For a rule that upstream has declined: where it did.
    pub disputed: &'static str,
    /// The step of `admit` that runs this contract; empty if none does.
    pub admission_step: &'static str,
    /// It inspects the package, so it runs even if Pi does not start, and "absent" does not fail its gate.
    pub is_packaging: bool,
    pub file: &'static str,
    /// The name of the function.
    pub name: &'static str,
    /// The crate, the modules, the function, then the names of the case.
    pub path: &'static str,
    #[doc(hidden)]
    pub body: fn() -> ScenarioFuture<'static>,
}

inventory::collect!(Contract);

impl Contract {
    #[doc(hidden)]
    pub const BLANK: Self = Self {
        rule: "",
        source: "",
        covers: "",
        gate: "",
        needs: &[],
        contradicts: "",
        disputed: "",
        admission_step: "",
        is_packaging: false,
        file: "",
        name: "",
        path: "",
        body: || Box::pin(async {}),
    };

    /// The path without the crate.
    pub fn id(&self) -> String {
        self.path.split_once("::").map_or(self.path, |(_, id)| id).into()
    }

    pub fn covers(&self) -> Vec<String> {
        let case_name = self.path.rsplit("::").next().unwrap_or_default();
        let api_kind = Api::from_case_name(case_name).map_or("{api}", Api::kind);
        self.covers
            .split_whitespace()
            .map(|item| item.replace("{case}", case_name).replace("{api}", api_kind))
            .collect()
    }

    pub fn requirement_names(&self) -> Vec<String> {
        self.needs.iter().map(Requirement::to_string).collect()
    }

    pub fn is_disputed(&self) -> bool {
        !self.disputed.is_empty()
    }

    /// Why this contract cannot run on `target` on this machine, and how to change that.
    pub fn find_unmet_requirement(&self, target: &Target) -> Option<String> {
        self.needs.iter().find_map(|requirement| requirement.describe_if_unmet(target))
    }

    /// Every interface runs a contract through this. A hang that `expected_snapshots` have needs no full timeout.
    pub fn run(&self, target: &TestTarget, expected_snapshots: &[&Snapshot]) -> ContractResult {
        if let Some(reason) = self.find_unmet_requirement(&target.target) {
            return ContractResult::not_run(reason);
        }
        if let Err(error) = self.needs.iter().try_for_each(|requirement| requirement.check_usable()) {
            return ContractResult::inconclusive(format!("{error:#}"));
        }
        let findings = expected_snapshots.iter().flat_map(|snapshot| &snapshot.findings);
        let expected_hangs = findings.filter_map(|finding| match finding {
            Finding::MissingEvent { wait_label } => Some(wait_label.clone()),
            _ => None,
        });
        run_scenario_with_hangs(target, &self.covers(), &self.body, expected_hangs.collect())
    }
}

/// Every contract that is linked into this executable, by id.
pub fn collect_contracts() -> Result<BTreeMap<String, &'static Contract>> {
    index_by_id(inventory::iter::<Contract>)
}

fn index_by_id<'a>(contracts: impl IntoIterator<Item = &'a Contract>) -> Result<BTreeMap<String, &'a Contract>> {
    let mut contracts_by_id = BTreeMap::new();
    for contract in contracts {
        let id = contract.id();
        ensure!(!id.split("::").any(str::is_empty), "{id} in {} has a case without a name", contract.file);
        ensure!(!id.contains("__"), "{id}: the ledger's file names use `__` for `::`, so an id cannot contain it");
        if contracts_by_id.insert(id.clone(), contract).is_some() {
            bail!("two contracts in {} have the id {id}", contract.file);
        }
    }
    Ok(contracts_by_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_contract(path: &'static str) -> Contract {
        Contract { path, covers: "tool:{case} provider:{api}", ..Contract::BLANK }
    }

    #[test]
    fn covers_can_name_the_case_and_its_protocol() {
        assert_eq!(
            build_contract("suite::a::rule::openrouter").covers(),
            ["tool:openrouter", "provider:openai-completions"]
        );
    }

    #[test]
    fn duplicate_ids_and_unnamed_cases_are_errors() {
        let duplicates = [build_contract("suite::a::rule::x"), build_contract("suite::a::rule::x")];
        assert!(index_by_id(&duplicates).err().unwrap().to_string().contains("have the id a::rule::x"));
        assert!(
            index_by_id(&[build_contract("suite::a::rule::")]).err().unwrap().to_string().contains("without a name")
        );
    }
}
