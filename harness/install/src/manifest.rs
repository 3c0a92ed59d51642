//! The fields of `package.json` that the suite reads, and Node's lookup of a package.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use semver::Version;
use serde::Deserialize;
use serde_json::Value;

use crate::files;
use crate::version::{Range, parse_reported_version};

/// The npm package of Pi.
pub const PACKAGE: &str = "@earendil-works/pi-coding-agent";
pub(crate) const MANIFEST_FILE: &str = "package.json";
/// For a Pi that declares no `engines.node`, such as a wrapper script.
const DEFAULT_NODE_RANGE: &str = ">=22.19.0";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub name: String,
    pub version: String,
    bin: Value,
    engines: Value,
    pub(crate) scripts: Value,
    pub dependencies: BTreeMap<String, String>,
    pub optional_dependencies: BTreeMap<String, String>,
    pub peer_dependencies: BTreeMap<String, String>,
    dev_dependencies: Value,
    peer_dependencies_meta: Value,
    overrides: Value,
    main: Value,
    files: Value,
    pub(crate) workspaces: Value,
    #[serde(flatten)]
    pub(crate) platform_constraints: PlatformConstraints,
}

/// `os` and `cpu` of a manifest or a lockfile entry. Each is a name or a list of names, where `!` excludes one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct PlatformConstraints {
    pub os: Value,
    pub cpu: Value,
}

/// A package that another one loads in production.
pub(crate) struct RuntimeDependency<'a> {
    pub name: &'a str,
    pub specifier: &'a str,
    pub is_optional: bool,
}

impl Manifest {
    /// Reads `package.json` in `directory`.
    pub fn read(directory: &Path) -> Result<Manifest> {
        let path = directory.join(MANIFEST_FILE);
        let describe_failure = || format!("could not read {}", path.display());
        let bytes = files::read_file(&path).with_context(describe_failure)?;
        serde_json::from_slice(strip_byte_order_mark(&bytes)).with_context(describe_failure)
    }

    /// `None` if the version is invalid or 0.0.0.
    pub fn version(&self) -> Option<Version> {
        parse_reported_version(&self.version)
    }

    pub fn pi_bin(&self) -> Option<&str> {
        self.bin["pi"].as_str()
    }

    /// The versions of Node that can run this package.
    pub fn engines(&self) -> Result<Range> {
        Range::parse(self.engines["node"].as_str().unwrap_or(DEFAULT_NODE_RANGE)).context("invalid `engines.node`")
    }

    /// Whether any of the four dependency lists has `name`.
    pub(crate) fn declares_dependency(&self, name: &str) -> bool {
        let lists = [&self.dependencies, &self.optional_dependencies, &self.peer_dependencies];
        lists.iter().any(|list| list.contains_key(name)) || self.dev_dependencies.get(name).is_some()
    }

    pub(crate) fn list_runtime_dependencies(&self) -> Vec<RuntimeDependency<'_>> {
        let required_peers =
            self.peer_dependencies.iter().filter(|(name, _)| self.peer_dependencies_meta[name]["optional"] != true);
        let specifiers =
            BTreeMap::from_iter(required_peers.chain(&self.dependencies).chain(&self.optional_dependencies));
        let dependencies = specifiers.into_iter().map(|(name, specifier)| RuntimeDependency {
            name,
            specifier,
            is_optional: self.optional_dependencies.contains_key(name),
        });
        dependencies.collect()
    }

    /// Whether `overrides` forces a version of the package `name`.
    pub(crate) fn has_override(&self, name: &str) -> bool {
        self.overrides[name].is_string()
    }

    /// The paths and patterns in `files` and `main`.
    pub(crate) fn list_published_patterns(&self) -> impl Iterator<Item = &str> {
        self.files.as_array().into_iter().flatten().chain([&self.main]).filter_map(Value::as_str)
    }
}

/// npm and Node accept a byte order mark in a manifest.
pub(crate) fn strip_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// The canonical directory of the package `name`, as Node resolves it from the canonical directory `importer`.
pub fn resolve_package(name: &str, importer: &Path) -> Option<PathBuf> {
    importer
        .ancestors()
        .map(|directory| directory.join("node_modules").join(name))
        .find(|directory| files::is_file(&directory.join(MANIFEST_FILE)))
        .and_then(|directory| files::canonicalize(&directory).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_a_byte_order_mark_and_comments_in_scripts() {
        let directory = tempfile::tempdir().unwrap();
        let text = "\u{feff}{\"name\": \"example\", \"scripts\": {\"//\": [\"comment\"]}}";
        std::fs::write(directory.path().join(MANIFEST_FILE), text).unwrap();
        assert_eq!(Manifest::read(directory.path()).unwrap().name, "example");
    }
}
