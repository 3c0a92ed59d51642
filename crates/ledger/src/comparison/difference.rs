//! How one contract differs between two Pis, and at which releases it changed.

use serde::Serialize;

use crate::change_kind::ChangeKind;
use crate::comparison::edits::{DiffLine, SnapshotEdit, diff_lines, list_edits, list_finding_lines};
use crate::snapshot::{Outcome, Snapshot};

/// One contract's snapshots from one Pi to the other, both included, each with the name of its Pi.
pub type SnapshotHistory<'a> = [(&'a str, &'a Snapshot)];

/// The names of two consecutive Pis in a history.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct HistoryStep {
    pub before: String,
    pub after: String,
}

#[derive(Debug, Serialize)]
pub struct ContractDifference {
    pub id: String,
    pub change: ChangeKind,
    pub before: Outcome,
    pub after: Outcome,
    /// Where the outcome changed or, if both ends have the same outcome, where the snapshot did.
    pub steps: Vec<HistoryStep>,
    pub edits: Vec<EditWithSteps>,
    /// The lines to show for a changed outcome.
    #[serde(skip)]
    pub(crate) outcome_lines: Vec<DiffLine>,
}

#[derive(Debug, Serialize)]
pub struct EditWithSteps {
    #[serde(flatten)]
    pub edit: SnapshotEdit,
    pub steps: Vec<HistoryStep>,
}

impl ContractDifference {
    /// None if both ends of `history` are equal, whatever lies between them.
    pub fn from_history(id: &str, history: &SnapshotHistory, is_disputed: bool) -> Option<Self> {
        let (first, last) = (history.first()?.1, history.last()?.1);
        if first == last {
            return None;
        }
        let mut steps = Vec::new();
        let mut lines_by_step: Vec<(HistoryStep, Vec<DiffLine>)> = Vec::new();
        for (&(old_name, old), &(new_name, new)) in history.iter().zip(&history[1..]) {
            if old == new {
                continue;
            }
            let step = HistoryStep { before: old_name.into(), after: new_name.into() };
            if first.outcome == last.outcome || old.outcome != new.outcome {
                steps.push(step.clone());
            }
            lines_by_step.push((step, list_edits(old, new).into_iter().flat_map(|edit| edit.lines).collect()));
        }

        let mut edits = list_edits(first, last);
        if edits.is_empty() && first.outcome == last.outcome {
            edits.push(diff_whole_text(first, last));
        }
        // Every line of a new or removed feature differs, so only its findings are informative.
        let outcome_lines = if [first.outcome, last.outcome].contains(&Outcome::Absent) {
            diff_lines(&list_finding_lines(first), &list_finding_lines(last))
        } else {
            edits.iter().flat_map(|edit| edit.lines.clone()).collect()
        };
        let add_steps = |edit: SnapshotEdit| {
            let touching = lines_by_step.iter().filter(|(_, lines)| lines.iter().any(|line| edit.lines.contains(line)));
            let edit_steps: Vec<HistoryStep> = touching.map(|(step, _)| step.clone()).collect();
            // If lines were only reordered, each step's diff may pick another line as the one that moved.
            EditWithSteps { edit, steps: if edit_steps.is_empty() { steps.clone() } else { edit_steps } }
        };
        Some(Self {
            id: id.into(),
            change: ChangeKind::classify(first.outcome, last.outcome, is_disputed),
            before: first.outcome,
            after: last.outcome,
            edits: edits.into_iter().map(add_steps).collect(),
            steps,
            outcome_lines,
        })
    }
}

/// For snapshots that differ only in section titles, as when an event moves from one process to another.
fn diff_whole_text(before: &Snapshot, after: &Snapshot) -> SnapshotEdit {
    let list_lines = |snapshot: &Snapshot| -> Vec<String> { snapshot.to_string().lines().map(String::from).collect() };
    let lines = diff_lines(&list_lines(before), &list_lines(after));
    SnapshotEdit::from_lines(lines.into_iter().map(|line| DiffLine { text: line.text.trim().into(), ..line }).collect())
}
