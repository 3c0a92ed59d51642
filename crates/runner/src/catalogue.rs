//! Every contract of this executable, by id.

use std::collections::BTreeMap;

use anyhow::Result;
use pi_conformance_harness::{Contract, collect_contracts};

use crate::exit::UsageError;
use crate::filter::filter_by_id;

pub type ContractSelection = BTreeMap<String, &'static Contract>;

/// An entry point builds it once and passes it to whatever needs contracts.
pub struct Catalogue {
    contracts: ContractSelection,
}

impl Catalogue {
    pub fn from_linked_contracts() -> Result<Self> {
        Ok(Self { contracts: collect_contracts()? })
    }

    pub fn contracts(&self) -> &ContractSelection {
        &self.contracts
    }

    /// The contracts that match any of `filters`, or all contracts if `filters` is empty.
    pub fn select_contracts(&self, filters: &[String]) -> Result<ContractSelection, UsageError> {
        filter_by_id(self.contracts.clone(), filters)
    }
}
