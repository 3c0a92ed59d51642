//! Installs a release, or a user's archive, into the cache.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use semver::Version;

use crate::archive::{ArchiveDigest, download_and_unpack, unpack_archive};
use crate::cache::{Cache, CacheEntry};
use crate::dependencies::{PublishTime, install_dependencies};
use crate::locate::{TargetKind, find_in_directory, get_install_directory};
use crate::manifest::{Manifest, PACKAGE};
use crate::progress::report_progress;
use crate::receipt::Receipt;
use crate::registry::Registry;
use crate::timestamp::{format_timestamp, parse_timestamp};

pub(crate) fn install_release(version: &Version, cache: &Cache) -> Result<CacheEntry> {
    cache.get_or_create_verified_entry("pi", &version.to_string(), |staging| {
        let describe_failure = || format!("could not install Pi {version}");
        let registry = Registry::fetch_package(PACKAGE, true).with_context(describe_failure)?;
        registry.require_version(version)?;
        report_progress(&format!("installing Pi {version}"));
        let published = parse_timestamp(&registry.versions[version]);
        build_release_entry(version, published, staging, cache).with_context(describe_failure)
    })
}

fn build_release_entry(version: &Version, published: Option<SystemTime>, staging: &Path, cache: &Cache) -> Result<()> {
    let package = get_install_directory(staging);
    let digest = download_and_unpack(&format!("{PACKAGE}@{version}"), &package)?;
    let manifest = Manifest::read(&package)?;
    ensure!(manifest.version().as_ref() == Some(version), "the registry's tarball has version {}", manifest.version);
    let publish_time = published.map_or(PublishTime::Unknown, PublishTime::Known);
    let receipt = Receipt {
        integrity: Some(digest.to_integrity()),
        published: published.map(format_timestamp),
        inexact: install_dependencies(&package, publish_time, cache)?,
    };
    receipt.write(staging)
}

/// Installs a package tarball or an archive of a standalone.
pub(crate) fn install_archive(archive: &Path, cache: &Cache) -> Result<CacheEntry> {
    let digest = ArchiveDigest::compute(archive)?;
    cache.get_or_create_verified_entry("archive", &digest.to_cache_key(), |staging| {
        report_progress(&format!("installing {}", archive.display()));
        let unpacked = staging.join("pi");
        unpack_archive(archive, &unpacked)?;
        let kind = find_in_directory(&unpacked)?
            .filter(|kind| is_inside(kind.program(), &unpacked))
            .with_context(|| format!("{} contains neither Pi's package nor a `pi` executable", archive.display()))?;
        let mut receipt = Receipt { integrity: Some(digest.to_integrity()), ..Receipt::default() };
        if let TargetKind::Package { dir: unpacked_package, .. } = kind {
            let package = get_install_directory(staging);
            fs::create_dir_all(package.with_file_name(""))?;
            fs::rename(unpacked_package, &package)?;
            receipt.inexact = install_dependencies(&package, PublishTime::Unpublished, cache)?;
        }
        receipt.write(staging)
    })
}

/// A package outside the archive, reached through a link or a parent's `node_modules`, must not be moved.
fn is_inside(file: &Path, directory: &Path) -> bool {
    match (dunce::canonicalize(file), dunce::canonicalize(directory)) {
        (Ok(file), Ok(directory)) => file.starts_with(directory),
        _ => false,
    }
}
