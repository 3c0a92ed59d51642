//! Values that a contract adds to its snapshot.

use serde::Serialize;

use crate::contract::check::check_that;
use crate::contract::context::{SnapshotValue, get_context};
use crate::contract::matchers::{is_present, to_json};

/// Adds a value that is not in the transcript.
pub fn snapshot_value(label: &str, value: impl Serialize) {
    let value = SnapshotValue::Literal { label: label.into(), value: to_json(value) };
    get_context().snapshot_values.borrow_mut().push(value);
}

/// Checks that `value` exists, and adds each of its fields with its type and, if that is stable, its value.
pub fn snapshot_schema(label: &str, value: impl Serialize) {
    snapshot_schema_except(label, value, &[]);
}

/// Like [`snapshot_schema`], but adds only the type at `opaque_paths`, whose content is unstable or another contract's.
pub fn snapshot_schema_except(label: &str, value: impl Serialize, opaque_paths: &[&str]) {
    let value = to_json(value);
    check_that(label, &value, is_present());
    let opaque_paths = opaque_paths.iter().map(|path| path.to_string()).collect();
    get_context().snapshot_values.borrow_mut().push(SnapshotValue::Schema { label: label.into(), value, opaque_paths });
}
