//! Groups equal changes across contracts, so that a report shows each once.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::change_kind::ChangeKind;
use crate::comparison::difference::{ContractDifference, EditWithSteps, HistoryStep};
use crate::comparison::edits::{DiffLine, EditKind, SnapshotEdit};
use crate::comparison::field_path::list_suffixes;
use crate::snapshot::Outcome;

/// One change, in any number of contracts.
#[derive(Debug)]
pub struct ChangeGroup<'a> {
    pub change: ChangeKind,
    pub subject: ChangeSubject<'a>,
    pub steps: &'a [HistoryStep],
    /// The diff in the first of the contracts.
    pub lines: &'a [DiffLine],
    pub ids: Vec<&'a str>,
}

#[derive(Debug, PartialEq)]
pub enum ChangeSubject<'a> {
    Rule {
        before: Outcome,
        after: Outcome,
    },
    /// `path` is the suffix that is common to all `records`.
    Field {
        kind: EditKind,
        path: &'a str,
        records: Vec<&'a str>,
    },
}

/// Changes with equal keys, kinds and steps are one group.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey<'a> {
    /// The cases of one rule.
    Outcome { rule: &'a str, before: Outcome, after: Outcome },
    /// A changed value must change in the same way, or every `text` would be one field.
    Edit { kind: EditKind, field_name: &'a str, values: Vec<(bool, &'a str)> },
}

/// The groups are in the order of a report. `get_rule` maps a contract id to its rule.
pub fn group_changes<'a>(
    differences: &'a [ContractDifference],
    get_rule: impl Fn(&str) -> &'a str,
) -> Vec<ChangeGroup<'a>> {
    let mut groups = BTreeMap::new();
    for difference in differences {
        for (key, group) in list_changes(difference, get_rule(&difference.id)) {
            match groups.entry((group.change, key, group.steps)) {
                Entry::Vacant(entry) => drop(entry.insert(group)),
                Entry::Occupied(entry) => entry.into_mut().merge(group),
            }
        }
    }
    let mut groups: Vec<ChangeGroup> = groups.into_values().collect();
    groups.sort_by_key(|group| match group.subject {
        ChangeSubject::Rule { .. } => (group.change, EditKind::Lines, group.ids[0]),
        ChangeSubject::Field { kind, .. } => (group.change, kind, group.ids[0]),
    });
    groups
}

/// A changed outcome is one change. Otherwise each edit is one.
fn list_changes<'a>(difference: &'a ContractDifference, rule: &'a str) -> Vec<(GroupKey<'a>, ChangeGroup<'a>)> {
    let ContractDifference { change, before, after, .. } = *difference;
    let build_group = |subject, steps, lines| ChangeGroup { change, subject, steps, lines, ids: vec![&difference.id] };
    if before != after {
        let group = build_group(ChangeSubject::Rule { before, after }, &difference.steps, &difference.outcome_lines);
        return vec![(GroupKey::Outcome { rule, before, after }, group)];
    }
    let mut changes = Vec::new();
    for EditWithSteps { edit, steps } in &difference.edits {
        let subject = match edit.kind {
            EditKind::Lines => ChangeSubject::Rule { before, after },
            kind => ChangeSubject::Field { kind, path: &edit.field, records: vec![&edit.record] },
        };
        changes.push((build_edit_key(edit), build_group(subject, steps, &edit.lines)));
    }
    changes
}

fn build_edit_key(edit: &SnapshotEdit) -> GroupKey<'_> {
    let mut values = Vec::new();
    if matches!(edit.kind, EditKind::Changed | EditKind::Lines) {
        values.extend(edit.lines.iter().map(|line| (line.is_added, &line.text[edit.field.len()..])));
    }
    let field_name = list_suffixes(&edit.field).pop().unwrap_or(&edit.record);
    GroupKey::Edit { kind: edit.kind, field_name, values }
}

