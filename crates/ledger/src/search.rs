//! Finds where a result changes in a sequence of releases, with few runs. A release is its index in the sequence.

use std::collections::{BTreeMap, BTreeSet};

use crate::confirmation::{Confirmation, confirm_result};

pub struct SearchPlan<T> {
    pub release_count: usize,
    /// Results that are already known. Each counts as the first run of its release.
    pub recorded: BTreeMap<usize, T>,
    /// Whether to run the releases between two that have equal results.
    pub exhaustive: bool,
}

/// Two releases with different results, and no release with a result between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BoundaryIndices {
    pub before: usize,
    pub after: usize,
}

#[derive(Debug, PartialEq)]
pub struct SearchResult<T> {
    /// The first result of each release that has one.
    pub results: BTreeMap<usize, T>,
    /// The releases whose first run gave no result.
    pub untestable: BTreeSet<usize>,
    /// Empty unless a second run confirmed both sides of every boundary.
    pub boundaries: Vec<BoundaryIndices>,
    /// The second result of each side that was not confirmed, or `None` if the second run gave no result.
    pub unconfirmed: BTreeMap<usize, Option<T>>,
}

impl<T: PartialEq> SearchResult<T> {
    /// Whether the release has a result or is known to be untestable.
    pub fn is_visited(&self, index: usize) -> bool {
        self.results.contains_key(&index) || self.untestable.contains(&index)
    }

    fn list_candidate_boundaries(&self) -> Vec<BoundaryIndices> {
        let mut boundaries = Vec::new();
        for ((before, before_result), (after, after_result)) in self.results.iter().zip(self.results.iter().skip(1)) {
            if before_result != after_result {
                boundaries.push(BoundaryIndices { before: *before, after: *after });
            }
        }
        boundaries
    }

    /// Selects the oldest and the newest testable release first, then the middle of a range whose ends differ.
    fn select_next_release(&self, release_count: usize, exhaustive: bool) -> Option<usize> {
        let candidates = Vec::from_iter((0..release_count).filter(|index| !self.untestable.contains(index)));
        for end in [*candidates.first()?, *candidates.last()?] {
            if !self.is_visited(end) {
                return Some(end);
            }
        }
        if exhaustive {
            return candidates.into_iter().find(|index| !self.is_visited(*index));
        }
        for BoundaryIndices { before, after } in self.list_candidate_boundaries() {
            let unvisited = Vec::from_iter((before..after).filter(|index| !self.is_visited(*index)));
            if let Some(middle) = unvisited.get(unvisited.len() / 2) {
                return Some(*middle);
            }
        }
        None
    }
}

