//! What differs between two snapshots, field by field.

use std::collections::HashSet;
use std::fmt;

use serde::{Serialize, Serializer};
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use crate::comparison::field_path::{get_line_path, list_prefixes};
use crate::snapshot::{SectionKind, Snapshot};

/// The kinds that are most likely to break a client come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EditKind {
    Removed,
    /// The same name in another case convention.
    Renamed,
    /// Lines outside a schema: findings, events and values.
    Lines,
    Changed,
    Added,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SnapshotEdit {
    pub kind: EditKind,
    /// The label of the schema, such as "message_end". Empty for [`EditKind::Lines`], as is `field`.
    pub record: String,
    /// A path. An object that was added or removed as a whole is one field.
    pub field: String,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DiffLine {
    pub is_added: bool,
    pub text: String,
}

impl fmt::Display for DiffLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", if self.is_added { '+' } else { '-' }, self.text)
    }
}

impl Serialize for DiffLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl SnapshotEdit {
    pub fn from_lines(lines: Vec<DiffLine>) -> Self {
        Self { kind: EditKind::Lines, record: String::new(), field: String::new(), lines }
    }
}

/// Empty for snapshots that differ only in their outcome, or in the section that a line is in.
pub fn list_edits(before: &Snapshot, after: &Snapshot) -> Vec<SnapshotEdit> {
    let mut edits = Vec::new();
    let other_lines = diff_lines(&list_non_schema_lines(before), &list_non_schema_lines(after));
    if !other_lines.is_empty() {
        edits.push(SnapshotEdit::from_lines(other_lines));
    }
    let mut compared_labels = HashSet::new();
    for section in before.sections.iter().chain(&after.sections) {
        if let SectionKind::Schema(label) = &section.kind
            && compared_labels.insert(label)
        {
            let [old_lines, new_lines] = [before, after].map(|snapshot| list_section_lines(snapshot, &section.kind));
            edits.extend(list_schema_edits(label, &old_lines, &new_lines));
        }
    }
    merge_renames(edits)
}

pub fn diff_lines(old_lines: &[impl AsRef<str>], new_lines: &[impl AsRef<str>]) -> Vec<DiffLine> {
    let old_lines: Vec<&str> = old_lines.iter().map(AsRef::as_ref).collect();
    let new_lines: Vec<&str> = new_lines.iter().map(AsRef::as_ref).collect();
    let operations = capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    let changes = operations.iter().flat_map(|operation| operation.iter_changes(&old_lines, &new_lines));
    changes
        .filter(|change| change.tag() != ChangeTag::Equal)
        .map(|change| DiffLine { is_added: change.tag() == ChangeTag::Insert, text: change.value().into() })
        .collect()
}

pub fn list_finding_lines(snapshot: &Snapshot) -> Vec<String> {
    snapshot.findings.iter().map(ToString::to_string).collect()
}

fn list_non_schema_lines(snapshot: &Snapshot) -> Vec<String> {
    let sections = snapshot.sections.iter().filter(|section| !matches!(section.kind, SectionKind::Schema(_)));
    list_finding_lines(snapshot).into_iter().chain(sections.flat_map(|section| section.lines.clone())).collect()
}

fn list_section_lines<'a>(snapshot: &'a Snapshot, kind: &SectionKind) -> Vec<&'a str> {
    let sections = snapshot.sections.iter().filter(|section| section.kind == *kind);
    sections.flat_map(|section| &section.lines).map(String::as_str).collect()
}

fn list_schema_edits(record: &str, old_lines: &[&str], new_lines: &[&str]) -> Vec<SnapshotEdit> {
    let mut edits: Vec<SnapshotEdit> = Vec::new();
    if old_lines == new_lines {
        return edits;
    }
    let (old_paths, new_paths) = (SchemaPaths::new(old_lines), SchemaPaths::new(new_lines));
    for line in diff_lines(old_lines, new_lines) {
        let (other_side, kind_if_absent) =
            if line.is_added { (&old_paths, EditKind::Added) } else { (&new_paths, EditKind::Removed) };
        let field = other_side.find_differing_field(get_line_path(&line.text)).to_owned();
        let kind = if other_side.prefixes.contains(field.as_str()) { EditKind::Changed } else { kind_if_absent };
        match edits.iter_mut().find(|edit| edit.field == field) {
            Some(edit) => edit.lines.push(line),
            None => edits.push(SnapshotEdit { kind, record: record.into(), field, lines: vec![line] }),
        }
    }
    edits
}

