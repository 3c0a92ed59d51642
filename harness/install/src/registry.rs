//! Package metadata from the user's registry.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::manifest::{Manifest, PACKAGE};
use crate::npm::run_npm_view;
use crate::version::parse_version;

/// The published versions of a package.
#[derive(Clone, Debug)]
pub struct Registry {
    /// Each version with its publish time, which is empty if the registry has none.
    pub versions: BTreeMap<Version, String>,
    pub tags: BTreeMap<String, Version>,
}

/// The registry's metadata for one release of Pi.
#[derive(Clone, Debug, Serialize)]
pub struct Publication {
    pub integrity: Option<String>,
    /// `gitHead`, which some registries omit.
    pub commit: Option<String>,
    /// The dist-tags that point to the release.
    pub tags: Vec<String>,
}

/// One item of `npm view --json`. Mirrors omit fields and add values of other types, such as `"unpublished": null`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PackageView {
    versions: Value,
    time: Value,
    #[serde(rename = "dist-tags")]
    tags: Value,
    dist: Value,
    #[serde(rename = "gitHead")]
    commit: Option<String>,
}

impl PackageView {
    fn list_versions(&self) -> BTreeMap<Version, String> {
        // npm prints a list of one item as that item.
        let names = self.versions.as_array().map_or(std::slice::from_ref(&self.versions), Vec::as_slice);
        let pair_with_time = |name| Some((parse_version(name)?, self.time[name].as_str().unwrap_or("").to_owned()));
        names.iter().filter_map(Value::as_str).filter_map(pair_with_time).collect()
    }

    fn list_tags(&self) -> BTreeMap<String, Version> {
        let tags = self.tags.as_object().into_iter().flatten();
        tags.filter_map(|(tag, version)| Some((tag.clone(), parse_version(version.as_str()?)?))).collect()
    }
}

impl Publication {
    /// `None` if the registry has no such release. It is an error if the registry is unreachable.
    pub fn fetch(version: &Version) -> Result<Option<Publication>> {
        let view = run_npm_view::<PackageView>(&format!("{PACKAGE}@{version}"), false)?.pop();
        Ok(view.map(|view| Publication {
            integrity: view.dist["integrity"].as_str().map(String::from),
            tags: view.list_tags().into_iter().filter(|(_, tagged)| tagged == version).map(|(tag, _)| tag).collect(),
            commit: view.commit,
        }))
    }
}

impl Registry {
    /// Requests the releases of Pi. No cache is used, because dist-tags move.
    pub fn fetch() -> Result<Registry> {
        Registry::fetch_package(PACKAGE, false).context("could not request the releases of Pi from the npm registry")
    }

    /// With `allow_cached`, npm's cache may answer when the registry is unreachable or npm is set to `offline`.
    pub(crate) fn fetch_package(name: &str, allow_cached: bool) -> Result<Registry> {
        // `npm view NAME` finds nothing on a mirror that has no `latest` tag.
        for spec in [name.to_owned(), format!("{name}@>=0.0.0")] {
            if let Some(view) = run_npm_view::<PackageView>(&spec, allow_cached)?.pop() {
                return Ok(Registry { versions: view.list_versions(), tags: view.list_tags() });
            }
        }
        bail!("the npm registry has no package {name}")
    }

    /// Fails, and names the nearest releases, unless the registry has `version`.
    pub fn require_version(&self, version: &Version) -> Result<()> {
        if self.versions.contains_key(version) {
            return Ok(());
        }
        let previous = self.versions.range(..version).next_back();
        let next = self.versions.range(version..).next();
        let nearest = Vec::from_iter(previous.into_iter().chain(next).map(|(version, _)| version.to_string()));
        bail!("the npm registry has no Pi {version} (nearest: {})", nearest.join(" and "))
    }

    pub fn resolve_tag(&self, tag: &str) -> Result<&Version> {
        self.tags.get(tag).with_context(|| {
            let tags = Vec::from_iter(self.tags.keys().map(String::as_str));
            let tags = if tags.is_empty() { "the registry has none".to_owned() } else { tags.join(", ") };
            format!("`{tag}` is not a version, a path, an executable on PATH or a dist-tag of Pi (tags: {tags})")
        })
    }
}

/// The manifest of the highest version that matches `spec`, which is `NAME`, `NAME@RANGE` or `NAME@TAG`.
///
/// `None` if the registry has no match.
pub fn view_package(spec: &str) -> Result<Option<Manifest>> {
    let is_exact = spec.rsplit_once('@').is_some_and(|(_, version)| parse_version(version).is_some());
    Ok(run_npm_view::<Manifest>(spec, is_exact)?.into_iter().max_by_key(Manifest::version))
}
