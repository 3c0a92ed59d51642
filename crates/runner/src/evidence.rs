//! Keeps the transcripts of failed runs in the cache.

use std::path::PathBuf;
use std::{fs, io};

use pi_conformance_harness::Evidence;
use pi_conformance_harness::install::Cache;

use crate::run_files::EVIDENCE;

/// The evidence of older failures is deleted.
const MAX_KEPT_FAILURES: usize = 200;

/// Returns the path of the new directory, or a phrase that says why there is none.
pub fn save_evidence(cache: &Cache, id: &str, evidence: &Evidence) -> String {
    if evidence.0.is_empty() {
        return "none, because no process was started".into();
    }
    match write_evidence(cache, id, evidence) {
        Ok(directory) => directory.display().to_string(),
        Err(error) => format!("could not be saved: {error}"),
    }
}

fn write_evidence(cache: &Cache, id: &str, evidence: &Evidence) -> io::Result<PathBuf> {
    let parent_directory = EVIDENCE.get_directory(cache);
    fs::create_dir_all(&parent_directory)?;
    let prefix = format!("{}-", id.replace("::", "."));
    let directory = tempfile::Builder::new().prefix(&prefix).suffix(EVIDENCE.suffix).tempdir_in(&parent_directory)?;
    evidence.write(directory.path())?;
    for old_evidence in EVIDENCE.list_newest_first(cache).iter().skip(MAX_KEPT_FAILURES) {
        // Another process may be removing the same directory.
        let _ = old_evidence.remove();
    }
    Ok(directory.keep())
}
