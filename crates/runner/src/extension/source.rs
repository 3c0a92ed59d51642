//! Prepares the extension that the user named for loading, and reads the releases that it declares.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use pi_conformance_harness::install::{Cache, CacheEntry, Version};

use super::dependencies::{install_published_package, list_unbuilt_packages};
use super::manifest::{ExtensionManifest, MANIFEST_FILE, PeerRange};
use super::package_files::LocalPackage;
use super::staging::StagingDirectory;
use crate::exit::UsageError;

pub(super) const NPM_PREFIX: &str = "npm:";

pub(super) struct ExtensionSource {
    pub display_name: String,
    /// The value of Pi's `--extension`.
    pub path: PathBuf,
    /// The directory of the package that contains `path`, or else the directory of the file.
    pub package_directory: PathBuf,
    /// By package name.
    pub peer_ranges: BTreeMap<String, PeerRange>,
    /// Faults of the manifest, which apply to every release.
    pub manifest_problems: Vec<String>,
    /// The packages that the suite installed without running their install script.
    pub unbuilt_packages: BTreeSet<String>,
    storage: SourceStorage,
}

enum SourceStorage {
    Published(CacheEntry),
    Local(StagingDirectory),
}

impl ExtensionSource {
    /// `source` is a file, a directory, or `npm:` and a package spec.
    pub fn prepare(source: &str, cache: &Cache) -> Result<Self> {
        match source.strip_prefix(NPM_PREFIX) {
            Some(spec) => Self::install_from_npm(source, spec, cache),
            None => Self::stage_local_path(source, cache),
        }
    }

    /// An extension without a peer range declares every release.
    pub fn declares_release(&self, version: &Version) -> bool {
        self.peer_ranges.values().all(|peer| peer.range.satisfies(version))
    }

    /// All that the sandbox exposes of the extension.
    pub fn list_readable_paths(&self) -> Vec<PathBuf> {
        match &self.storage {
            SourceStorage::Published(entry) => vec![entry.path().to_owned()],
            SourceStorage::Local(staging) => {
                staging.dependency_directories.iter().cloned().chain([staging.path().to_owned()]).collect()
            }
        }
    }

    pub fn staging_directory(&self) -> Option<&StagingDirectory> {
        match &self.storage {
            SourceStorage::Published(_) => None,
            SourceStorage::Local(staging) => Some(staging),
        }
    }

    fn install_from_npm(source: &str, spec: &str, cache: &Cache) -> Result<Self> {
        if spec.trim().is_empty() {
            return Err(UsageError(format!("expected a package name after `{NPM_PREFIX}`")).into());
        }
        let (entry, directory) = install_published_package(spec, cache)?;
        let manifest = ExtensionManifest::read(&directory)?;
        Ok(Self {
            display_name: format_package_name(&manifest, source),
            peer_ranges: manifest.parse_pi_ranges()?,
            manifest_problems: manifest.list_missing_resources(&directory),
            unbuilt_packages: list_unbuilt_packages(&entry),
            path: directory.clone(),
            package_directory: directory,
            storage: SourceStorage::Published(entry),
        })
    }

    fn stage_local_path(source: &str, cache: &Cache) -> Result<Self> {
        let path = dunce::canonicalize(source).map_err(|error| {
            UsageError(format!(
                "{source:?}: {error}. A published extension is named as {NPM_PREFIX}{}",
                source.escape_debug()
            ))
        })?;
        let own_directory = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let package_directory =
            own_directory.ancestors().find(|ancestor| ancestor.join(MANIFEST_FILE).is_file()).unwrap_or(own_directory);
        let manifest = ExtensionManifest::read(package_directory)?;
        let peer_ranges = manifest.parse_pi_ranges()?;

        let cache_root = dunce::canonicalize(cache.root()).unwrap_or_else(|_| cache.root().to_owned());
        let is_whole_package = path == package_directory;
        let package = if is_whole_package {
            LocalPackage::from_directory(package_directory, &cache_root)?
        } else if manifest.is_pi_package() && !contains_home(package_directory) {
            LocalPackage::from_directory(package_directory, &cache_root)?.with_entry(&path, &cache_root)?
        } else {
            LocalPackage::from_unrelated_project(package_directory, &path, &cache_root)?
        };
        let staging = StagingDirectory::create(package, cache, &cache_root)?;
        Ok(Self {
            display_name: if is_whole_package { format_package_name(&manifest, source) } else { source.into() },
            path: staging.get_staged_path(&path),
            package_directory: staging.get_staged_path(package_directory),
            peer_ranges,
            manifest_problems: if is_whole_package { manifest.list_missing_resources(&path) } else { Vec::new() },
            unbuilt_packages: staging.cache_entries.iter().flat_map(list_unbuilt_packages).collect(),
            storage: SourceStorage::Local(staging),
        })
    }
}

fn format_package_name(manifest: &ExtensionManifest, fallback: &str) -> String {
    if manifest.name.is_empty() {
        fallback.into()
    } else {
        format!("{} {}", manifest.name, manifest.version).trim().into()
    }
}

fn contains_home(directory: &Path) -> bool {
    std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok()).is_some_and(|home| home.starts_with(directory))
}
