//! Selects items by the `FILTER` arguments of a command.

use std::collections::BTreeMap;

use globset::Glob;

use crate::exit::UsageError;

/// A filter is a substring or a glob of ids, and must match at least one. Without filters, all items are selected.
pub fn filter_by_id<T: Copy>(
    items: BTreeMap<String, T>,
    filters: &[String],
) -> Result<BTreeMap<String, T>, UsageError> {
    if filters.is_empty() {
        return Ok(items);
    }
    let mut selected = BTreeMap::new();
    for filter in filters {
        let glob = Glob::new(filter).map_err(|error| UsageError(error.to_string()))?.compile_matcher();
        let mut matches = items.iter().filter(|(id, _)| id.contains(filter) || glob.is_match(id)).peekable();
        if matches.peek().is_none() {
            return Err(UsageError(format!("no contract matches `{filter}`; `pi-conformance list` shows them all")));
        }
        selected.extend(matches.map(|(id, item)| (id.clone(), *item)));
    }
    Ok(selected)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(&[], Some(3))]
    #[case(&["abort"], Some(2))]
    #[case(&["rpc::*::anthropic"], Some(1))]
    #[case(&["abort", "rpc"], Some(3))]
    #[case(&["abort", "typo"], None)]
    #[case(&["[open"], None)]
    fn filter_is_a_substring_or_a_glob(#[case] filters: &[&str], #[case] expected_count: Option<usize>) {
        let items = ["rpc::abort::anthropic", "rpc::ids", "tools::abort"].map(|id| (id.to_owned(), ()));
        let filters: Vec<String> = filters.iter().map(ToString::to_string).collect();
        assert_eq!(filter_by_id(items.into(), &filters).ok().map(|selected| selected.len()), expected_count);
    }
}