impl ChangeGroup<'_> {
    /// `other` has one id, and at most one record.
    fn merge(&mut self, other: Self) {
        if !self.ids.contains(&other.ids[0]) {
            self.ids.extend(other.ids);
        }
        if let ChangeSubject::Field { path, records, .. } = &mut self.subject
            && let ChangeSubject::Field { path: other_path, records: other_records, .. } = other.subject
        {
            let other_suffixes = list_suffixes(other_path);
            *path = list_suffixes(path).into_iter().find(|suffix| other_suffixes.contains(suffix)).unwrap_or(path);
            if !records.contains(&other_records[0]) {
                records.extend(other_records);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::comparison::edits::tests::{build_schema_snapshot, generate_snapshots};
    use crate::snapshot::Snapshot;

    const RELEASES: [&str; 4] = ["0", "1", "2", "3"];
    const IDS: [&str; 4] = ["a", "b", "c", "d"];

    fn list_differences(rows: &[Vec<Snapshot>]) -> Vec<ContractDifference> {
        let compare_row = |(row, id): (&Vec<Snapshot>, &str)| {
            ContractDifference::from_history(id, &Vec::from_iter(RELEASES.into_iter().zip(row)), false)
        };
        rows.iter().zip(IDS).filter_map(compare_row).collect()
    }

    #[test]
    fn each_field_is_one_group_with_its_own_step() {
        let build_row = |record: &str, parent: &str| {
            let (cost, total) = (format!("{parent}.cost.in: null"), format!("{parent}.cost.total: null"));
            let schemas: [&[&str]; 3] = [&[&cost], &[&cost, "time: null"], &[&cost, &total, "time: null"]];
            schemas.map(|lines| build_schema_snapshot(record, lines)).to_vec()
        };
        let differences = list_differences(&[build_row("event", "message.usage"), build_row("response", "usage")]);
        let groups = group_changes(&differences, |_| "");

        assert_eq!(groups.len(), 2);
        for (group, (path, before, after)) in groups.iter().zip([("time", "0", "1"), ("usage.cost.total", "1", "2")]) {
            let records = vec!["event", "response"];
            assert_eq!(group.subject, ChangeSubject::Field { kind: EditKind::Added, path, records });
            assert_eq!(group.steps, [HistoryStep { before: before.into(), after: after.into() }]);
            assert_eq!(group.ids, ["a", "b"]);
        }
    }

    #[test]
    fn values_that_change_differently_are_not_grouped() {
        let build_row =
            |line| vec![build_schema_snapshot("it", &["text: number = 1"]), build_schema_snapshot("it", &[line])];
        let differences = list_differences(&[build_row("text: number = 2"), build_row("text: number = 3")]);
        assert_eq!(group_changes(&differences, |_| "").len(), 2);
    }

    #[test]
    fn shows_an_event_that_moves_to_another_process() {
        let row = ["holds\n\nleft\n  a\n", "holds\n\nright\n  a\n"].map(|text| text.parse().unwrap());
        let differences = list_differences(&[row.to_vec()]);
        let lines: Vec<String> = group_changes(&differences, |_| "")[0].lines.iter().map(ToString::to_string).collect();
        assert_eq!(lines, ["- left", "+ right"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..Default::default() })]

        #[test]
        fn groups_have_exactly_the_contracts_whose_ends_differ(
            snapshots in prop::collection::vec(generate_snapshots(), 3),
            index_rows in prop::collection::vec(prop::collection::vec(0..3usize, 4), 4),
        ) {
            let build_row = |indices: &Vec<usize>| indices.iter().map(|index| snapshots[*index].clone()).collect();
            let rows: Vec<Vec<Snapshot>> = index_rows.iter().map(build_row).collect();
            let differences = list_differences(&rows);
            let groups = group_changes(&differences, |_| "");
            prop_assert!(groups.is_sorted_by_key(|group| group.change));
            for (row, id) in rows.iter().zip(IDS) {
                let row_groups: Vec<_> = groups.iter().filter(|group| group.ids.contains(&id)).collect();
                prop_assert_eq!(row_groups.is_empty(), row[0] == row[3]);
                let get_snapshot = |release: &str| &row[release.parse::<usize>().unwrap()];
                let is_change = |step: &HistoryStep| get_snapshot(&step.before) != get_snapshot(&step.after);
                prop_assert!(row_groups.iter().all(|group| !group.steps.is_empty() && group.steps.iter().all(is_change)));
            }
        }
    }
}
