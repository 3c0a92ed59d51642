//! Installs the dependency versions that an unpacked Pi had at its publish time.
//!
//! A plain `npm install` selects the newest versions in Pi's ranges, which mixes releases.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde_json::{Map, Value};

use crate::cache::Cache;
use crate::manifest::{MANIFEST_FILE, Manifest, strip_byte_order_mark};
use crate::node::Node;
use crate::node_selection::select_install_node;
use crate::npm::{LOCKFILE, NpmError, run_npm};
use crate::siblings::select_oldest_versions;
use crate::timestamp::format_timestamp;

pub(crate) const SHRINKWRAP_FILE: &str = "npm-shrinkwrap.json";
/// Siblings are sometimes published minutes after Pi.
const PUBLISH_WINDOW: Duration = Duration::from_hours(1);
/// Fields that npm reads only from the root project, so that they affect no user of Pi. The shrinkwrap omits
/// `devDependencies`, so `npm ci` rejects it while that field is present.
const ROOT_ONLY_FIELDS: [&str; 3] = ["devDependencies", "devEngines", "workspaces"];

pub(crate) enum PublishTime {
    Known(SystemTime),
    /// A release from a registry that stores no times.
    Unknown,
    /// A user's archive.
    Unpublished,
}

/// Installs into `package/node_modules`. Returns one sentence for each way in which the result may be inexact.
pub(crate) fn install_dependencies(package: &Path, publish_time: PublishTime, cache: &Cache) -> Result<Vec<String>> {
    let manifest = Manifest::read(package)?;
    let selected = select_install_node(&manifest.engines()?, cache)?;
    let original_manifest = fs::read(package.join(MANIFEST_FILE))?;
    let mut project = RootProject {
        directory: package,
        node: &selected.node,
        manifest: serde_json::from_slice(strip_byte_order_mark(&original_manifest))?,
    };
    for field in ROOT_ONLY_FIELDS {
        project.manifest.remove(field);
    }
    let mut caveats = Vec::new();
    if package.join(SHRINKWRAP_FILE).exists() {
        project.install_from_shrinkwrap()?;
    } else {
        caveats.extend(project.install_from_ranges(&manifest, publish_time)?);
    }
    fs::write(package.join(MANIFEST_FILE), original_manifest)?;
    Ok(caveats)
}

/// Pi's package as npm's root project, with an edited manifest.
struct RootProject<'a> {
    directory: &'a Path,
    node: &'a Node,
    manifest: Map<String, Value>,
}

impl RootProject<'_> {
    fn run_npm(&self, args: &[&str]) -> Result<()> {
        fs::write(self.directory.join(MANIFEST_FILE), serde_json::to_vec(&self.manifest)?)?;
        run_npm(Some(self.node), self.directory, args).map(drop)
    }

    fn install_from_shrinkwrap(&self) -> Result<()> {
        let lockfile = self.directory.join(LOCKFILE);
        fs::copy(self.directory.join(SHRINKWRAP_FILE), &lockfile)?;
        self.run_npm(&["ci"])?;
        Ok(fs::remove_file(lockfile)?)
    }

    /// Returns a caveat if third-party versions could not be limited to the publish time.
    fn install_from_ranges(&mut self, manifest: &Manifest, publish_time: PublishTime) -> Result<Option<String>> {
        // npm ignores the overrides of a dependency, so no user of Pi gets them.
        self.manifest.remove("overrides");
        let reason = match publish_time {
            PublishTime::Known(time) => {
                let before_flag = format!("--before={}", format_timestamp(time + PUBLISH_WINDOW));
                match self.run_npm(&["install", "--no-save", &before_flag]) {
                    Ok(()) => return Ok(None),
                    Err(error) if NpmError::is_not_found(&error) => Some("cannot supply them as of its publish time"),
                    Err(error) => return Err(error),
                }
            }
            PublishTime::Unknown => Some("does not say when it was published"),
            PublishTime::Unpublished => None,
        };
        self.pin_siblings(manifest)?;
        self.run_npm(&["install", "--no-save"])?;
        Ok(reason.map(|reason| {
            format!("Its third-party dependencies may be newer than the release, because the registry {reason}.")
        }))
    }

    fn pin_siblings(&mut self, manifest: &Manifest) -> Result<()> {
        let mut overrides = Map::new();
        for (name, version) in select_oldest_versions(manifest)? {
            let exact_version = Value::from(version.to_string());
            // npm rejects an override that conflicts with a direct dependency.
            if manifest.dependencies.contains_key(&name) {
                self.manifest["dependencies"][&name] = exact_version.clone();
            }
            overrides.insert(name, exact_version);
        }
        self.manifest.insert("overrides".to_owned(), overrides.into());
        Ok(())
    }
}
