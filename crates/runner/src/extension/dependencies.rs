//! Locates the dependencies of a local package, and installs the missing ones into the cache.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pi_conformance_harness::install::{
    Cache, CacheEntry, compute_cache_key, find_workspace_root, list_workspace_members, run_npm, view_package,
};
use serde::Serialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::imports::{PackageImport, parse_package_name};
use super::manifest::{ExtensionManifest, MANIFEST_FILE, PI_PACKAGES};
use super::package_files::LocalPackage;
use crate::output::print_notice;

pub(super) const NODE_MODULES: &str = "node_modules";
const CACHE_KIND: &str = "extension";
const LOCKFILE: &str = "package-lock.json";

/// The dependencies of one package. Each key is the `node_modules/NAME` path at which Node looks for it.
#[derive(Default)]
pub(super) struct ResolvedDependencies {
    /// Directories inside some `node_modules`.
    pub installed: BTreeMap<PathBuf, PathBuf>,
    /// Source directories: `file:` and `link:` dependencies, and workspace members.
    pub linked: BTreeMap<PathBuf, PathBuf>,
    /// Has the dependencies that the user had not installed.
    pub cache_entry: Option<CacheEntry>,
}

/// The `package.json` from which the missing dependencies are installed.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct InstallManifest {
    dependencies: BTreeMap<String, String>,
    optional_dependencies: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    overrides: Value,
}

pub(super) fn resolve_dependencies(package: &LocalPackage, cache: &Cache) -> Result<ResolvedDependencies> {
    let LocalPackage { directory, manifest, .. } = package;
    let mut resolved = ResolvedDependencies::default();
    let mut missing = InstallManifest { overrides: manifest.overrides.clone(), ..InstallManifest::default() };

    for PackageImport { name, importer_directory } in &package.imported_packages {
        resolved.add_if_installed(name, importer_directory)?;
    }
    for name in manifest.peer_dependencies.keys() {
        resolved.add_if_installed(name, directory)?;
    }
    // As in npm, `optionalDependencies` overrides `dependencies`.
    let specifiers = BTreeMap::from_iter(manifest.dependencies.iter().chain(&manifest.optional_dependencies));
    for (name, specifier) in specifiers {
        if resolved.add_if_installed(name, directory)? {
            continue;
        }
        let is_optional = manifest.optional_dependencies.contains_key(name);
        let local_path = parse_local_path(specifier).map(|path| directory.join(path));
        let source_directory = match &local_path {
            Some(path) => dunce::canonicalize(path).ok().filter(|path| path.is_dir()),
            None => find_workspace_member(name, directory),
        };
        let tarball = local_path.as_ref().filter(|path| path.is_file());
        if let Some(source_directory) = source_directory {
            resolved.add_link(directory.join(NODE_MODULES).join(name), name, source_directory);
        } else if tarball.is_none() && (local_path.is_some() || specifier.starts_with("workspace:")) {
            ensure!(
                is_optional || PI_PACKAGES.contains(&name.as_str()),
                "the dependency {name} ({specifier}) of {} was not found",
                directory.display()
            );
        } else {
            let specifier = tarball.map_or(specifier.clone(), |path| format!("file:{}", path.display()));
            let section = if is_optional { &mut missing.optional_dependencies } else { &mut missing.dependencies };
            section.insert(name.clone(), specifier);
        }
    }

    let missing_names: Vec<&String> = missing.dependencies.keys().chain(missing.optional_dependencies.keys()).collect();
    if !missing_names.is_empty() {
        let entry = install_missing_dependencies(&missing, directory, cache)?;
        for name in missing_names {
            let installed_directory = entry.path().join(NODE_MODULES).join(name);
            if installed_directory.is_dir() {
                resolved.installed.insert(directory.join(NODE_MODULES).join(name), installed_directory);
            }
        }
        resolved.cache_entry = Some(entry);
    }
    Ok(resolved)
}

impl ResolvedDependencies {
    /// Follows Node's lookup from `importer_directory`. Returns whether it finds the package.
    fn add_if_installed(&mut self, name: &str, importer_directory: &Path) -> Result<bool> {
        // The name becomes part of a path in the staging directory.
        ensure!(parse_package_name(name).as_deref() == Some(name), "{name:?} is not a valid package name");
        let mut lookup_paths = importer_directory.ancestors().map(|ancestor| ancestor.join(NODE_MODULES).join(name));
        let Some(lookup_path) = lookup_paths.find(|path| path.is_dir()) else { return Ok(false) };
        let real_directory = dunce::canonicalize(&lookup_path)?;
        if real_directory.iter().any(|segment| segment == NODE_MODULES) {
            self.installed.insert(lookup_path, real_directory);
        } else {
            self.add_link(lookup_path, name, real_directory);
        }
        Ok(true)
    }

