//! Downloads, hashes and unpacks gzipped tar archives.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use sha2::Sha512;
use walkdir::WalkDir;

use crate::fingerprint::hash_file;
use crate::npm::run_npm;

/// The SHA-512 of an archive.
pub struct ArchiveDigest(Vec<u8>);

impl ArchiveDigest {
    pub fn compute(archive: &Path) -> Result<ArchiveDigest> {
        hash_file::<Sha512>(archive).map(ArchiveDigest).with_context(|| format!("could not read {}", archive.display()))
    }

    /// The Subresource Integrity string, as npm writes it.
    pub fn to_integrity(&self) -> String {
        format!("sha512-{}", BASE64_STANDARD.encode(&self.0))
    }

    pub fn to_cache_key(&self) -> String {
        hex::encode(&self.0[..16])
    }
}

/// Downloads the tarball of `spec`, which is `NAME@VERSION`, into `directory`. npm verifies its integrity.
pub fn download_tarball(spec: &str, directory: &Path) -> Result<PathBuf> {
    let file_name = run_npm(None, directory, &["pack", spec, "--pack-destination=."])?;
    Ok(directory.join(file_name.trim()))
}

/// Creates `destination` from the tarball of `spec`.
pub(crate) fn download_and_unpack(spec: &str, destination: &Path) -> Result<ArchiveDigest> {
    let scratch = create_sibling_directory(destination)?;
    let tarball = download_tarball(spec, scratch.path())?;
    unpack_archive(&tarball, destination)?;
    ArchiveDigest::compute(&tarball)
}

/// Creates `destination` from `archive`, without the single top-level directory that most archives have.
pub(crate) fn unpack_archive(archive: &Path, destination: &Path) -> Result<()> {
    let scratch = create_sibling_directory(destination)?;
    let unpacked = scratch.path().join("unpacked");
    extract_files(archive, &unpacked).with_context(|| format!("could not unpack {}", archive.display()))?;
    remove_macos_metadata(&unpacked)?;
    let children = fs::read_dir(&unpacked)?.collect::<io::Result<Vec<_>>>()?;
    let top_directory = match children.as_slice() {
        [only_child] if only_child.file_type()?.is_dir() => only_child.path(),
        _ => unpacked,
    };
    Ok(fs::rename(top_directory, destination)?)
}

/// A temporary directory from which `path` can be created by renaming.
fn create_sibling_directory(path: &Path) -> io::Result<tempfile::TempDir> {
    let parent = path.with_file_name("");
    fs::create_dir_all(&parent)?;
    tempfile::tempdir_in(parent)
}

fn extract_files(archive: &Path, destination: &Path) -> io::Result<()> {
    let mut tar = tar::Archive::new(GzDecoder::new(File::open(archive)?));
    tar.unpack(destination)?;
    // The gzip checksum is verified at the end of the stream, and tar stops reading before it.
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    Ok(())
}

/// The `tar` of macOS stores the extended attributes of `NAME` in a file `._NAME`, which only it hides.
fn remove_macos_metadata(directory: &Path) -> io::Result<()> {
    for entry in WalkDir::new(directory) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_file() && (name.starts_with("._") || (entry.depth() == 1 && name == ".DS_Store")) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
