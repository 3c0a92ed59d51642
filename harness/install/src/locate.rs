//! Finds the Pi at a path.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::manifest::{MANIFEST_FILE, Manifest, PACKAGE, resolve_package};
use crate::workspace::{find_workspace_root, list_workspace_members};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// Follows the embedded modules in every executable that `bun build --compile` writes.
const BUN_TRAILER: &[u8] = b"\n---- Bun! ----\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetKind {
    /// The npm package, and its `bin.pi`.
    Package { dir: PathBuf, entry: PathBuf },
    /// An opaque wrapper that needs `node` on PATH: a script, or a version manager's native shim.
    Script(PathBuf),
    /// An executable compiled by Bun.
    Standalone(PathBuf),
}

impl TargetKind {
    /// The entry script or the executable.
    pub fn program(&self) -> &Path {
        match self {
            TargetKind::Package { entry, .. } => entry,
            TargetKind::Script(program) | TargetKind::Standalone(program) => program,
        }
    }
}

pub(crate) enum PathContent {
    Runnable(TargetKind),
    Archive,
}

pub(crate) fn classify_path(path: &Path) -> Result<PathContent> {
    let metadata = path.metadata().with_context(|| format!("there is no Pi at {}", path.display()))?;
    if metadata.is_dir() {
        return find_in_directory(path)?.map(PathContent::Runnable).with_context(|| describe_missing_pi(path));
    }
    ensure!(metadata.is_file(), "{} is neither a file nor a directory", path.display());
    if read_magic_number(path)? == GZIP_MAGIC {
        return Ok(PathContent::Archive);
    }
    classify_executable(path).map(PathContent::Runnable)
}

fn describe_missing_pi(directory: &Path) -> String {
    let reason = if directory.ancestors().any(|ancestor| ancestor.join(".pnp.cjs").is_file()) {
        "Yarn Plug'n'Play creates no node_modules: set `nodeLinker: node-modules`, or name a version".to_owned()
    } else if declares_pi(directory) {
        format!("it depends on {PACKAGE}, which is not installed")
    } else {
        format!("it is not the package {PACKAGE}, and contains neither that package nor a `pi` executable")
    };
    format!("there is no Pi in {}: {reason}", directory.display())
}

/// The directory in which npm installs Pi for `project`.
pub(crate) fn get_install_directory(project: &Path) -> PathBuf {
    let mut directory = project.join("node_modules");
    directory.extend(PACKAGE.split('/'));
    directory
}

/// The Pi of a package, a checkout, a project, a workspace, a global prefix or a standalone's directory.
pub(crate) fn find_in_directory(directory: &Path) -> Result<Option<TargetKind>> {
    let mut missing_entry = None;
    if let Some(package) = find_package_directory(directory)? {
        let entry = package.join(Manifest::read(&package)?.pi_bin().unwrap_or_default());
        match dunce::canonicalize(&entry) {
            Ok(entry) => return Ok(Some(TargetKind::Package { dir: package, entry })),
            Err(_) => missing_entry = Some(entry),
        }
    }
    // A standalone has Pi's package.json in its directory, without the files that it names.
    let candidates = ["", "pi", "bin"].map(|child| directory.join(child).join(format!("pi{EXE_SUFFIX}")));
    if let Some(executable) = candidates.iter().find(|file| file.is_file()) {
        return classify_executable(executable).map(Some);
    }
    if let Some(entry) = missing_entry {
        bail!("this Pi must be built first (`npm install && npm run build`): {} does not exist", entry.display());
    }
    Ok(None)
}

fn find_package_directory(directory: &Path) -> Result<Option<PathBuf>> {
    let directory = dunce::canonicalize(directory)?;
    if let Some(package) = find_first_package([directory.clone(), directory.join("packages").join("coding-agent")])? {
        return Ok(Some(package));
    }
    if let Some(package) = find_declared_dependency(&directory)? {
        return Ok(Some(package));
    }
    // A member can import a Pi that only the workspace root, or another member, declares.
    if find_workspace_root(&directory).is_some() {
        return Ok(resolve_package(PACKAGE, &directory));
    }
    find_first_package([get_install_directory(&directory), get_install_directory(&directory.join("lib"))])
}

/// The first of `candidates` whose manifest has a `bin.pi`.
fn find_first_package(candidates: [PathBuf; 2]) -> Result<Option<PathBuf>> {
    for candidate in candidates {
        if candidate.join(MANIFEST_FILE).is_file() && Manifest::read(&candidate)?.pi_bin().is_some() {
            return Ok(Some(dunce::canonicalize(candidate)?));
        }
    }
    Ok(None)
}

/// The Pi that Node loads for `project` and its workspace members. It is an error if they load different ones.
fn find_declared_dependency(project: &Path) -> Result<Option<PathBuf>> {
    let mut dependents_by_package = BTreeMap::<PathBuf, Vec<String>>::new();
    let dependents = [project.to_owned()].into_iter().chain(list_workspace_members(project));
    for dependent in dependents.filter(|dependent| declares_pi(dependent)) {
        if let Some(package) = resolve_package(PACKAGE, &dunce::canonicalize(&dependent)?) {
            let name = Path::new(".").join(dependent.strip_prefix(project)?);
            dependents_by_package.entry(package).or_default().push(name.display().to_string());
        }
    }
    if dependents_by_package.len() <= 1 {
        return Ok(dependents_by_package.into_keys().next());
    }
    let mut message = format!("the workspace at {} uses more than one Pi; name one of these:", project.display());
    for (package, dependents) in dependents_by_package {
        let version = Manifest::read(&package)?.version;
        message += &format!("\n  {} (Pi {version}, used by {})", package.display(), dependents.join(", "));
    }
    bail!(message)
}

fn declares_pi(project: &Path) -> bool {
    Manifest::read(project).is_ok_and(|manifest| manifest.declares_dependency(PACKAGE))
}

fn classify_executable(file: &Path) -> Result<TargetKind> {
    if let Some(package) = find_package_by_entry(&dunce::canonicalize(file)?) {
        return Ok(package);
    }
    ensure!(which::which(file).is_ok(), "{} is neither an executable nor a .tgz or .tar.gz archive", file.display());
    let is_standalone = has_bun_trailer(file).with_context(|| format!("could not read {}", file.display()))?;
    // The path is not canonicalized: a shim selects the program by the name that it was invoked with.
    Ok(if is_standalone { TargetKind::Standalone(file.to_owned()) } else { TargetKind::Script(file.to_owned()) })
}

/// The package whose `bin.pi` is the canonical path `entry`.
pub(crate) fn find_package_by_entry(entry: &Path) -> Option<TargetKind> {
    entry.ancestors().skip(1).find_map(|directory| {
        let declared_entry = files::canonicalize(&directory.join(Manifest::read(directory).ok()?.pi_bin()?)).ok()?;
        (declared_entry == entry).then(|| TargetKind::Package { dir: directory.to_owned(), entry: declared_entry })
    })
}

/// The trailer's offset depends on the executable format, so the whole file is searched.
fn has_bun_trailer(path: &Path) -> io::Result<bool> {
    const CHUNK_BYTES: u64 = 1024 * 1024;
    let mut file = File::open(path)?;
    let mut window = Vec::new();
    while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        if memchr::memmem::find(&window, BUN_TRAILER).is_some() {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(BUN_TRAILER.len()));
    }
    Ok(false)
}

fn read_magic_number(path: &Path) -> Result<Vec<u8>> {
    files::read_prefix(path, GZIP_MAGIC.len() as u64).with_context(|| format!("could not read {}", path.display()))
}
