//! The rows that an unfinished `record` has written, so that the same command can resume.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use pi_conformance_harness::install::compute_cache_key;
use pi_conformance_ledger::{Ledger, LedgerDirectory, LedgerRow, format_row};
use serde::{Deserialize, Serialize};

use crate::shared_log::SharedLog;

#[derive(Clone, Serialize, Deserialize)]
struct JournalEntry {
    id: String,
    row_hash: String,
}

pub struct RecordJournal {
    pub path: PathBuf,
    log: SharedLog<JournalEntry>,
}

impl RecordJournal {
    /// Each `request_description` has its own journal.
    pub fn open(directory: &LedgerDirectory, request_description: &str) -> Self {
        let path = directory.get_working_file_path(&format!("journal-{}", compute_cache_key(request_description)));
        Self { log: SharedLog::InFile(path.clone()), path }
    }

    pub fn add_row(&self, id: &str, row: &LedgerRow) -> io::Result<()> {
        self.log.append_entry(JournalEntry { id: id.into(), row_hash: hash_row(row) })
    }

    /// The contracts whose row in `ledger` is still the one that was written.
    pub fn list_finished_ids(&self, ledger: &Ledger) -> BTreeSet<String> {
        let is_unchanged =
            |entry: &JournalEntry| ledger.rows().get(&entry.id).map(hash_row).as_ref() == Some(&entry.row_hash);
        self.log.read_entries().into_iter().filter(is_unchanged).map(|entry| entry.id).collect()
    }

    pub fn remove(&self) -> io::Result<()> {
        if self.path.exists() { fs::remove_file(&self.path) } else { Ok(()) }
    }
}

fn hash_row(row: &LedgerRow) -> String {
    compute_cache_key(format_row(row))
}
