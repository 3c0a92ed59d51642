//! Compiles Pi's package into one executable with Bun, as the package's `build:binary` script does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use semver::Version;
use walkdir::WalkDir;

use crate::bun::Bun;
use crate::cache::{Cache, CacheEntry};
use crate::manifest::{Manifest, resolve_package};
use crate::process::{HelperError, capture_stdout};

/// Part of the cache key. Increment it when a change in this file alters the output.
const BUILD_REVISION: u32 = 1;
const BUILD_TIMEOUT: Duration = Duration::from_mins(5);

/// The files that a standalone reads from its directory: the path in the package, and the name in that directory.
const ASSETS: [(&str, &str); 8] = [
    ("package.json", "package.json"),
    ("README.md", "README.md"),
    ("CHANGELOG.md", "CHANGELOG.md"),
    ("docs", "docs"),
    ("examples", "examples"),
    ("dist/modes/interactive/theme", "theme"),
    ("dist/modes/interactive/assets", "assets"),
    ("dist/core/export-html", "export-html"),
];
/// The files of dependencies that it reads there: the package, and the name in both directories.
const DEPENDENCY_ASSETS: [(&str, &str); 2] =
    [("@silvia-odwyer/photon-node", "photon_rs_bg.wasm"), ("@earendil-works/pi-tui", "native")];

/// The package imports a module that it neither contains nor depends on.
#[derive(Debug, thiserror::Error)]
#[error("this package cannot be compiled, because some of its imports do not resolve")]
pub struct UnresolvedImport;

pub(crate) fn get_standalone_path(directory: &Path) -> PathBuf {
    directory.join("pi").with_extension(std::env::consts::EXE_EXTENSION)
}

/// Compiles a release once for each version of Bun.
pub(crate) fn compile_release(package: &Path, version: &Version, cache: &Cache) -> Result<CacheEntry> {
    let bun = Bun::select();
    let key = format!("{version}-bun-{}-{BUILD_REVISION}", bun.version);
    cache.get_or_create_verified_entry("standalone", &key, |staging| compile_package(package, staging, &bun, cache))
}

pub(crate) fn compile_package(package: &Path, output_directory: &Path, bun: &Bun, cache: &Cache) -> Result<()> {
    let arguments = read_build_arguments(package)?;
    let source_directory = tempfile::tempdir_in(output_directory)?;
    write_entry_points(package, &arguments, source_directory.path())?;

    let (bun_path, _lease) = bun.ensure_installed(cache)?;
    let mut command = Command::new(bun_path);
    command.arg("build").args(arguments).arg("--outfile").arg(get_standalone_path(output_directory));
    capture_stdout("bun build", command.current_dir(&source_directory), BUILD_TIMEOUT).map_err(|error| {
        let is_unresolved =
            matches!(&error, HelperError::Failed { stderr, .. } if stderr.contains("Could not resolve"));
        if is_unresolved { Error::from(error).context(UnresolvedImport) } else { error.into() }
    })?;
    copy_assets(package, output_directory)
}

/// The arguments of `bun build` in the package's `build:binary` script, up to the output file.
fn read_build_arguments(package: &Path) -> Result<Vec<String>> {
    let manifest = Manifest::read(package)?;
    let (_, arguments) = manifest.scripts["build:binary"]
        .as_str()
        .and_then(|script| script.split_once("bun build "))
        .context("Pi's package.json has no `build:binary` script that runs `bun build`")?;
    let arguments = arguments.split_whitespace().take_while(|argument| !matches!(*argument, "--outfile" | "&&"));
    Ok(arguments.map(String::from).collect())
}

/// Pi loads its workers by their paths in `src`, which is not published, so each path gets a module that imports the
/// published file.
fn write_entry_points(package: &Path, arguments: &[String], source_directory: &Path) -> Result<()> {
    for entry_point in arguments.iter().filter(|argument| argument.starts_with("./")) {
        let published_file = package.join(entry_point.replacen("./src/", "./dist/", 1)).with_extension("js");
        let module = source_directory.join(entry_point);
        fs::create_dir_all(module.with_file_name(""))?;
        fs::write(module, format!("import {};\n", serde_json::to_string(&published_file)?))?;
    }
    Ok(())
}

/// An asset that the package lacks is missing from the standalone too.
fn copy_assets(package: &Path, output_directory: &Path) -> Result<()> {
    let mut assets = Vec::from(ASSETS.map(|(path, name)| (package.join(path), name)));
    for (dependency, name) in DEPENDENCY_ASSETS {
        assets.extend(resolve_package(dependency, package).map(|directory| (directory.join(name), name)));
    }
    for (source, name) in assets.iter().filter(|(source, _)| source.exists()) {
        copy_recursively(source, &output_directory.join(name))
            .with_context(|| format!("could not copy {}", source.display()))?;
    }
    Ok(())
}

fn copy_recursively(source: &Path, destination: &Path) -> Result<()> {
    for entry in WalkDir::new(source).follow_links(true) {
        let entry = entry?;
        let mut copy = destination.to_owned();
        copy.extend(entry.path().strip_prefix(source)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
