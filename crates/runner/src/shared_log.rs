//! An append-only list that several processes can share, as those of one nextest run do.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub enum SharedLog<T> {
    InMemory(Mutex<Vec<T>>),
    /// One JSON value on each line.
    InFile(PathBuf),
}

impl<T> Default for SharedLog<T> {
    fn default() -> Self {
        Self::InMemory(Mutex::default())
    }
}

impl<T: Clone + Serialize + DeserializeOwned> SharedLog<T> {
    pub fn append_entry(&self, entry: T) -> io::Result<()> {
        match self {
            Self::InMemory(entries) => {
                entries.lock().unwrap_or_else(PoisonError::into_inner).push(entry);
                Ok(())
            }
            Self::InFile(path) => {
                // One write, so that the lines of two processes do not interleave.
                let line = serde_json::to_string(&entry)? + "\n";
                File::options().append(true).create(true).open(path)?.write_all(line.as_bytes())
            }
        }
    }

    /// A line that a killed process left incomplete is skipped.
    pub fn read_entries(&self) -> Vec<T> {
        match self {
            Self::InMemory(entries) => entries.lock().unwrap_or_else(PoisonError::into_inner).clone(),
            Self::InFile(path) => {
                let text = fs::read_to_string(path).unwrap_or_default();
                text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
            }
        }
    }
}
