//! A Pi that is ready to run.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::bun::Bun;
use crate::cache::{Cache, CacheEntry, compute_cache_key};
use crate::checkout::{find_commit, require_current_build};
use crate::electron::find_in_electron_app;
use crate::files;
use crate::fingerprint::FileListing;
use crate::install::{install_archive, install_release};
use crate::locate::{PathContent, TargetKind, classify_path, find_in_directory};
use crate::manifest::{MANIFEST_FILE, Manifest};
use crate::node::Node;
use crate::node_selection::{NodePolicy, select_node};
use crate::process::{PROBE_TIMEOUT, capture_stdout, prepend_to_path};
use crate::receipt::Receipt;
use crate::registry::Registry;
use crate::siblings::{list_installed_siblings, list_version_mismatches};
use crate::spec::TargetSpec;
use crate::standalone::{compile_package, compile_release, get_standalone_path};
use crate::version::parse_reported_version;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub origin: TargetOrigin,
    /// The version that this Pi reports, if any.
    pub version: Option<Version>,
    pub form: TargetKind,
    /// `None` for a standalone.
    pub node: Option<Node>,
    /// The `sha512-…` of its tarball or archive.
    pub integrity: Option<String>,
    /// The publish time of a release, in RFC 3339.
    pub published: Option<String>,
    /// One sentence for each way in which the install differs from the release.
    pub inexact: Vec<String>,
    /// The commit of `HEAD`, if this Pi is in a git checkout.
    #[serde(default)]
    pub commit: Option<String>,
    #[serde(skip)]
    leases: Vec<CacheEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetOrigin {
    /// Named by a version or a dist-tag, and installed from the registry.
    Release,
    /// Named by a path, whichever version it reports.
    Path(PathBuf),
}

/// The files that a target resolved to. Every result includes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetLocation {
    /// The package directory or the executable.
    pub path: PathBuf,
    pub commit: Option<String>,
    /// `None` for a standalone, as is `node_version`.
    pub node_path: Option<PathBuf>,
    pub node_version: Option<Version>,
}

impl Target {
    /// Finds or installs the Pi that `spec` names, and a Node that satisfies its `engines`.
    pub fn resolve(spec: &TargetSpec, cache: &Cache) -> Result<Target> {
        Target::resolve_with(spec, cache, NodePolicy::Substitute)
    }

    /// Finds or installs the Pi that `spec` names. `policy` selects its Node.
    pub fn resolve_with(spec: &TargetSpec, cache: &Cache, policy: NodePolicy) -> Result<Target> {
        let mut target = match spec {
            TargetSpec::Release(version) => {
                Target::from_entry(TargetOrigin::Release, install_release(version, cache)?)?
            }
            TargetSpec::Tag(tag) => {
                let entry = install_release(Registry::fetch()?.resolve_tag(tag)?, cache)?;
                Target::from_entry(TargetOrigin::Release, entry)?
            }
            TargetSpec::Path(path) => Target::from_path(&std::path::absolute(path)?, cache)?,
        };
        target.select_runtime(policy, cache)?;
        target.detect_version()?;
        target.acquire_leases(cache)?;
        Ok(target)
    }

    /// The Pi of a packaged Electron app. `cli` is its `bin.pi`, absolute or relative to the app's resources.
    pub fn from_electron_app(executable: &Path, cli: &Path) -> Result<Target> {
        let (form, node) = find_in_electron_app(executable, cli)?;
        let mut target = Target::new(TargetOrigin::Path(form.program().to_owned()), form, Receipt::default());
        target.node = Some(node);
        target.version = target.read_manifest()?.version();
        Ok(target)
    }

    /// Marks the cache entries that it runs from as in use, without verifying them. Call it after deserializing.
    pub fn acquire_leases(&mut self, cache: &Cache) -> Result<()> {
        let node_path = self.node.as_ref().map(|node| node.path.as_path());
        for file in node_path.into_iter().chain([self.form.program()]) {
            self.leases.extend(cache.lease_containing_entry(file)?);
        }
        Ok(())
    }

