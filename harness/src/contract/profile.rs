//! The profile of a Pi, as a contract reads it.

use std::path::{Path, PathBuf};

use super::context::unwrap_or_stop;
use super::events::Events;
use crate::session::profile::ProfileDirectory;

/// Holds `home`, `agent` (Pi's own directory), `project` (the working directory) and `tmp`. Paths are relative to it.
pub struct Profile(pub(super) ProfileDirectory);

impl Profile {
    pub fn resolve_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.resolve_path(path)
    }

    /// Every file below `directory`, sorted.
    pub fn list_files(&self, directory: &str) -> Vec<PathBuf> {
        self.0.list_files(directory)
    }

    pub fn write_file(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        unwrap_or_stop(self.0.write_file(path, content));
    }

    /// None when there is no such file.
    pub fn read_bytes(&self, path: impl AsRef<Path>) -> Option<Vec<u8>> {
        unwrap_or_stop(self.0.read_bytes(path))
    }

    /// None when there is no such file.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Option<String> {
        self.read_bytes(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The records of a JSON Lines file.
    pub fn read_records(&self, path: impl AsRef<Path>) -> Events {
        Events(unwrap_or_stop(self.0.read_records(path)))
    }

    /// The entries of the newest session file; none before there is one.
    pub fn read_session(&self) -> Events {
        Events(unwrap_or_stop(self.0.read_session()))
    }
}
