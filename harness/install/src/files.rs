//! Reads files as Electron does: a path may continue inside an `.asar` archive.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::asar::AsarArchive;

pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    match split_at_archive(path)? {
        Some((archive, inner_path)) => archive.read_file(inner_path),
        None => fs::read(path),
    }
}

pub fn is_file(path: &Path) -> bool {
    let Ok(Some((archive, inner_path))) = split_at_archive(path) else {
        return path.is_file();
    };
    let file = archive.resolve_file(inner_path);
    file.is_some_and(|file| !file.entry.unpacked || archive.get_unpacked_path(&file.real_path).is_file())
}

/// Whether the file's bytes are stored in an archive, where the operating system cannot load or execute them.
pub fn is_packed(path: &Path) -> bool {
    let Ok(Some((archive, inner_path))) = split_at_archive(path) else {
        return false;
    };
    archive.resolve_file(inner_path).is_some_and(|file| !file.entry.unpacked)
}

/// The absolute path without links or `..`.
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    let Some((archive, inner_path)) = split_at_archive(path)? else {
        return dunce::canonicalize(path);
    };
    Ok(archive.path.join(archive.resolve_path(inner_path).ok_or(io::ErrorKind::NotFound)?.real_path))
}

/// The children of `directory`, or none if it does not exist.
pub fn list_directory(directory: &Path) -> Vec<PathBuf> {
    let Ok(Some((archive, inner_path))) = split_at_archive(directory) else {
        return fs::read_dir(directory).into_iter().flatten().flatten().map(|child| child.path()).collect();
    };
    let children = archive.resolve_path(inner_path).and_then(|resolved| resolved.entry.files.as_ref());
    children.into_iter().flatten().map(|(name, _)| directory.join(name)).collect()
}

/// The archive that is `path` or one of its ancestors.
pub fn find_archive(path: &Path) -> Option<&Path> {
    path.ancestors().find(|file| file.extension().is_some_and(|extension| extension == "asar") && file.is_file())
}

/// The first `max_bytes` of a file outside any archive.
pub(crate) fn read_prefix(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut prefix = Vec::new();
    File::open(path)?.take(max_bytes).read_to_end(&mut prefix)?;
    Ok(prefix)
}

/// The archive that contains `path`, and the path inside it. Each archive's header is parsed once.
fn split_at_archive(path: &Path) -> io::Result<Option<(Arc<AsarArchive>, &Path)>> {
    static OPEN_ARCHIVES: Mutex<BTreeMap<PathBuf, Arc<AsarArchive>>> = Mutex::new(BTreeMap::new());
    let Some(file) = find_archive(path).filter(|file| *file != path) else {
        return Ok(None);
    };
    let mut archives = OPEN_ARCHIVES.lock().unwrap_or_else(PoisonError::into_inner);
    if !archives.contains_key(file) {
        let archive = AsarArchive::open(file)
            .map_err(|error| io::Error::other(format!("{} is not an asar archive: {error}", file.display())))?;
        archives.insert(file.to_owned(), Arc::new(archive));
    }
    Ok(Some((archives[file].clone(), path.strip_prefix(file).map_err(io::Error::other)?)))
}
