//! Looks up, builds, lists and removes cache entries.

use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Error, Result, bail, ensure};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::cache::entry::{ALTERNATIVE_SEPARATOR, CacheEntry, CacheEntryInfo};
use crate::cache::lock::{FileLock, is_read_only_error};
use crate::cache::record::Mutability;
use crate::cache::slot::{STATE_DIRECTORY, Slot};
use crate::progress::report_progress;

/// How many directories one key may have. The second is used only while the first is unusable and not removable.
const MAX_ALTERNATIVES: usize = 8;
/// With less free space after a build, a helper program may have ignored a failed write.
const MIN_FREE_BYTES: u64 = 256 * 1024;

/// The directory that stores installs.
#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
    has_temporary_fallback: bool,
}

/// The result of examining one slot.
enum SlotState {
    Intact(CacheEntry),
    /// The slot is empty, and this process holds its staging lock.
    Reserved(FileLock, TempDir),
    /// The slot has a damaged entry that is in use, or a directory that this program did not create.
    Blocked,
}

impl Cache {
    /// `PI_CONFORMANCE_CACHE`, or else `pi-conformance` in the user's cache directory.
    pub fn from_env() -> Result<Cache> {
        let root = env::var_os("PI_CONFORMANCE_CACHE")
            .filter(|root| !root.is_empty())
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("pi-conformance")))
            .context("this user has no cache directory: set PI_CONFORMANCE_CACHE")?;
        Cache::new(&root)
    }

    /// The cache at `root`, which is created with the first entry.
    pub fn new(root: &Path) -> Result<Cache> {
        let root = std::path::absolute(root).with_context(|| format!("{root:?} is not a valid cache directory"))?;
        Ok(Cache { root, has_temporary_fallback: false })
    }

    /// If this cache is read-only, missing entries are built in temporary directories instead of failing.
    pub fn with_temporary_fallback(&self) -> Cache {
        Cache { root: self.root.clone(), has_temporary_fallback: true }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether an entry was ever requested from the root directory.
    pub fn is_initialized(&self) -> bool {
        self.root.join(STATE_DIRECTORY).is_dir()
    }

    /// Returns the entry `kind`/`key`, and calls `build` if it does not exist. Concurrent callers wait for the build.
    ///
    /// `build` fills an empty directory that is then renamed, so it must not store that directory's path.
    pub fn get_or_create_entry(
        &self,
        kind: &str,
        key: &str,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<CacheEntry> {
        self.get_or_build(kind, key, Mutability::Mutable, build)
    }

    /// Like [`Cache::get_or_create_entry`], for files that must not change: an entry that has changed is built again.
    ///
    /// The verification costs one `stat` for each file.
    pub fn get_or_create_verified_entry(
        &self,
        kind: &str,
        key: &str,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<CacheEntry> {
        self.get_or_build(kind, key, Mutability::Immutable, build)
    }

    /// Every entry, sorted by kind and key.
    pub fn list_entries(&self) -> Result<Vec<CacheEntryInfo>> {
        let slots = list_slots(&self.root, &self.root).filter(Slot::is_removable);
        let entries = slots.map(|slot| CacheEntryInfo {
            in_use: slot.is_leased(),
            bytes: get_disk_usage(&slot.path),
            kind: slot.kind,
            key: slot.key,
            path: slot.path,
        });
        Ok(entries.collect())
    }

    /// Deletes an entry, or returns false because it is in use.
    pub fn remove_entry(&self, entry: &CacheEntryInfo) -> Result<bool> {
        let slot = Slot::new(&self.root, &entry.kind, &entry.key)?;
        if !slot.is_occupied() {
            return Ok(true);
        }
        ensure!(
            slot.path == entry.path && slot.is_removable(),
            "{} is not an entry of the cache at {}",
            entry.path.display(),
            self.root.display()
        );
        slot.lock_staging()
            .and_then(|lock| if slot.is_occupied() { slot.remove_unless_leased(&lock) } else { Ok(true) })
            .with_context(|| format!("could not remove {}", slot.path.display()))
    }

    /// Deletes the partial builds of killed processes.
    pub fn remove_stale_staging_directories(&self) {
        for slot in list_slots(&self.root, &self.root.join(STATE_DIRECTORY)) {
            slot.remove_stale_staging_directories();
        }
    }

    /// Leases the entry that contains `file`, without verifying it. `None` if `file` is outside the cache.
    pub(crate) fn lease_containing_entry(&self, file: &Path) -> Result<Option<CacheEntry>> {
        let describe_missing = || format!("{} no longer exists", file.display());
        let real_file = dunce::canonicalize(file).with_context(describe_missing)?;
        let real_root = dunce::canonicalize(&self.root).unwrap_or_else(|_| self.root.clone());
        let Ok(relative_path) = real_file.strip_prefix(real_root) else {
            return Ok(None);
        };
        let Some(slot) = parse_slot(&self.root, relative_path).filter(Slot::is_removable) else {
            return Ok(None);
        };
        let entry = slot.acquire_lease()?;
        ensure!(real_file.exists(), describe_missing());
        Ok(Some(entry))
    }

    fn get_or_build(
        &self,
        kind: &str,
        key: &str,
        mutability: Mutability,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<CacheEntry> {
        for index in 0..MAX_ALTERNATIVES {
            let name = if index == 0 { key.to_owned() } else { format!("{key}{ALTERNATIVE_SEPARATOR}{index}") };
            let slot = Slot::new(&self.root, kind, &name)?;
            match self.examine_slot(&slot, mutability) {
                Ok(SlotState::Blocked) => {}
                Ok(SlotState::Intact(entry)) => return Ok(entry),
                Ok(SlotState::Reserved(_staging_lock, staging)) => {
                    let entry = slot.acquire_lease()?;
                    self.run_build(staging.path(), build)?;
                    slot.publish_entry(staging, mutability).map_err(|error| self.explain_full_disk(error))?;
                    return Ok(entry);
                }
                Err(error) if self.has_temporary_fallback && error.downcast_ref().is_some_and(is_read_only_error) => {
                    let directory = TempDir::with_prefix("pi-conformance-entry-")?;
                    build(directory.path())?;
                    return Ok(CacheEntry::from_temporary_directory(directory));
                }
                Err(error) => {
                    let root = self.root.display();
                    let context = format!("could not write to the cache at {root} (PI_CONFORMANCE_CACHE moves it)");
                    return Err(self.explain_full_disk(error.context(context)));
                }
            }
        }
        bail!(
            "{} and its alternative directories are damaged and in use, or are not cache entries: \
             delete them, or set PI_CONFORMANCE_CACHE",
            self.root.join(kind).join(key).display()
        )
    }

    fn examine_slot(&self, slot: &Slot, mutability: Mutability) -> Result<SlotState> {
        if let Some(entry) = lease_if_intact(slot, mutability)? {
            return Ok(SlotState::Intact(entry));
        }
        self.remove_stale_staging_directories();
        let staging_lock = slot.lock_staging()?;
        // Another process may have built the entry while this one waited for the lock.
        if let Some(entry) = lease_if_intact(slot, mutability)? {
            return Ok(SlotState::Intact(entry));
        }
        if slot.is_occupied() {
            if !slot.is_removable() || !slot.remove_unless_leased(&staging_lock)? {
                return Ok(SlotState::Blocked);
            }
            report_progress(&format!("rebuilding {}: files in it were changed or removed", slot.path.display()));
        }
        Ok(SlotState::Reserved(staging_lock, slot.create_staging_directory()?))
    }

    fn run_build(&self, staging: &Path, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        build(staging).map_err(|error| self.explain_full_disk(error))?;
        ensure!(!self.is_disk_full(), self.describe_full_disk());
        Ok(())
    }

    fn explain_full_disk(&self, error: Error) -> Error {
        let is_out_of_space = error
            .chain()
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .any(|cause| matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded));
        if is_out_of_space || self.is_disk_full() { error.context(self.describe_full_disk()) } else { error }
    }

    fn describe_full_disk(&self) -> String {
        format!(
            "no space left on the disk while writing to the cache at {}: \
             run `pi-conformance cache prune`, or set PI_CONFORMANCE_CACHE",
            self.root.display()
        )
    }

    fn is_disk_full(&self) -> bool {
        get_free_bytes(&self.root).is_some_and(|free_bytes| free_bytes < MIN_FREE_BYTES)
    }
}

fn lease_if_intact(slot: &Slot, mutability: Mutability) -> Result<Option<CacheEntry>> {
    if !slot.is_occupied() {
        return Ok(None);
    }
    let entry = slot.acquire_lease()?;
    Ok(slot.is_intact(mutability).then_some(entry))
}

/// One slot for each `<kind>/<key>` directory in `directory`.
fn list_slots<'a>(root: &'a Path, directory: &'a Path) -> impl Iterator<Item = Slot> + 'a {
    let entries = WalkDir::new(directory).min_depth(2).max_depth(2).sort_by_file_name().into_iter().flatten();
    entries
        .filter(|entry| entry.file_type().is_dir())
        .filter_map(move |entry| parse_slot(root, entry.path().strip_prefix(directory).ok()?))
}

/// The slot that the first two components of `relative_path` name.
fn parse_slot(root: &Path, relative_path: &Path) -> Option<Slot> {
    let mut names = relative_path.iter();
    Slot::new(root, names.next()?.to_str()?, names.next()?.to_str()?).ok()
}

/// `None` if the file system does not report its size.
#[cfg(unix)]
fn get_free_bytes(path: &Path) -> Option<u64> {
    let statistics = rustix::fs::statvfs(path).ok().filter(|statistics| statistics.f_blocks > 0)?;
    let block_count = if rustix::process::geteuid().is_root() { statistics.f_bfree } else { statistics.f_bavail };
    Some(block_count.saturating_mul(statistics.f_frsize))
}

#[cfg(not(unix))]
fn get_free_bytes(_path: &Path) -> Option<u64> {
    None
}

/// A 16-digit hexadecimal digest of `identity`.
pub fn compute_cache_key(identity: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(identity)[..8])
}

/// The size in bytes of the file `path`, or of all files below the directory `path`.
pub fn get_disk_usage(path: &Path) -> u64 {
    let metadata = WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    metadata.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
}