/// `run_release` returns the result of a release, or `None` if it is untestable. Its error aborts the search.
pub fn search_boundaries<T: PartialEq, E>(
    plan: SearchPlan<T>,
    mut run_release: impl FnMut(usize) -> Result<Option<T>, E>,
) -> Result<SearchResult<T>, E> {
    let mut search = SearchResult {
        results: plan.recorded,
        untestable: BTreeSet::new(),
        boundaries: Vec::new(),
        unconfirmed: BTreeMap::new(),
    };
    while let Some(index) = search.select_next_release(plan.release_count, plan.exhaustive) {
        if let Some(result) = run_release(index)? {
            search.results.insert(index, result);
        } else {
            search.untestable.insert(index);
        }
    }

    let boundaries = search.list_candidate_boundaries();
    let sides = BTreeSet::from_iter(boundaries.iter().flat_map(|boundary| [boundary.before, boundary.after]));
    for index in sides {
        let second_run = run_release(index)?;
        let second_result = match confirm_result(&search.results[&index], || second_run.ok_or(())) {
            Confirmation::Confirmed => continue,
            Confirmation::Contradicted(result) => Some(result),
            Confirmation::Failed(()) => None,
        };
        search.unconfirmed.insert(index, second_result);
    }
    if search.unconfirmed.is_empty() {
        search.boundaries = boundaries;
    }
    Ok(search)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The result of each release, or `None` if it is untestable.
    type History = Vec<Option<u8>>;

    fn build_plan(history: &History) -> SearchPlan<u8> {
        SearchPlan { release_count: history.len(), recorded: BTreeMap::new(), exhaustive: false }
    }

    /// Returns the result of the search, and the index of each run in order.
    fn run_search(history: &History, plan: SearchPlan<u8>) -> (SearchResult<u8>, Vec<usize>) {
        let mut runs = Vec::new();
        let Ok(search) = search_boundaries(plan, |index| {
            runs.push(index);
            Ok::<_, Infallible>(history[index])
        });
        (search, runs)
    }

    fn list_expected_boundaries(history: &History) -> Vec<BoundaryIndices> {
        let testable = Vec::from_iter((0..history.len()).filter(|index| history[*index].is_some()));
        let pairs = testable.windows(2).map(|pair| BoundaryIndices { before: pair[0], after: pair[1] });
        pairs.filter(|pair| history[pair.before] != history[pair.after]).collect()
    }

    fn generate_histories() -> impl Strategy<Value = History> {
        prop::collection::vec(prop::option::weighted(0.75, 0..3u8), 0..24)
    }

    fn generate_histories_with_one_change() -> impl Strategy<Value = (History, BoundaryIndices)> {
        (2..70usize, any::<Index>(), any::<bool>()).prop_map(|(release_count, position, is_fix)| {
            let before = position.index(release_count - 1);
            let history = (0..release_count).map(|index| Some(u8::from((index <= before) == is_fix))).collect();
            (history, BoundaryIndices { before, after: before + 1 })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn one_change_takes_logarithmically_many_runs((history, boundary) in generate_histories_with_one_change()) {
            let (search, runs) = run_search(&history, build_plan(&history));
            prop_assert_eq!(search.boundaries, [boundary]);
            prop_assert_eq!(&runs[..2], [0, history.len() - 1]);
            prop_assert_eq!(&runs[runs.len() - 2..], [boundary.before, boundary.after]);
            let max_release_count = 2 + (history.len() - 1).next_power_of_two().ilog2() as usize;
            prop_assert!(BTreeSet::from_iter(runs).len() <= max_release_count);
        }

        #[test]
        fn every_boundary_is_real_and_different_ends_give_one(history in generate_histories()) {
            let (search, _) = run_search(&history, build_plan(&history));
            let expected = list_expected_boundaries(&history);
            prop_assert!(search.boundaries.iter().all(|boundary| expected.contains(boundary)));
            let results = Vec::from_iter(history.iter().flatten());
            prop_assert_eq!(search.boundaries.is_empty(), results.first() == results.last());
        }

        #[test]
        fn an_exhaustive_search_finds_every_boundary(history in generate_histories()) {
            let (search, _) = run_search(&history, SearchPlan { exhaustive: true, ..build_plan(&history) });
            prop_assert_eq!(search.boundaries, list_expected_boundaries(&history));
        }

        #[test]
        fn a_recorded_history_is_only_confirmed(results in prop::collection::vec(0..2u8, 1..24)) {
            let history = History::from_iter(results.iter().copied().map(Some));
            let recorded = results.into_iter().enumerate().collect();
            let (search, runs) = run_search(&history, SearchPlan { recorded, ..build_plan(&history) });
            let expected = list_expected_boundaries(&history);
            let sides = BTreeSet::from_iter(expected.iter().flat_map(|boundary| [boundary.before, boundary.after]));
            prop_assert_eq!(runs, Vec::from_iter(sides));
            prop_assert_eq!(search.boundaries, expected);
        }

        #[test]
        fn one_wrong_result_gives_no_false_boundary(
            (history, expected) in generate_histories_with_one_change(),
            wrong_run in 0..9usize,
        ) {
            let mut run_numbers = 0..;
            let Ok(search) = search_boundaries(build_plan(&history), |index| {
                let is_wrong = run_numbers.next() == Some(wrong_run);
                Ok::<_, Infallible>(history[index].map(|result| result ^ u8::from(is_wrong)))
            });
            prop_assert!(search.boundaries.iter().all(|boundary| *boundary == expected));
            // Only a wrong result at an end, which makes both ends equal, is not detected.
            prop_assert!(wrong_run < 2 || search.boundaries.is_empty() != search.unconfirmed.is_empty());
        }
    }
}
