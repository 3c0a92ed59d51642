//! Copies of real releases, to be broken on purpose.

use std::fs;
use std::path::{Path, PathBuf};

use pi_conformance_harness::process::platform::link_dir;
use pi_conformance_install::{Cache, Target};
use tempfile::TempDir;
use walkdir::WalkDir;

/// The code that the `pi` command runs.
pub const BUNDLE: &str = "dist/bundle";

pub fn resolve_release(version: &str) -> Target {
    Target::resolve(&version.parse().unwrap(), &Cache::from_env().unwrap()).unwrap()
}

pub fn copy_tree(from: &Path, to: &Path) {
    for entry in WalkDir::new(from).into_iter().map(Result::unwrap) {
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() { fs::create_dir_all(copy) } else { fs::copy(entry.path(), copy).map(drop) }
            .unwrap();
    }
}

/// A copy of a real release that can be edited. It shares the release's dependencies.
pub struct PiCopy(TempDir);

impl PiCopy {
    pub fn from_release(version: &str) -> Self {
        let (original, copy) = (resolve_release(version), Self(TempDir::new().unwrap()));
        let original = original.package_directory().unwrap();
        copy_tree(&original.join("dist"), &copy.resolve_path("dist"));
        for manifest in ["package.json", "npm-shrinkwrap.json"].into_iter().filter(|it| original.join(it).exists()) {
            fs::copy(original.join(manifest), copy.resolve_path(manifest)).unwrap();
        }
        link_dir(original.join("node_modules"), copy.resolve_path("node_modules")).unwrap();
        copy
    }

    /// Replaces text that occurs in exactly one file at or below `path`.
    pub fn with_edit(self, path: &str, from: &str, to: &str) -> Self {
        let files = WalkDir::new(self.resolve_path(path)).into_iter().map(|entry| entry.unwrap().into_path());
        let found: Vec<_> = files.filter(|file| fs::read_to_string(file).is_ok_and(|it| it.contains(from))).collect();
        assert_eq!(found.len(), 1, "the edit does not apply: {from} is in {found:?}");
        fs::write(&found[0], fs::read_to_string(&found[0]).unwrap().replace(from, to)).unwrap();
        self
    }

    pub fn resolve_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}
