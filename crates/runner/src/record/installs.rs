//! Checks and describes the installs that `record` runs on.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use pi_conformance_harness::install::{Cache, PACKAGE, Target, Version};
use pi_conformance_ledger::Release;

use crate::output::format_count;

/// The recorded releases take between 134 and 172 MB each.
const MEGABYTES_PER_RELEASE: usize = 160;

/// For example "3 releases (2 to install, about 320 MB)".
pub fn describe_installs(releases: &BTreeSet<Version>, cache: &Cache) -> String {
    let release_count = format_count(releases.len(), "release");
    let is_cached = |release: &&Version| cache.root().join("pi").join(release.to_string()).is_dir();
    match releases.len() - releases.iter().filter(is_cached).count() {
        0 => format!("{release_count} (all installed)"),
        count => format!("{release_count} ({count} to install, about {} MB)", count * MEGABYTES_PER_RELEASE),
    }
}

/// The cells of one release must all describe the same install.
pub fn verify_install(target: &Target, recorded: &Release) -> Result<()> {
    let refusal = format!("nothing was recorded: this install of {target} is not the recorded one");
    let package = recorded.package.as_deref().unwrap_or(PACKAGE);
    ensure!(package == PACKAGE, "{refusal}: the ledger has the package {package}");
    if let Some(expected) = &recorded.integrity {
        let actual = target.integrity.as_deref().unwrap_or("unknown");
        ensure!(actual == expected, "{refusal}: its integrity is {actual}, and the ledger has {expected}");
    }
    ensure!(
        !has_other_dependencies(&describe_release(target), recorded),
        "{refusal}: it differs from the published release by {:?}, and the recorded install by {:?}\n\
         Omit this release with --releases, or record all of it again from this install: `record --add {}`",
        target.inexact,
        recorded.inexact,
        target.spec()
    );
    Ok(())
}

pub fn describe_release(target: &Target) -> Release {
    Release { package: None, integrity: target.integrity.clone(), inexact: target.inexact.clone() }
}

/// Whether one tarball was installed with other dependencies, as happens when registries have different versions.
pub fn has_other_dependencies(installed: &Release, recorded: &Release) -> bool {
    let has_same_tarball = recorded.integrity.is_none() || installed.integrity == recorded.integrity;
    // By count, because the sentences are for people and their wording may change.
    has_same_tarball && installed.package == recorded.package && installed.inexact.len() != recorded.inexact.len()
}
