//! The `npm-shrinkwrap.json` of older releases, compared with the installed packages.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::closure::DependencyClosure;
use crate::dependencies::SHRINKWRAP_FILE;
use crate::files;
use crate::manifest::PlatformConstraints;

#[derive(Deserialize)]
pub struct Shrinkwrap {
    /// The production dependencies, by install path.
    packages: BTreeMap<String, ShrinkwrapEntry>,
}

#[derive(Deserialize)]
pub struct ShrinkwrapEntry {
    #[serde(default)]
    pub name: String,
    pub version: String,
    pub integrity: Option<String>,
    #[serde(default)]
    dev: bool,
    #[serde(flatten)]
    platform_constraints: PlatformConstraints,
}

impl Shrinkwrap {
    pub const FILE: &str = SHRINKWRAP_FILE;

    /// `None` if the package neither contains a shrinkwrap nor lists one in `files`.
    pub fn from_closure(closure: &DependencyClosure) -> Option<Result<Shrinkwrap>> {
        let path = closure.root().join(Self::FILE);
        let is_declared = closure.packages[closure.root()].list_published_patterns().any(|file| file == Self::FILE);
        (is_declared || files::is_file(&path))
            .then(|| Shrinkwrap::read(&path).with_context(|| format!("could not read {}", Self::FILE)))
    }

    fn read(path: &Path) -> Result<Shrinkwrap> {
        let mut shrinkwrap: Shrinkwrap = serde_json::from_slice(&files::read_file(path)?)?;
        shrinkwrap.packages.retain(|install_path, entry| !install_path.is_empty() && !entry.dev);
        for (install_path, entry) in &mut shrinkwrap.packages {
            if entry.name.is_empty() {
                entry.name = install_path.rsplit("node_modules/").next().unwrap_or(install_path).to_owned();
            }
        }
        Ok(shrinkwrap)
    }

    pub fn entries(&self) -> impl Iterator<Item = &ShrinkwrapEntry> {
        self.packages.values()
    }

    /// The entries whose `os` and `cpu` allow the closure's platform.
    pub fn list_applicable_entries(&self, closure: &DependencyClosure) -> Vec<&ShrinkwrapEntry> {
        self.entries().filter(|entry| closure.platform.satisfies(&entry.platform_constraints)).collect()
    }

    /// The entries for this platform that the closure does not have at that version, in any directory.
    pub fn list_unmet_entries(&self, closure: &DependencyClosure) -> Vec<String> {
        let is_installed = |entry: &ShrinkwrapEntry| {
            closure.packages.values().any(|manifest| manifest.name == entry.name && manifest.version == entry.version)
        };
        self.entries()
            .filter(|entry| closure.platform.can_run_package(&entry.name, &entry.platform_constraints))
            .filter(|entry| !is_installed(entry))
            .map(|entry| format!("{}@{}", entry.name, entry.version))
            .collect()
    }
}
