//! Lists and prunes the cache: its entries, and the files that runs write beside them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use pi_conformance_harness::install::{Cache, CacheEntryInfo, Version, get_disk_usage};
use serde::Serialize;

use crate::exit::UsageError;
use crate::output::format_count;
use crate::run_files::{EVIDENCE, NODE_PROBES, RUNS, RunFile, RunFileKind};

/// One entry, or all run files of one kind that have the same `in_use`.
#[derive(Serialize)]
pub struct CacheItem {
    pub kind: String,
    pub key: String,
    pub path: PathBuf,
    pub bytes: u64,
    pub in_use: bool,
    #[serde(skip)]
    content: CacheItemContent,
}

enum CacheItemContent {
    Entry(CacheEntryInfo),
    RunFiles(Vec<RunFile>),
}

/// The output of `cache list --json`.
#[derive(Serialize)]
pub struct CacheListing {
    pub root: PathBuf,
    pub bytes: u64,
    pub entries: Vec<CacheItem>,
}

/// The output of `cache prune --json`.
#[derive(Serialize)]
pub struct PruneReport {
    pub dry_run: bool,
    /// The size of `removed`.
    pub bytes: u64,
    pub removed: Vec<CacheItem>,
    pub kept: Vec<CacheItem>,
}

pub fn list_cache(cache: &Cache) -> Result<CacheListing> {
    let mut entries = cache.list_entries()?;
    entries.sort_by_cached_key(|entry| (entry.kind.clone(), entry.requested_key().parse::<Version>().ok()));
    let mut items = Vec::from_iter(entries.into_iter().map(CacheItem::from_entry));
    for kind in [EVIDENCE, RUNS, NODE_PROBES] {
        let (used_files, unused_files) = kind.list_newest_first(cache).into_iter().partition(|file| file.in_use);
        items.extend(CacheItem::from_run_files(&kind, used_files, cache));
        items.extend(CacheItem::from_run_files(&kind, unused_files, cache));
    }
    Ok(CacheListing { root: cache.root().to_owned(), bytes: sum_bytes(&items), entries: items })
}

/// Removes every item that is not in use and that no release in `kept_versions` needs.
pub fn prune_cache(cache: &Cache, kept_versions: &[Version], dry_run: bool) -> Result<PruneReport> {
    let items = list_cache(cache)?.entries;
    let has_files = cache.root().read_dir().is_ok_and(|mut children| children.next().is_some());
    if has_files && items.is_empty() && !cache.is_initialized() && !cache.root().join(NODE_PROBES.name).exists() {
        let root = cache.root().display();
        return Err(UsageError(format!("{root} is not a cache of pi-conformance: check PI_CONFORMANCE_CACHE")).into());
    }

    let mut removed = Vec::new();
    let mut kept = Vec::new();
    for mut item in items {
        let is_needed = item.is_needed_by(kept_versions);
        if !is_needed && !item.in_use && !dry_run {
            item.in_use = !item.remove(cache)?;
        }
        if is_needed || item.in_use {
            kept.push(item);
        } else {
            removed.push(item);
        }
    }
    if !dry_run {
        cache.remove_stale_staging_directories();
    }
    Ok(PruneReport { dry_run, bytes: sum_bytes(&removed), removed, kept })
}

pub fn sum_bytes(items: &[CacheItem]) -> u64 {
    items.iter().map(|item| item.bytes).sum()
}

impl CacheItem {
    fn from_entry(entry: CacheEntryInfo) -> CacheItem {
        let CacheEntryInfo { kind, key, path, bytes, in_use } = entry.clone();
        CacheItem { kind, key, path, bytes, in_use, content: CacheItemContent::Entry(entry) }
    }

    /// `None` if `files` is empty.
    fn from_run_files(kind: &RunFileKind, files: Vec<RunFile>, cache: &Cache) -> Option<CacheItem> {
        Some(CacheItem {
            kind: kind.name.to_owned(),
            key: format_count(files.len(), kind.noun),
            path: kind.get_directory(cache),
            bytes: files.iter().map(|file| get_disk_usage(&file.path)).sum(),
            in_use: files.first()?.in_use,
            content: CacheItemContent::RunFiles(files),
        })
    }

    /// A release needs its install, its compiled code and the cached Node.
    fn is_needed_by(&self, versions: &[Version]) -> bool {
        let CacheItemContent::Entry(entry) = &self.content else {
            return false;
        };
        versions.iter().any(|version| entry.kind == "node" || entry.requested_key() == version.to_string())
    }

    /// Returns false if the item came into use after it was listed.
    fn remove(&self, cache: &Cache) -> Result<bool> {
        match &self.content {
            CacheItemContent::Entry(entry) => cache.remove_entry(entry),
            CacheItemContent::RunFiles(files) => {
                for file in files {
                    file.remove().with_context(|| format!("could not remove {}", file.path.display()))?;
                }
                Ok(true)
            }
        }
    }
}
