//! What one `record` changed. This is also its JSON.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::exit::Verdict;

#[derive(Default, Serialize)]
pub struct RecordSummary {
    /// The new history of each contract whose cells changed, by id. The JSON has only the ids.
    #[serde(serialize_with = "serialize_keys")]
    pub changed: BTreeMap<String, String>,
    /// The rows of contracts that no longer exist.
    pub removed: Vec<String>,
    /// Why some cell was not recorded, by contract id.
    pub not_recorded: BTreeMap<String, String>,
    #[serde(skip)]
    pub unchanged_count: usize,
    #[serde(skip)]
    pub verdicts: Vec<Verdict>,
}

fn serialize_keys<S: Serializer>(map: &BTreeMap<String, String>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map.keys())
}
