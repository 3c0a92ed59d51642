//! The two files that identify a directory as a cache entry, and the detection of changes to its contents.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::fingerprint::{FileListing, get_modified_time, is_executable};

/// Contains the entry's label. Version 0.1.0 reads and writes only this file.
const MARKER_FILE: &str = ".pi-conformance-entry";
/// Not a dotfile, so that it survives a restore that drops dotfiles.
const RECORD_FILE: &str = "pi-conformance-entry.json";

/// Whether an entry's files may change after it is built.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mutability {
    Mutable,
    Immutable,
}

#[derive(Serialize, Deserialize)]
struct EntryRecord {
    label: String,
    digests: Option<EntryDigests>,
}

#[derive(Serialize, Deserialize)]
struct EntryDigests {
    metadata: String,
    contents: String,
}

/// Marks `directory` as the complete entry `label`.
pub(super) fn mark_as_entry(directory: &Path, label: &str, mutability: Mutability) -> io::Result<()> {
    let digests = match mutability {
        Mutability::Mutable => None,
        Mutability::Immutable => Some(compute_digests(&list_files(directory)?)?),
    };
    write_record(directory, label, digests)?;
    fs::write(directory.join(MARKER_FILE), label)
}

/// Whether this program created `directory` as the entry `label`, whatever its state is now.
pub(super) fn is_owned(directory: &Path, label: &str) -> bool {
    has_marker(directory, label) || read_record(directory).is_some_and(|record| record.label == label)
}

/// Whether `directory` is the entry `label` and, if it is immutable, has the contents that it was built with.
pub(super) fn is_intact(directory: &Path, label: &str, mutability: Mutability) -> bool {
    has_marker(directory, label)
        && (mutability == Mutability::Mutable || verify_contents(directory, label).unwrap_or(false))
}

/// Reads file contents only if the metadata has changed, as it does when a cache is restored from an archive.
fn verify_contents(directory: &Path, label: &str) -> io::Result<bool> {
    let listing = list_files(directory)?;
    let current = match read_record(directory).and_then(|record| record.digests) {
        Some(recorded) if recorded.metadata == listing.hash_metadata() => return Ok(true),
        Some(recorded) => Some(compute_digests(&listing)?).filter(|current| current.contents == recorded.contents),
        None if is_unrecorded_entry_unchanged(directory)? => Some(compute_digests(&listing)?),
        None => None,
    };
    if current.is_none() {
        return Ok(false);
    }
    // If the cache is read-only, the next verification only takes longer.
    write_record(directory, label, current).ok();
    Ok(true)
}

/// For an entry without digests. Its marker was written last, so anything newer was changed afterwards.
fn is_unrecorded_entry_unchanged(directory: &Path) -> io::Result<bool> {
    let built_at = get_modified_time(&fs::metadata(directory.join(MARKER_FILE))?);
    // A concurrent process that adds the record file changes the time of `directory` too.
    if get_modified_time(&fs::metadata(directory)?) > built_at && !directory.join(RECORD_FILE).exists() {
        return Ok(false);
    }
    let mut expects_executable = false;
    let mut has_executable = false;
    for entry in WalkDir::new(directory).min_depth(1) {
        let entry = entry?;
        let metadata = entry.path().symlink_metadata()?;
        if get_modified_time(&metadata) > built_at && entry.file_name() != RECORD_FILE {
            return Ok(false);
        }
        expects_executable |= ["bin", ".bin", "pi"].iter().any(|name| entry.file_name() == *name);
        has_executable |= is_executable(&metadata);
    }
    Ok(has_executable || !expects_executable)
}

fn list_files(directory: &Path) -> io::Result<FileListing> {
    FileListing::read(directory, &[MARKER_FILE, RECORD_FILE])
}

fn compute_digests(listing: &FileListing) -> io::Result<EntryDigests> {
    Ok(EntryDigests { metadata: listing.hash_metadata(), contents: listing.hash_contents()? })
}

fn has_marker(directory: &Path, label: &str) -> bool {
    fs::read_to_string(directory.join(MARKER_FILE)).is_ok_and(|marker| marker == label)
}

fn read_record(directory: &Path) -> Option<EntryRecord> {
    serde_json::from_slice(&fs::read(directory.join(RECORD_FILE)).ok()?).ok()
}

/// Replaces the file atomically, from outside the entry: other processes verify the entry concurrently.
fn write_record(directory: &Path, label: &str, digests: Option<EntryDigests>) -> io::Result<()> {
    let record = EntryRecord { label: label.to_owned(), digests };
    let scratch = tempfile::TempDir::with_prefix_in(".record-", directory.with_file_name(""))?;
    let file = scratch.path().join(RECORD_FILE);
    fs::write(&file, serde_json::to_vec(&record)?)?;
    fs::rename(file, directory.join(RECORD_FILE))
}
