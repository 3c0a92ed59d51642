//! Loads somebody's extension on a range of Pi releases, and reports on which it works.

mod dependencies;
mod imports;
mod manifest;
mod package_files;
mod probe;
mod releases;
mod report;
mod source;
mod staging;

pub use probe::ExtensionBehavior;
pub use releases::{ExtensionOptions, check_extension};
pub use report::{ExtensionReleaseResult, ExtensionReport};
