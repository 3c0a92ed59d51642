//! Handles to cache entries.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use tempfile::TempDir;

use crate::cache::lock::FileLock;

/// Separates a key from the number of an alternative directory, as in `1.3.0~1`.
pub(super) const ALTERNATIVE_SEPARATOR: char = '~';

/// A complete directory in the cache. It is not removed or replaced while this value or a clone exists.
#[derive(Clone, Debug)]
pub struct CacheEntry {
    path: PathBuf,
    _lease: Option<Arc<FileLock>>,
    temporary_directory: Option<Arc<TempDir>>,
}

impl CacheEntry {
    /// `lease` is `None` in a read-only cache that lacks the lock file.
    pub(super) fn from_lease(path: PathBuf, lease: Option<FileLock>) -> CacheEntry {
        CacheEntry { path, _lease: lease.map(Arc::new), temporary_directory: None }
    }

    pub(super) fn from_temporary_directory(directory: TempDir) -> CacheEntry {
        CacheEntry { path: directory.path().to_owned(), _lease: None, temporary_directory: Some(Arc::new(directory)) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the cache was read-only, so that the directory is deleted with the last clone of this value.
    pub fn is_temporary(&self) -> bool {
        self.temporary_directory.is_some()
    }
}

/// The state of an entry when the cache was listed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CacheEntryInfo {
    pub kind: String,
    /// The name of the entry's directory.
    pub key: String,
    pub path: PathBuf,
    pub bytes: u64,
    pub in_use: bool,
}

impl CacheEntryInfo {
    /// The key that the entry was requested with, without the number of an alternative directory.
    pub fn requested_key(&self) -> &str {
        self.key.split_once(ALTERNATIVE_SEPARATOR).map_or(&self.key, |(key, _)| key)
    }
}
