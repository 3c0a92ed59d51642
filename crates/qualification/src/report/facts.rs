//! What a report states about the platform, the target and the measurements, besides the results of checks.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;

use anyhow::{Context, Result};
use pi_conformance_harness::install::{
    DependencyClosure, Node, Publication, Shrinkwrap, Target, TargetLocation, Version, files,
};
use pi_conformance_ledger::Ledger;
use pi_conformance_runner::single_line::escape_single_line;
use pi_conformance_runner::suite::list_caveats;
use serde::Serialize;

use crate::checks::performance::PerformanceMeasurements;
use crate::checks::pin::VersionPin;
use crate::checks::provider_fixture::{ProviderFixture, ProviderSummary};
use crate::context::QualificationContext;
use crate::input_file::InputDigest;

/// A field that is not known yet is omitted from the JSON.
#[derive(Clone, Default, Serialize)]
pub(crate) struct ReportFacts {
    pub artifact_label: Option<String>,
    platform: PlatformSummary,
    #[serde(flatten)]
    target: Option<TargetFacts>,
    #[serde(flatten)]
    registry: Option<RegistryFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pin: Option<VersionPin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    performance: Option<PerformanceMeasurements>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<ProviderSummary>,
    pub inputs: Vec<InputDigest>,
    /// The error that ended the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl ReportFacts {
    pub fn set_target(&mut self, target: &Target, ledger: &Ledger) {
        self.target = Some(TargetFacts::new(target, ledger));
    }

    pub fn update_from_context(&mut self, context: &QualificationContext) {
        self.registry = context.registry_lookup().map(|lookup| RegistryFacts {
            publication: lookup.as_ref().ok().cloned().flatten(),
            is_reachable: lookup.is_ok(),
        });
        self.pin = context.valid_pin().cloned();
        self.performance = context.performance_measurements().cloned();
        self.provider = context.provider.as_ref().map(ProviderFixture::summarize);
    }

    /// One line for each fact, with line breaks in its values escaped.
    pub fn format_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(label) = &self.artifact_label {
            lines.push(format!("Artifact: {label}"));
        }
        lines.push(format!("Platform: {} {}", self.platform.os, self.platform.arch));
        lines.extend(self.target.iter().flat_map(TargetFacts::format_lines));
        lines.extend(self.registry.as_ref().map(RegistryFacts::format_line));
        if let Some(pin) = &self.pin {
            let declared = pin.declared.as_deref().unwrap_or("no version");
            let locked = pin.locked.as_deref().unwrap_or("no version");
            lines.push(format!("The project declares {declared} and locks {locked}."));
        }
        lines.extend(self.performance.iter().flat_map(PerformanceMeasurements::format_lines));
        if let Some(provider) = &self.provider {
            lines.push(format!("Real provider: {}, with the model {}.", provider.id, provider.model));
        }
        if let Some(error) = &self.error {
            lines.push(format!("Error: {error}"));
        }
        lines.iter().map(|line| escape_single_line(line)).collect()
    }
}

#[derive(Clone, Serialize)]
struct PlatformSummary {
    os: &'static str,
    arch: &'static str,
}

impl Default for PlatformSummary {
    fn default() -> Self {
        Self { os: OS, arch: ARCH }
    }
}

#[derive(Clone, Serialize)]
struct TargetFacts {
    pi: PiIdentity,
    /// None for a standalone.
    runtime: Option<Node>,
    /// None if the closure cannot be read, in which case a contract of QG-003 fails with the reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    closure: Option<ClosureSummary>,
    #[serde(skip)]
    display_name: String,
}

#[derive(Clone, Serialize)]
struct PiIdentity {
    target: String,
    location: TargetLocation,
    version: Option<Version>,
    integrity: Option<String>,
    caveats: Vec<String>,
}

