//! An installed Pi, with the fixtures and caches that all tests on it share.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use include_dir::{Dir, DirEntry};
use pi_conformance_install::{Cache, CacheEntry, Target, TargetOrigin, compute_cache_key};

#[derive(Clone)]
pub struct TestTarget {
    pub target: Target,
    /// The longest that one wait may take.
    pub wait_timeout: Duration,
    /// Where Node and Pi's extension loader keep compiled code between starts; None for a cold start.
    pub compile_cache: Option<CacheEntry>,
    pub(super) cache: Cache,
    fixtures: CacheEntry,
}

impl TestTarget {
    pub fn new(target: Target, cache: &Cache, fixtures: &Dir) -> Result<Self> {
        let fixtures_key = compute_cache_key(describe_files(fixtures));
        let fixtures =
            cache
                .with_temporary_fallback()
                .get_or_create_verified_entry("fixtures", &fixtures_key, |staging| Ok(fixtures.extract(staging)?))?;
        let is_cold = env::var_os("PI_CONFORMANCE_COLD").is_some_and(|value| !value.is_empty());
        let compile_cache = if is_cold { None } else { open_compile_cache(&target, cache)? };
        Ok(Self { target, wait_timeout: Duration::from_secs(60), compile_cache, cache: cache.clone(), fixtures })
    }

    pub fn fixtures_directory(&self) -> &Path {
        self.fixtures.path()
    }

    /// The file whose existence shows that this install of a release has started on this Node before.
    pub(super) fn get_startup_marker(&self) -> Option<PathBuf> {
        let compile_cache = self.compile_cache.as_ref().filter(|_| self.target.origin == TargetOrigin::Release)?;
        let describe = |program| Some(format!("{program:?} {:?}", fs::metadata(program).ok()?.modified().ok()?));
        let programs: String = self.target.command().iter().map(describe).collect::<Option<_>>()?;
        Some(compile_cache.path().join(format!("answered-{}", compute_cache_key(programs))))
    }
}

/// None if the cache is not writable: Pi then compiles on each start, and behaves the same.
fn open_compile_cache(target: &Target, cache: &Cache) -> Result<Option<CacheEntry>> {
    // The extension loader keys its files by path, so other code at the same path needs another directory.
    let key = target.content_key()?;
    Ok(cache.get_or_create_entry("compiled", &key, |staging| Ok(fs::create_dir(staging.join("jiti"))?)).ok())
}

fn describe_files(directory: &Dir) -> String {
    let describe = |entry: &DirEntry| match entry {
        DirEntry::Dir(directory) => describe_files(directory),
        DirEntry::File(file) => format!("{:?} {}", file.path(), compute_cache_key(file.contents())),
    };
    directory.entries().iter().map(describe).collect()
}
