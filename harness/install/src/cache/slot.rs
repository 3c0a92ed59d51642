//! The paths and locks of one cache entry, whether or not it exists.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::cache::entry::CacheEntry;
use crate::cache::lock::{FileLock, is_read_only_error};
use crate::cache::record::{self, Mutability};

/// The child of the cache root that has every slot's locks and staging directories.
pub(super) const STATE_DIRECTORY: &str = ".pi-conformance";
/// Shared by the users of an entry, and exclusive while it is removed.
const LEASE_LOCK: &str = "lease.lock";
/// Held by the owner of the slot's staging directories.
const STAGING_LOCK: &str = "staging.lock";
const STAGING_PREFIX: &str = "staging-";

pub(super) struct Slot {
    pub kind: String,
    pub key: String,
    pub path: PathBuf,
    state_directory: PathBuf,
}

impl Slot {
    pub fn new(root: &Path, kind: &str, key: &str) -> Result<Slot> {
        for name in [kind, key] {
            let is_file_name = !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\', ':']);
            ensure!(is_file_name, "{name:?} is not a valid name for a cache entry");
        }
        Ok(Slot {
            kind: kind.to_owned(),
            key: key.to_owned(),
            path: root.join(kind).join(key),
            state_directory: root.join(STATE_DIRECTORY).join(kind).join(key),
        })
    }

    fn label(&self) -> String {
        format!("{}/{}", self.kind, self.key)
    }

    pub fn is_occupied(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    pub fn is_intact(&self, mutability: Mutability) -> bool {
        record::is_intact(&self.path, &self.label(), mutability)
    }

    /// Whether the slot has an entry that this program created, and that is not reached through a symbolic link.
    pub fn is_removable(&self) -> bool {
        record::is_owned(&self.path, &self.label()) && !self.path.ancestors().take(2).any(Path::is_symlink)
    }

    pub fn acquire_lease(&self) -> Result<CacheEntry> {
        let path = self.state_directory.join(LEASE_LOCK);
        let lease = match FileLock::acquire_shared(&path) {
            Err(error) if is_read_only_error(&error) => None,
            result => Some(result.with_context(|| format!("could not lock {}", path.display()))?),
        };
        Ok(CacheEntry::from_lease(self.path.clone(), lease))
    }

    pub fn is_leased(&self) -> bool {
        matches!(FileLock::try_acquire_exclusive(&self.state_directory.join(LEASE_LOCK)), Ok(None))
    }

    /// Waits for any other process that builds or removes this entry.
    pub fn lock_staging(&self) -> io::Result<FileLock> {
        let lock = FileLock::acquire_exclusive(&self.state_directory.join(STAGING_LOCK))?;
        self.remove_staging_directories();
        Ok(lock)
    }

    /// The name is unique because a child of a killed build may still write to the previous directory.
    pub fn create_staging_directory(&self) -> io::Result<TempDir> {
        TempDir::with_prefix_in(STAGING_PREFIX, &self.state_directory)
    }

    /// Renames `staging` to the slot's path.
    pub fn publish_entry(&self, mut staging: TempDir, mutability: Mutability) -> Result<()> {
        record::mark_as_entry(staging.path(), &self.label(), mutability)
            .and_then(|()| fs::create_dir_all(self.path.with_file_name("")))
            .and_then(|()| fs::rename(&staging, &self.path))
            .with_context(|| format!("could not create {}", self.path.display()))?;
        staging.disable_cleanup(true);
        Ok(())
    }

    /// Returns false if the entry is leased. The caller holds the staging lock.
    ///
    /// The entry is renamed first, so an interrupted removal leaves no partial entry.
    pub fn remove_unless_leased(&self, _staging_lock: &FileLock) -> io::Result<bool> {
        let Some(_lease_lock) = FileLock::try_acquire_exclusive(&self.state_directory.join(LEASE_LOCK))? else {
            return Ok(false);
        };
        let staging = self.create_staging_directory()?;
        fs::rename(&self.path, staging.path().join(&self.key))?;
        staging.close()?;
        Ok(true)
    }

    pub fn remove_stale_staging_directories(&self) {
        if let Ok(Some(_lock)) = FileLock::try_acquire_exclusive(&self.state_directory.join(STAGING_LOCK)) {
            self.remove_staging_directories();
        }
    }

    /// Errors are ignored: a remaining directory is harmless, and the next build tries again.
    fn remove_staging_directories(&self) {
        for child in fs::read_dir(&self.state_directory).into_iter().flatten().flatten() {
            if child.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
                fs::remove_dir_all(child.path()).ok();
            }
        }
    }
}