impl TargetFacts {
    fn new(target: &Target, ledger: &Ledger) -> Self {
        Self {
            pi: PiIdentity {
                target: target.spec(),
                location: target.location(),
                version: target.version.clone(),
                integrity: target.integrity.clone(),
                caveats: list_caveats(target, ledger),
            },
            runtime: target.node.clone(),
            closure: DependencyClosure::from_target(target).ok().as_ref().map(ClosureSummary::new),
            display_name: target.to_string(),
        }
    }

    fn format_lines(&self) -> Vec<String> {
        let mut lines = vec![self.display_name.clone(), format!("Location: {}", self.pi.location)];
        lines.extend(self.pi.integrity.iter().map(|integrity| format!("Integrity: {integrity}")));
        lines.extend(self.pi.caveats.iter().cloned());
        lines.push(match &self.runtime {
            None => "Runtime: embedded in the executable".into(),
            Some(node) => {
                let electron = node.electron.as_ref().map(|version| format!(" in Electron {version}"));
                format!("Runtime: Node {}{} at {}", node.version, electron.unwrap_or_default(), node.path.display())
            }
        });
        lines.extend(self.closure.as_ref().map(ClosureSummary::format_line));
        lines
    }
}

#[derive(Clone, Serialize)]
struct ClosureSummary {
    packages: usize,
    shrinkwrap_entries: Option<usize>,
    applicable_entries: Option<usize>,
    native_addons: Vec<String>,
}

impl ClosureSummary {
    fn new(closure: &DependencyClosure) -> Self {
        let shrinkwrap = Shrinkwrap::from_closure(closure).and_then(Result::ok);
        Self {
            packages: closure.dependency_count(),
            shrinkwrap_entries: shrinkwrap.as_ref().map(|shrinkwrap| shrinkwrap.entries().count()),
            applicable_entries: shrinkwrap.as_ref().map(|shrinkwrap| shrinkwrap.list_applicable_entries(closure).len()),
            native_addons: closure.list_native_addons().iter().map(|path| path.display().to_string()).collect(),
        }
    }

    fn format_line(&self) -> String {
        let shrinkwrap = match self.shrinkwrap_entries.zip(self.applicable_entries) {
            Some((total, applicable)) => {
                format!("{total} shrinkwrap entries, {applicable} of them applicable on this platform")
            }
            None => "no shrinkwrap".into(),
        };
        format!("Closure: {} packages; {shrinkwrap}; native addons: {}.", self.packages, self.native_addons.len())
    }
}

#[derive(Clone, Serialize)]
struct RegistryFacts {
    publication: Option<Publication>,
    #[serde(skip)]
    is_reachable: bool,
}

impl RegistryFacts {
    fn format_line(&self) -> String {
        match &self.publication {
            Some(Publication { commit, tags, .. }) => format!(
                "Commit: {}. Dist-tags: {}.",
                commit.as_deref().unwrap_or("not published"),
                if tags.is_empty() { "none".into() } else { tags.join(", ") }
            ),
            None if self.is_reachable => "The registry does not have this version.".into(),
            None => "The registry could not be queried for the commit and the dist-tags.".into(),
        }
    }
}

/// Hashes the runtime, the entry point, the manifests, and the asar archive that contains them.
pub(crate) fn compute_target_digests(target: &Target) -> Result<Vec<InputDigest>> {
    let mut paths: Vec<PathBuf> = target.command().into_iter().map(PathBuf::from).collect();
    if let Some(directory) = target.package_directory() {
        let manifests = ["package.json", Shrinkwrap::FILE].map(|name| directory.join(name));
        paths.extend(manifests.into_iter().filter(|path| files::is_file(path)));
        paths.extend(files::find_archive(directory).map(PathBuf::from));
    }
    let compute_digest = |path: &PathBuf| {
        let content = files::read_file(path).with_context(|| format!("could not read {}", path.display()))?;
        Ok(InputDigest::new(path, &content))
    };
    paths.iter().map(compute_digest).collect()
}
