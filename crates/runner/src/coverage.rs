//! Which items of Pi's documented surface the contracts cover.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::catalogue::ContractSelection;
use crate::exit::Verdict;
use crate::suite::Suite;

/// The items of one kind, such as RPC commands.
#[derive(Serialize)]
pub struct SurfaceCoverage {
    pub kind: &'static str,
    pub covered: Vec<String>,
    /// With the reason why no offline contract can reach the item.
    pub unreachable: BTreeMap<String, String>,
    pub uncovered: Vec<String>,
}

impl SurfaceCoverage {
    pub fn verdict(&self) -> Verdict {
        if self.uncovered.is_empty() { Verdict::AsExpected } else { Verdict::Differs }
    }
}

pub fn measure_coverage(
    items_by_kind: Vec<(&'static str, Vec<String>)>,
    contracts: &ContractSelection,
    suite: &Suite,
) -> Result<Vec<SurfaceCoverage>> {
    let claims: BTreeSet<String> = contracts.values().flat_map(|contract| contract.covers()).collect();
    let reasons_file = suite.sources.get_file("unreachable.toml").context("no tests/contracts/unreachable.toml")?;
    let reasons: BTreeMap<String, String> = toml::from_slice(reasons_file.contents())?;
    let measure_kind = |(kind, items): (&'static str, Vec<String>)| {
        let mut coverage =
            SurfaceCoverage { kind, covered: Vec::new(), unreachable: BTreeMap::new(), uncovered: Vec::new() };
        for item in items {
            match reasons.get(&item) {
                _ if claims.contains(&item) => coverage.covered.push(item),
                Some(reason) => coverage.unreachable.extend([(item, reason.clone())]),
                None => coverage.uncovered.push(item),
            }
        }
        coverage
    };
    Ok(items_by_kind.into_iter().map(measure_kind).collect())
}