    fn add_link(&mut self, lookup_path: PathBuf, name: &str, source_directory: PathBuf) {
        // The release under test provides Pi's packages, also to an extension in Pi's own repository.
        if !PI_PACKAGES.contains(&name) {
            self.linked.insert(lookup_path, source_directory);
        }
    }
}

fn parse_local_path(specifier: &str) -> Option<&str> {
    match specifier.split_once(':') {
        Some(("file" | "link" | "portal", path)) => Some(path),
        Some(("workspace", path)) if path.starts_with('.') => Some(path),
        _ => specifier.starts_with(['.', '/']).then_some(specifier),
    }
}

fn find_workspace_member(name: &str, package_directory: &Path) -> Option<PathBuf> {
    let root = find_workspace_root(package_directory).unwrap_or(package_directory);
    let has_name = |member: &PathBuf| ExtensionManifest::read(member).is_ok_and(|manifest| manifest.name == name);
    list_workspace_members(root).into_iter().find(has_name)
}

/// Only the names and versions of the dependencies reach the cache, and no file of the package but its lockfile.
fn install_missing_dependencies(missing: &InstallManifest, directory: &Path, cache: &Cache) -> Result<CacheEntry> {
    let manifest_json = serde_json::to_vec(missing)?;
    let lockfile = read_relocatable_lockfile(directory);
    let mut identity = [manifest_json.clone(), lockfile.clone().unwrap_or_default()].concat();
    for specifier in missing.dependencies.values().chain(missing.optional_dependencies.values()) {
        if let Some(tarball) = parse_local_path(specifier) {
            identity.extend(fs::read(tarball).with_context(|| format!("could not read {tarball}"))?);
        }
    }
    let install = |staging_directory: &Path| {
        print_notice(&format!("installing the dependencies of {}", directory.display()));
        fs::write(staging_directory.join(MANIFEST_FILE), &manifest_json)?;
        if let Some(lockfile) = &lockfile {
            fs::write(staging_directory.join(LOCKFILE), lockfile)?;
        }
        run_npm_install(staging_directory, &[])?;
        for name in missing.optional_dependencies.keys() {
            // npm also skips an optional dependency when the registry is down. That result must not be cached.
            if !staging_directory.join(NODE_MODULES).join(name).exists() {
                view_package(name)?;
            }
        }
        Ok(())
    };
    cache
        .get_or_create_entry(CACHE_KIND, &compute_cache_key(identity), install)
        .with_context(|| format!("could not install the dependencies of {}: install them there", directory.display()))
}

/// None if the lockfile has local paths, which do not resolve from another directory.
fn read_relocatable_lockfile(directory: &Path) -> Option<Vec<u8>> {
    let content = fs::read(directory.join(LOCKFILE)).ok()?;
    let lockfile: Value = serde_json::from_slice(&content).ok()?;
    let is_local =
        |entry: &Value| entry["link"] == true || entry["resolved"].as_str().and_then(parse_local_path).is_some();
    (!lockfile["packages"].as_object()?.values().any(is_local)).then_some(content)
}

/// Installs the published package that matches `spec`. Returns the cache entry and the package's directory in it.
pub(super) fn install_published_package(spec: &str, cache: &Cache) -> Result<(CacheEntry, PathBuf)> {
    let manifest = view_package(spec)?.with_context(|| format!("the npm registry has no {spec}"))?;
    let exact_spec = format!("{}@{}", manifest.name, manifest.version);
    let entry = cache.get_or_create_entry(CACHE_KIND, &exact_spec.replace('/', "+"), |staging_directory| {
        print_notice(&format!("installing {exact_spec}"));
        run_npm_install(staging_directory, &[&exact_spec])
    })?;
    let package_directory = entry.path().join(NODE_MODULES).join(manifest.name);
    Ok((entry, package_directory))
}

/// Without peers, as Pi installs an extension: the release under test provides its own packages.
fn run_npm_install(project_directory: &Path, specs: &[&str]) -> Result<()> {
    run_npm(None, project_directory, &[&["install", "--legacy-peer-deps", "--"], specs].concat()).map(drop)
}

/// The names of the packages in `entry` whose install script npm skipped. A `binding.gyp` implies one.
pub(super) fn list_unbuilt_packages(entry: &CacheEntry) -> BTreeSet<String> {
    let directories = WalkDir::new(entry.path()).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
    let mut names = BTreeSet::new();
    for directory in directories.map(|entry| entry.into_path()) {
        let Ok(manifest) = ExtensionManifest::read(&directory) else { continue };
        let is_installed_package = directory.ends_with(Path::new(NODE_MODULES).join(&manifest.name));
        if is_installed_package && (manifest.has_install_script() || directory.join("binding.gyp").exists()) {
            names.insert(manifest.name);
        }
    }
    names
}
