//! Compares the files of an installed package with its published tarball.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use pi_conformance_harness::install::{ArchiveDigest, PACKAGE, Version, download_tarball, files};
use serde_json::Value;

/// What Pi's code is loaded from. A file that is added here can change what an import resolves to.
const CODE_DIRECTORY: &str = "dist";
const PRUNABLE_SUFFIXES: [&str; 4] = [".md", ".map", ".d.ts", "LICENSE"];
/// The fields of `package.json` that Node and Pi read. Electron packagers delete most of the others.
const RUNTIME_FIELDS: [&str; 9] =
    ["name", "version", "type", "main", "exports", "imports", "bin", "dependencies", "piConfig"];

pub(super) struct FileComparison {
    pub tarball_integrity: String,
    /// One line for each modified, missing or added file.
    pub differences: Vec<String>,
}

pub(super) fn compare_published_files(package_directory: &Path, version: &Version) -> Result<FileComparison> {
    let directory = tempfile::tempdir()?;
    let tarball = download_tarball(&format!("{PACKAGE}@{version}"), directory.path())?;
    let published_files = read_tarball(&tarball).context("could not read the published tarball")?;
    Ok(FileComparison {
        tarball_integrity: ArchiveDigest::compute(&tarball)?.to_integrity(),
        differences: list_differences(package_directory, &published_files)?,
    })
}

/// The content of each file, by its path below the tarball's top directory.
fn read_tarball(tarball: &Path) -> io::Result<BTreeMap<PathBuf, Vec<u8>>> {
    let mut contents = BTreeMap::new();
    for entry in tar::Archive::new(GzDecoder::new(fs::File::open(tarball)?)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let path = entry.path()?.components().skip(1).collect();
            let mut content = Vec::new();
            entry.read_to_end(&mut content)?;
            contents.insert(path, content);
        }
    }
    Ok(contents)
}

fn list_differences(package_directory: &Path, published_files: &BTreeMap<PathBuf, Vec<u8>>) -> Result<Vec<String>> {
    let is_packaged_app = files::find_archive(package_directory).is_some();
    let mut differences = Vec::new();
    for (path, published_content) in published_files {
        let installed_path = package_directory.join(path);
        if !files::is_file(&installed_path) {
            if !is_prunable(path) {
                differences.push(format!("missing: {}", path.display()));
            }
            continue;
        }
        let installed_content = files::read_file(&installed_path)
            .with_context(|| format!("could not read {}", installed_path.display()))?;
        let is_equal = if is_packaged_app && path == Path::new("package.json") {
            select_runtime_fields(&installed_content)? == select_runtime_fields(published_content)?
        } else {
            installed_content == *published_content
        };
        if !is_equal {
            differences.push(format!("modified: {}", path.display()));
        }
    }
    for installed_path in list_files(&package_directory.join(CODE_DIRECTORY)) {
        let path = installed_path.strip_prefix(package_directory)?;
        let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        if !is_hidden && !published_files.contains_key(path) {
            differences.push(format!("added: {}", path.display()));
        }
    }
    Ok(differences)
}

/// Packagers and image builders routinely delete documentation, types and source maps, and Pi runs without them.
fn is_prunable(path: &Path) -> bool {
    !path.starts_with(CODE_DIRECTORY) || PRUNABLE_SUFFIXES.iter().any(|suffix| path.to_string_lossy().ends_with(suffix))
}

fn select_runtime_fields(manifest: &[u8]) -> Result<[Value; RUNTIME_FIELDS.len()]> {
    let manifest: Value = serde_json::from_slice(manifest).context("could not parse package.json")?;
    Ok(RUNTIME_FIELDS.map(|field| manifest[field].clone()))
}

/// Recursive, also inside an asar archive.
fn list_files(directory: &Path) -> BTreeSet<PathBuf> {
    let mut paths = BTreeSet::new();
    for child in files::list_directory(directory) {
        if files::is_file(&child) || child.is_symlink() {
            paths.insert(child);
        } else {
            paths.extend(list_files(&child));
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_modified_missing_and_added_files_but_not_pruned_ones() {
        let package = tempfile::tempdir().unwrap();
        fs::create_dir(package.path().join("dist")).unwrap();
        for (path, content) in [("dist/equal.js", "a"), ("dist/edited.js", "b"), ("dist/extra.js", "a")] {
            fs::write(package.path().join(path), content).unwrap();
        }
        let published_paths = ["dist/equal.js", "dist/edited.js", "dist/lost.js", "dist/equal.d.ts", "docs/logo.png"];
        let published_files = published_paths.map(|path| (PathBuf::from(path), b"a".to_vec())).into();

        let differences = list_differences(package.path(), &published_files).unwrap();

        let differences: Vec<String> = differences.iter().map(|line| line.replace('\\', "/")).collect();
        assert_eq!(differences, ["modified: dist/edited.js", "missing: dist/lost.js", "added: dist/extra.js"]);
    }
}
