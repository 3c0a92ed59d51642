//! Every package that Pi needs in production, resolved as Node does: nested, hoisted, linked or in an archive.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;
use crate::manifest::{Manifest, resolve_package};
use crate::platform::Platform;
use crate::target::Target;
use crate::version::Range;

pub struct DependencyClosure {
    /// Each required package that does not resolve.
    pub unresolved: Vec<String>,
    /// Each package that resolves to a version outside its dependent's range.
    pub out_of_range: Vec<String>,
    root: PathBuf,
    pub(crate) platform: Platform,
    /// By canonical directory, including Pi's own.
    pub(crate) packages: BTreeMap<PathBuf, Manifest>,
}

impl DependencyClosure {
    pub fn from_target(target: &Target) -> Result<DependencyClosure> {
        let (root, node) = target.package_directory().zip(target.node.as_ref()).context("this Pi is not a package")?;
        DependencyClosure::from_directory(root, Platform::from_node(node)?)
    }

    fn from_directory(root: &Path, platform: Platform) -> Result<DependencyClosure> {
        let root = files::canonicalize(root)?;
        let root_manifest = Manifest::read(&root)?;
        let mut packages = BTreeMap::from([(root.clone(), root_manifest.clone())]);
        let mut unresolved = Vec::new();
        let mut out_of_range = Vec::new();
        let mut pending = vec![root.clone()];
        while let Some(dependent_directory) = pending.pop() {
            let dependent = packages[&dependent_directory].clone();
            for dependency in dependent.list_runtime_dependencies() {
                let description = format!("{}@{}, for {}", dependency.name, dependency.specifier, dependent.name);
                let Some(directory) = resolve_package(dependency.name, &dependent_directory) else {
                    if !dependency.is_optional {
                        unresolved.push(description);
                    }
                    continue;
                };
                if !packages.contains_key(&directory) {
                    packages.insert(directory.clone(), Manifest::read(&directory)?);
                    pending.push(directory.clone());
                }
                // A `workspace:`, `npm:` or git specifier is not a range.
                if let Ok(range) = Range::parse(dependency.specifier)
                    && let Some(version) = packages[&directory].version()
                    && !range.satisfies(&version)
                    && !root_manifest.has_override(dependency.name)
                {
                    out_of_range.push(format!("{description}, is {version}"));
                }
            }
        }
        Ok(DependencyClosure { unresolved, out_of_range, root, platform, packages })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The number of direct and transitive dependencies.
    pub fn dependency_count(&self) -> usize {
        self.packages.len() - 1
    }

    /// The native addons that the packages declare for this platform, whether or not the files exist.
    pub fn list_native_addons(&self) -> Vec<PathBuf> {
        let mut addons = Vec::new();
        for (directory, manifest) in &self.packages {
            if self.platform.can_run_package(&manifest.name, &manifest.platform_constraints) {
                let patterns = manifest.list_published_patterns();
                addons.extend(patterns.flat_map(|pattern| self.expand_addon_pattern(directory, pattern)));
            }
        }
        addons.sort();
        addons.dedup();
        addons
    }

    /// `pattern` names one file, or a directory that has a subdirectory of addons for each platform.
    fn expand_addon_pattern(&self, package: &Path, pattern: &str) -> Vec<PathBuf> {
        let Some(prebuilds) = pattern.strip_suffix("/**/*.node") else {
            let is_addon = pattern.ends_with(".node") && !pattern.contains('*');
            return if is_addon { vec![package.join(pattern)] } else { Vec::new() };
        };
        let Platform { os, cpu, .. } = &self.platform;
        if !prebuilds.split('/').any(|name| name == os) {
            return Vec::new();
        }
        let directory = package.join(prebuilds).join(format!("{os}-{cpu}"));
        let mut addons = files::list_directory(&directory);
        addons.retain(|file| file.extension().is_some_and(|extension| extension == "node"));
        if addons.is_empty() { vec![directory.join("*.node")] } else { addons }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_linked_package_resolves_dependencies_from_its_real_directory() {
        let store = tempfile::tempdir().unwrap();
        let store = store.path();
        let write_manifest = |directory: &str, manifest: Value| {
            fs::create_dir_all(store.join(directory)).unwrap();
            fs::write(store.join(directory).join("package.json"), manifest.to_string()).unwrap();
        };
        let compute_closure = || {
            let platform = Platform { os: "linux".into(), cpu: "x64".into(), is_musl: false };
            DependencyClosure::from_directory(&store.join("pi/node_modules/pi"), platform).unwrap()
        };
        write_manifest("pi/node_modules/pi", json!({"dependencies": {"a": "1"}, "optionalDependencies": {"c": "1"}}));
        write_manifest("a/node_modules/a", json!({"name": "a", "version": "1.0.0", "peerDependencies": {"b": "^2"}}));
        write_manifest("a/node_modules/b", json!({"name": "b", "version": "2.1.0"}));
        symlink("../../a/node_modules/a", store.join("pi/node_modules/a")).unwrap();
        let closure = compute_closure();
        assert_eq!((closure.dependency_count(), closure.unresolved.len(), closure.out_of_range.len()), (2, 0, 0));

        fs::remove_dir_all(store.join("a/node_modules/b")).unwrap();
        assert_eq!(compute_closure().unresolved, ["b@^2, for a"]);

        write_manifest("node_modules/b", json!({"name": "b", "version": "3.0.0"}));
        assert_eq!(compute_closure().out_of_range, ["b@^2, for a, is 3.0.0"]);
    }
}
