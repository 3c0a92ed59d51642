//! The result of `diff`. This is also its JSON.

use pi_conformance_harness::Outcome;
use pi_conformance_harness::install::Version;
use pi_conformance_ledger::Ledger;
use pi_conformance_ledger::comparison::ContractDifference;
use serde::ser::{Serialize, Serializer};

use crate::catalogue::ContractSelection;
use crate::diff::side::DiffSide;
use crate::execution::MissingSnapshot;
use crate::exit::{ExitStatus, Verdict, decide_exit_status};

/// Each contract is in exactly one of `differences`, `unchanged` and `not_compared`.
pub struct DiffReport<'a> {
    pub before: DiffSide,
    pub after: DiffSide,
    pub contracts: &'a ContractSelection,
    pub differences: Vec<ContractDifference>,
    pub unchanged: Vec<UnchangedContract<'a>>,
    pub not_compared: Vec<UncomparedContract<'a>>,
}

#[derive(serde::Serialize)]
pub struct UnchangedContract<'a> {
    pub id: &'a str,
    pub outcome: Outcome,
    pub disputed: bool,
}

#[derive(serde::Serialize)]
pub struct UncomparedContract<'a> {
    pub id: &'a str,
    /// The name of the side that has no snapshot.
    #[serde(rename = "on")]
    pub side_name: String,
    #[serde(flatten)]
    pub missing: MissingSnapshot,
    #[serde(skip)]
    verdict: Verdict,
}

#[derive(serde::Serialize)]
struct DiffJson<'a> {
    before: &'a DiffSide,
    after: &'a DiffSide,
    changes: Vec<DifferenceJson<'a>>,
    unchanged: &'a [UnchangedContract<'a>],
    not_compared: &'a [UncomparedContract<'a>],
}

#[derive(serde::Serialize)]
struct DifferenceJson<'a> {
    #[serde(flatten)]
    difference: &'a ContractDifference,
    rule: &'a str,
    source: &'a str,
}

impl<'a> DiffReport<'a> {
    pub fn new([before, after]: [DiffSide; 2], contracts: &'a ContractSelection, ledger: &Ledger) -> Self {
        let releases_between = list_releases_between(&before, &after, ledger);
        let mut differences = Vec::new();
        let mut unchanged = Vec::new();
        let mut not_compared = Vec::new();
        for (id, contract) in contracts {
            let (Ok(first), Ok(last)) = (&before.snapshots[id], &after.snapshots[id]) else {
                let candidates = [&before, &after].into_iter().filter_map(|side| UncomparedContract::new(id, side));
                not_compared
                    .extend(candidates.max_by_key(|it| (it.verdict == Verdict::Inconclusive, it.missing.outcome)));
                continue;
            };
            let mut history = vec![(before.name.as_str(), first)];
            for (release, name) in &releases_between {
                history.extend(ledger.get_snapshot(id, release).map(|snapshot| (name.as_str(), snapshot)));
            }
            history.push((&after.name, last));
            match ContractDifference::from_history(id, &history, contract.is_disputed()) {
                Some(difference) => differences.push(difference),
                None => {
                    unchanged.push(UnchangedContract { id, outcome: first.outcome, disputed: contract.is_disputed() })
                }
            }
        }
        Self { before, after, contracts, differences, unchanged, not_compared }
    }

    pub fn exit_status(&self) -> ExitStatus {
        let differences = self.differences.iter().map(|_| Verdict::Differs);
        let unchanged = self.unchanged.iter().map(|_| Verdict::AsExpected);
        decide_exit_status(differences.chain(unchanged).chain(self.not_compared.iter().map(|it| it.verdict)))
    }
}

impl<'a> UncomparedContract<'a> {
    /// None if `side` has a snapshot.
    fn new(id: &'a str, side: &DiffSide) -> Option<Self> {
        let missing = side.snapshots[id].as_ref().err()?.clone();
        // Only an unmet requirement is a skip. A missing cell is missing evidence.
        let is_skip = side.was_run && missing.outcome == Outcome::NotRun;
        let verdict = if is_skip { Verdict::Skipped } else { Verdict::Inconclusive };
        Some(Self { id, side_name: side.name.clone(), missing, verdict })
    }
}

impl Serialize for DiffReport<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let changes = self.differences.iter().map(|difference| {
            let contract = self.contracts[&difference.id];
            DifferenceJson { difference, rule: contract.rule, source: contract.source }
        });
        let Self { before, after, unchanged, not_compared, .. } = self;
        DiffJson { before, after, changes: changes.collect(), unchanged, not_compared }.serialize(serializer)
    }
}

/// The recorded releases from `before` to `after`, in that direction, with their names.
/// A side that is not a release may have the version of one, which is then included.
fn list_releases_between<'a>(before: &DiffSide, after: &DiffSide, ledger: &'a Ledger) -> Vec<(&'a Version, String)> {
    let (Some(from), Some(to)) = (&before.version, &after.version) else { return Vec::new() };
    let range = ledger.releases().range(from.min(to)..=from.max(to));
    let mut releases: Vec<_> = range.map(|(release, _)| (release, release.to_string())).collect();
    releases.retain(|(_, name)| *name != before.name && *name != after.name);
    if from > to {
        releases.reverse();
    }
    releases
}