/// Turns the removal of `a_b` and the addition of `aB` into one edit.
fn merge_renames(edits: Vec<SnapshotEdit>) -> Vec<SnapshotEdit> {
    let normalize_name = |edit: &SnapshotEdit| (edit.record.clone(), edit.field.replace(['-', '_'], "").to_lowercase());
    let (additions, mut merged): (Vec<_>, Vec<_>) = edits.into_iter().partition(|edit| edit.kind == EditKind::Added);
    for addition in additions {
        let name = normalize_name(&addition);
        match merged.iter_mut().find(|edit| edit.kind == EditKind::Removed && normalize_name(edit) == name) {
            Some(removal) => {
                removal.kind = EditKind::Renamed;
                removal.lines.extend(addition.lines);
            }
            None => merged.push(addition),
        }
    }
    merged
}

struct SchemaPaths<'a> {
    leaves: HashSet<&'a str>,
    /// The leaves and all their ancestors.
    prefixes: HashSet<&'a str>,
}

impl<'a> SchemaPaths<'a> {
    fn new(lines: &[&'a str]) -> Self {
        let leaves: HashSet<&str> = lines.iter().map(|line| get_line_path(line)).collect();
        Self { prefixes: leaves.iter().copied().flat_map(list_prefixes).collect(), leaves }
    }

    /// The shortest prefix of `path` that this schema lacks or has as a leaf. Empty if the schema itself is absent.
    fn find_differing_field<'p>(&self, path: &'p str) -> &'p str {
        if self.leaves.is_empty() {
            return "";
        }
        let differs = |prefix: &&str| self.leaves.contains(prefix) || !self.prefixes.contains(prefix);
        list_prefixes(path).into_iter().find(differs).unwrap_or(path)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::EditKind::{Added, Changed, Removed, Renamed};
    use super::*;

    pub fn build_schema_snapshot(record: &str, lines: &[&str]) -> Snapshot {
        format!("holds\n\nshape of {record}\n  {}\n", lines.join("\n  ")).parse().unwrap()
    }

    pub fn generate_snapshots() -> impl Strategy<Value = Snapshot> {
        let fields = prop::collection::btree_set(r"  [ab](\.[ab]|\[x\.y\]){0,2}: (null|number = [12])\n", 1..6);
        ("(holds|absent|does not hold\n  failed: [xy])", "(  event [ab]\n){1,3}", fields).prop_map(
            |(head, events, fields)| {
                format!("{head}\n\npi\n{events}\nshape of it\n{}", String::from_iter(fields)).parse().unwrap()
            },
        )
    }

    #[rstest::rstest]
    #[case::value(&["a.b: number = 1"], &["a.b: number = 2"], &[(Changed, "a.b", 2)])]
    #[case::added_object(&["a.b: null"], &["a.b: null", "a.c.d: null", "a.c.e: null"], &[(Added, "a.c", 2)])]
    #[case::removed_item(&["a[x.y].b: null", "a[z].b: null"], &["a[z].b: null"], &[(Removed, "a[x.y]", 1)])]
    #[case::filled_object(&["a: object = {}"], &["a.b: null"], &[(Changed, "a", 2)])]
    #[case::other_name(&["a.b: null"], &["a.c: null"], &[(Removed, "a.b", 1), (Added, "a.c", 1)])]
    #[case::other_case(&["a_b: null"], &["aB: null"], &[(Renamed, "a_b", 2)])]
    fn assigns_lines_to_fields(
        #[case] old: &[&str],
        #[case] new: &[&str],
        #[case] expected: &[(EditKind, &str, usize)],
    ) {
        let edits = list_edits(&build_schema_snapshot("it", old), &build_schema_snapshot("it", new));
        let actual: Vec<_> = edits.iter().map(|edit| (edit.kind, edit.field.as_str(), edit.lines.len())).collect();
        assert_eq!(actual, expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn edits_turn_the_old_lines_into_the_new(before in generate_snapshots(), after in generate_snapshots()) {
            let list_all_lines = |snapshot: &Snapshot| {
                let section_lines = snapshot.sections.iter().flat_map(|section| section.lines.clone());
                section_lines.chain(list_finding_lines(snapshot)).collect::<Vec<_>>()
            };
            let mut old_and_added = list_all_lines(&before);
            let mut new_and_removed = list_all_lines(&after);
            for line in list_edits(&before, &after).into_iter().flat_map(|edit| edit.lines) {
                if line.is_added { &mut old_and_added } else { &mut new_and_removed }.push(line.text);
            }
            old_and_added.sort();
            new_and_removed.sort();
            prop_assert_eq!(old_and_added, new_and_removed);
        }

        #[test]
        fn reversing_turns_additions_into_removals(before in generate_snapshots(), after in generate_snapshots()) {
            let list_fields = |edits: Vec<SnapshotEdit>, kind| -> HashSet<String> {
                edits.into_iter().filter(|edit| edit.kind == kind).map(|edit| edit.field).collect()
            };
            let added_fields = list_fields(list_edits(&before, &after), Added);
            prop_assert_eq!(added_fields, list_fields(list_edits(&after, &before), Removed));
        }
    }
}
