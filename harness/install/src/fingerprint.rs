//! Digests of files and directory trees.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// The files and symbolic links below a directory, sorted by path.
pub(crate) struct FileListing {
    root: PathBuf,
    files: Vec<ListedFile>,
}

struct ListedFile {
    relative_path: PathBuf,
    metadata: Metadata,
}

impl FileListing {
    /// Omits the direct children of `root` that `excluded_names` lists. `root` may be a single file.
    pub fn read(root: &Path, excluded_names: &[&str]) -> io::Result<FileListing> {
        let mut files = Vec::new();
        let entries = WalkDir::new(root)
            .into_iter()
            .filter_entry(|entry| entry.depth() != 1 || !excluded_names.iter().any(|name| entry.file_name() == *name));
        let root_length = root.as_os_str().len();
        for entry in entries {
            let entry = entry?;
            if !entry.file_type().is_dir() {
                // Faster than `strip_prefix`, which parses both paths for each of an install's 15,000 files.
                let path = entry.path().to_string_lossy();
                let suffix = path.get(root_length..).unwrap_or(&path).trim_start_matches(std::path::is_separator);
                files.push(ListedFile { relative_path: suffix.into(), metadata: entry.path().symlink_metadata()? });
            }
        }
        files.sort_by(|left, right| left.relative_path.as_os_str().cmp(right.relative_path.as_os_str()));
        Ok(FileListing { root: root.to_owned(), files })
    }

    /// Hashes paths, sizes, executable bits and modification times. It reads no file.
    pub fn hash_metadata(&self) -> String {
        let mut hasher = Sha256::new();
        for file in &self.files {
            file.add_identity(&mut hasher);
            let modified = get_modified_time(&file.metadata).duration_since(UNIX_EPOCH).unwrap_or_default();
            hasher.update(modified.as_nanos().to_le_bytes());
        }
        hex::encode(hasher.finalize())
    }

    /// Hashes paths, executable bits, contents and link targets, so a faithful copy has the same digest.
    pub fn hash_contents(&self) -> io::Result<String> {
        let mut hasher = Sha256::new();
        for file in &self.files {
            file.add_identity(&mut hasher);
            let path = self.root.join(&file.relative_path);
            if file.metadata.is_symlink() {
                hasher.update(fs::read_link(path)?.as_os_str().as_encoded_bytes());
            } else if file.metadata.is_file() {
                hasher.update(hash_file::<Sha256>(&path)?);
            }
        }
        Ok(hex::encode(hasher.finalize()))
    }
}

impl ListedFile {
    fn add_identity(&self, hasher: &mut Sha256) {
        hasher.update(self.relative_path.as_os_str().as_encoded_bytes());
        hasher.update([0, u8::from(is_executable(&self.metadata))]);
        hasher.update(self.metadata.len().to_le_bytes());
    }
}

pub(crate) fn hash_file<Hasher: Digest>(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut hasher = Hasher::new();
    let mut buffer = [0; 64 * 1024];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().to_vec()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

pub(crate) fn get_modified_time(metadata: &Metadata) -> SystemTime {
    metadata.modified().unwrap_or(UNIX_EPOCH)
}

/// Whether `metadata` describes a regular file with an executable bit. Windows has no such bit.
pub(crate) fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return metadata.is_file() && std::os::unix::fs::MetadataExt::mode(metadata) & 0o111 != 0;
    #[cfg(not(unix))]
    metadata.is_file()
}