    /// This Pi as a standalone: itself, or its package compiled with Bun, which is installed if PATH has none.
    ///
    /// The build of a release is cached. Any other package can change, so it is built in `scratch_directory`.
    pub fn build_standalone(&self, cache: &Cache, scratch_directory: &Path) -> Result<Target> {
        let package = match &self.form {
            TargetKind::Standalone(_) => return Ok(self.clone()),
            TargetKind::Script(_) => bail!("{self} is a wrapper script: only a package can be compiled"),
            TargetKind::Package { dir, .. } => dir,
        };
        let mut leases = Vec::new();
        let program = if let (TargetOrigin::Release, Some(version)) = (&self.origin, &self.version) {
            let entry = compile_release(package, version, cache)?;
            let program = get_standalone_path(entry.path());
            leases.push(entry);
            program
        } else {
            let output_directory = tempfile::TempDir::with_prefix_in("standalone-", scratch_directory)?.keep();
            compile_package(package, &output_directory, &Bun::select(), cache)?;
            get_standalone_path(&output_directory)
        };
        Ok(Target {
            origin: TargetOrigin::Path(program.clone()),
            form: TargetKind::Standalone(program),
            node: None,
            integrity: None,
            leases,
            ..self.clone()
        })
    }

    /// The program and the leading arguments that start this Pi.
    pub fn command(&self) -> Vec<OsString> {
        match (&self.form, &self.node) {
            (TargetKind::Package { entry, .. }, Some(node)) => vec![node.path.clone().into(), entry.into()],
            (form, _) => vec![form.program().into()],
        }
    }

    pub fn package_directory(&self) -> Option<&Path> {
        match &self.form {
            TargetKind::Package { dir, .. } => Some(dir),
            TargetKind::Script(_) | TargetKind::Standalone(_) => None,
        }
    }

    /// The value of `--pi` that resolves to this target.
    pub fn spec(&self) -> String {
        match (&self.origin, &self.version) {
            (TargetOrigin::Path(path), _) => path.display().to_string(),
            (TargetOrigin::Release, Some(version)) => version.to_string(),
            (TargetOrigin::Release, None) => self.form.program().display().to_string(),
        }
    }

    pub fn location(&self) -> TargetLocation {
        TargetLocation {
            path: self.package_directory().unwrap_or(self.form.program()).to_owned(),
            commit: self.commit.clone(),
            node_path: self.node.as_ref().map(|node| node.path.clone()),
            node_version: self.node.as_ref().map(|node| node.version.clone()),
        }
    }

    /// One line such as `/work/pi at commit 1a2b… on Node 24.16.0 (/usr/bin/node)`.
    pub fn describe_location(&self) -> String {
        self.location().to_string()
    }

    /// A cache key that changes when the code of this Pi or of a sibling package changes.
    ///
    /// For a release it is the version, because the cache verifies releases. Otherwise it costs a `stat` per file.
    pub fn content_key(&self) -> Result<String> {
        if let (TargetOrigin::Release, Some(version)) = (&self.origin, &self.version) {
            return Ok(version.to_string());
        }
        let program = self.form.program();
        let mut roots = vec![files::find_archive(program).unwrap_or(program).to_owned()];
        if let Some(package) = self.package_directory() {
            for directory in [package.to_owned()].into_iter().chain(list_installed_siblings(package)?) {
                roots.extend([MANIFEST_FILE, "dist", "src"].map(|name| directory.join(name)));
            }
        }
        let mut identity = format!("{:?}", self.version);
        for root in roots.iter().filter_map(|root| dunce::canonicalize(root).ok()) {
            let listing =
                FileListing::read(&root, &[]).with_context(|| format!("could not list {}", root.display()))?;
            identity += &format!("\n{root:?} {}", listing.hash_metadata());
        }
        Ok(compute_cache_key(identity))
    }

