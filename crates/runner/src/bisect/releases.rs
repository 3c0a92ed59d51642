//! The releases that a bisection searches.

use anyhow::{Context, Result, bail};
use pi_conformance_harness::install::{Registry, TargetSpec, Version};
use pi_conformance_ledger::Ledger;

use crate::exit::UsageError;
use crate::output::print_notice;

pub struct ReleaseRange {
    /// At least two, oldest first.
    pub releases: Vec<Version>,
    /// `None` if the registry is unreachable. `releases` then has only recorded releases between its ends.
    pub registry: Option<Registry>,
}

impl ReleaseRange {
    /// By default, the range starts at the oldest recorded release and ends at `latest`.
    pub fn resolve(from: Option<&TargetSpec>, to: Option<&TargetSpec>, ledger: &Ledger) -> Result<Self> {
        const NO_DEFAULT: &str = "the ledger has no release: pass --from and --to";
        let registry = Registry::fetch();
        let oldest = match from {
            Some(spec) => resolve_endpoint(spec, &registry, ledger)?,
            None => ledger.releases().keys().next().context(NO_DEFAULT)?.clone(),
        };
        let newest = match to {
            Some(spec) => resolve_endpoint(spec, &registry, ledger)?,
            None => {
                let latest = registry.as_ref().ok().and_then(|registry| registry.tags.get("latest"));
                latest.or(ledger.newest()).context(NO_DEFAULT)?.clone()
            }
        };
        if oldest >= newest {
            bail!(UsageError(format!("--from must be older than --to, and {oldest} is not older than {newest}")));
        }

        let mut releases: Vec<Version> = match &registry {
            Ok(registry) => registry.versions.keys().filter(|version| version.pre.is_empty()).cloned().collect(),
            Err(error) => {
                print_notice(&format!("{error:#}\nonly the recorded releases are searched"));
                ledger.releases().keys().cloned().collect()
            }
        };
        releases.retain(|version| oldest < *version && *version < newest);
        releases.insert(0, oldest);
        releases.push(newest);
        Ok(Self { releases, registry: registry.ok() })
    }

    /// False if the registry is unreachable.
    pub(super) fn is_missing_from_registry(&self, version: &Version) -> bool {
        self.registry.as_ref().is_some_and(|registry| !registry.versions.contains_key(version))
    }
}

fn resolve_endpoint(spec: &TargetSpec, registry: &Result<Registry>, ledger: &Ledger) -> Result<Version> {
    match (spec, registry) {
        (TargetSpec::Path(path), _) => bail!(UsageError(format!(
            "{} is a path: name a version or a dist-tag, or use `git bisect run` for commits",
            path.display()
        ))),
        (TargetSpec::Tag(tag), Ok(registry)) => registry.resolve_tag(tag).cloned(),
        (TargetSpec::Tag(tag), Err(error)) => bail!("could not resolve `{tag}`: {error:#}"),
        (TargetSpec::Release(version), Ok(registry)) if !ledger.releases().contains_key(version) => {
            registry.require_version(version).map(|()| version.clone())
        }
        (TargetSpec::Release(version), _) => Ok(version.clone()),
    }
}
