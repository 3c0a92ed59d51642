//! Pi's siblings: the packages that are released together with it, in its scope and with its version.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use semver::Version;

use crate::files;
use crate::manifest::{Manifest, resolve_package};
use crate::registry::{Registry, view_package};
use crate::version::Range;

const SCOPE: &str = "@earendil-works/";

/// The name and specifier of each sibling that `manifest` depends on.
fn list_sibling_dependencies(manifest: &Manifest) -> Vec<(String, String)> {
    manifest.dependencies.clone().into_iter().filter(|(name, _)| name.starts_with(SCOPE)).collect()
}

/// The oldest published version in the range of each direct or transitive sibling.
///
/// The ranges start at the release's version, so that version is selected unless the registry lacks it.
pub(crate) fn select_oldest_versions(pi: &Manifest) -> Result<BTreeMap<String, Version>> {
    let mut pending = list_sibling_dependencies(pi);
    let mut selected = BTreeMap::new();
    while let Some((name, specifier)) = pending.pop() {
        // A `file:` or git specifier is already exact.
        let Ok(range) = Range::parse(specifier) else {
            continue;
        };
        let oldest = Registry::fetch_package(&name, true)?
            .versions
            .into_keys()
            .find(|version| range.satisfies(version))
            .with_context(|| format!("the npm registry has no {name} in the range {range}"))?;
        // A substitute from a later release requires later siblings, which must not replace those that Pi requires.
        if selected.get(&name).is_some_and(|previous| *previous <= oldest) {
            continue;
        }
        let spec = format!("{name}@{oldest}");
        let manifest = view_package(&spec)?.with_context(|| format!("the npm registry has no {spec}"))?;
        pending.extend(list_sibling_dependencies(&manifest));
        selected.insert(name, oldest);
    }
    Ok(selected)
}

/// The name and canonical directory of each direct or transitive sibling. The directory is `None` if it is missing.
fn resolve_siblings(package: &Path) -> Result<BTreeSet<(String, Option<PathBuf>)>> {
    let mut siblings = BTreeSet::new();
    let mut pending = vec![files::canonicalize(package)?];
    while let Some(dependent) = pending.pop() {
        for (name, _) in list_sibling_dependencies(&Manifest::read(&dependent)?) {
            let directory = resolve_package(&name, &dependent);
            if siblings.insert((name, directory.clone())) {
                pending.extend(directory);
            }
        }
    }
    Ok(siblings)
}

/// The canonical directories of the siblings that the Pi in `package` loads.
pub(crate) fn list_installed_siblings(package: &Path) -> Result<Vec<PathBuf>> {
    Ok(resolve_siblings(package)?.into_iter().filter_map(|(_, directory)| directory).collect())
}

/// One sentence for each sibling of the Pi in `package` that is missing or does not have `expected_version`.
pub(crate) fn list_version_mismatches(package: &Path, expected_version: &Version) -> Result<BTreeSet<String>> {
    let mut mismatches = BTreeSet::new();
    for (name, directory) in resolve_siblings(package)? {
        let Some(directory) = directory else {
            mismatches.insert(format!("{name} is not installed."));
            continue;
        };
        if let Some(version) = Manifest::read(&directory)?.version().filter(|version| version != expected_version) {
            mismatches.insert(format!("{name} is {version}, not {expected_version}."));
        }
    }
    Ok(mismatches)
}