    fn new(origin: TargetOrigin, form: TargetKind, receipt: Receipt) -> Target {
        Target {
            origin,
            version: None,
            form,
            node: None,
            integrity: receipt.integrity,
            published: receipt.published,
            inexact: receipt.inexact,
            commit: None,
            leases: Vec::new(),
        }
    }

    fn from_path(path: &Path, cache: &Cache) -> Result<Target> {
        let origin = TargetOrigin::Path(path.to_owned());
        let mut target = match classify_path(path)? {
            PathContent::Archive => return Target::from_entry(origin, install_archive(path, cache)?),
            PathContent::Runnable(form) => Target::new(origin, form, Receipt::default()),
        };
        if let TargetKind::Package { dir, entry } = &target.form {
            target.commit = find_commit(dir);
            require_current_build(dir, entry, target.commit.as_deref())?;
        }
        Ok(target)
    }

    fn from_entry(origin: TargetOrigin, entry: CacheEntry) -> Result<Target> {
        let describe_damage = || format!("the install at {} is damaged: delete it", entry.path().display());
        let form = find_in_directory(entry.path()).with_context(describe_damage)?.with_context(describe_damage)?;
        let mut target = Target::new(origin, form, Receipt::read(entry.path()).with_context(describe_damage)?);
        target.leases.push(entry);
        Ok(target)
    }

    /// An empty manifest if this Pi is not a package.
    fn read_manifest(&self) -> Result<Manifest> {
        Ok(self.package_directory().map(Manifest::read).transpose()?.unwrap_or_default())
    }

    fn select_runtime(&mut self, policy: NodePolicy, cache: &Cache) -> Result<()> {
        if !matches!(self.form, TargetKind::Standalone(_)) {
            let selected = select_node(policy, &self.read_manifest()?.engines()?, self.form.program(), cache)?;
            self.node = Some(selected.node);
            self.leases.extend(selected.lease);
        }
        Ok(())
    }

    fn detect_version(&mut self) -> Result<()> {
        let TargetKind::Package { dir, .. } = &self.form else {
            self.version = query_version(self.form.program(), self.node.as_ref())?;
            return Ok(());
        };
        self.version = Manifest::read(dir)?.version();
        if let Some(version) = &self.version {
            self.inexact.extend(list_version_mismatches(dir, version)?);
        }
        Ok(())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Pi")?;
        if let Some(version) = &self.version {
            write!(formatter, " {version}")?;
        }
        if let TargetOrigin::Path(path) = &self.origin {
            write!(formatter, " at {}", path.display())?;
        }
        Ok(())
    }
}

impl fmt::Display for TargetLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.path.display())?;
        if let Some(commit) = &self.commit {
            write!(formatter, " at commit {commit}")?;
        }
        if let (Some(version), Some(path)) = (&self.node_version, &self.node_path) {
            write!(formatter, " on Node {version} ({})", path.display())?;
        }
        Ok(())
    }
}

/// Runs `program --version` with an empty profile. A failure gives `None`: the caller checks whether Pi starts.
fn query_version(program: &Path, node: Option<&Node>) -> Result<Option<Version>> {
    let home = tempfile::tempdir().context("could not create a temporary directory (check TMPDIR)")?;
    let mut command = Command::new(program);
    command.arg("--version").current_dir(&home).env_clear();
    for variable in ["HOME", "USERPROFILE", "TMPDIR", "PI_CODING_AGENT_DIR"] {
        command.env(variable, home.path());
    }
    if let Some(node) = node {
        command.env("PATH", prepend_to_path(Some(&node.path))?);
    }
    let stdout = capture_stdout("pi --version", &mut command, PROBE_TIMEOUT).unwrap_or_default();
    Ok(stdout.split_whitespace().find_map(parse_reported_version))
}
