//! A Pi that is built from source: its commit, and whether the build is older than the sources.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::Result;
use walkdir::WalkDir;

use crate::fingerprint::get_modified_time;
use crate::manifest::MANIFEST_FILE;
use crate::process::{PROBE_TIMEOUT, capture_stdout};
use crate::siblings::list_installed_siblings;

const SOURCE_DIRECTORY: &str = "src";
const BUILD_DIRECTORY: &str = "dist";

#[derive(Debug, thiserror::Error)]
#[error(
    "the build of the Pi checkout{} is stale: {} is newer than every file in {}. Run `npm run build`",
    commit.as_ref().map(|commit| format!(" at commit {commit}")).unwrap_or_default(),
    source_file.display(),
    build_directory.display()
)]
pub(crate) struct StaleBuild {
    commit: Option<String>,
    source_file: PathBuf,
    build_directory: PathBuf,
}

/// The commit of `HEAD`, if `package` is tracked by git and is not an installed dependency.
pub(crate) fn find_commit(package: &Path) -> Option<String> {
    let is_in_repository = package.ancestors().any(|directory| directory.join(".git").exists());
    if !is_in_repository || is_installed_dependency(package) || !is_tracked(package, Path::new(MANIFEST_FILE)) {
        return None;
    }
    Some(run_git(package, &["rev-parse", "--verify", "HEAD"])?.trim().to_owned())
}

/// Fails if a source file of `package`, or of a sibling in the same checkout, changed after the last build.
pub(crate) fn require_current_build(package: &Path, entry: &Path, commit: Option<&str>) -> Result<()> {
    if is_installed_dependency(package) || !entry.starts_with(package.join(BUILD_DIRECTORY)) {
        return Ok(());
    }
    // git writes the files of a committed build in any order, so only uncommitted edits can be newer than it.
    let is_build_committed = commit.is_some() && is_tracked(package, entry);
    let check_build = |source_package: &Path, build_directory: &Path| {
        let Some((source_time, source_file)) = find_newest_file(&source_package.join(SOURCE_DIRECTORY)) else {
            return Ok(());
        };
        let is_older = find_newest_file(build_directory).is_some_and(|(build_time, _)| build_time < source_time);
        if !is_older || (is_build_committed && !has_uncommitted_sources(source_package)) {
            return Ok(());
        }
        Err(StaleBuild { commit: commit.map(String::from), source_file, build_directory: build_directory.to_owned() })
    };

    let entry_directory = entry.parent().unwrap_or(package);
    check_build(package, entry_directory)?;
    for sibling in list_installed_siblings(package)?.iter().filter(|sibling| !is_installed_dependency(sibling)) {
        check_build(sibling, &sibling.join(BUILD_DIRECTORY))?;
        // A bundle contains the siblings' code.
        if entry_directory.ends_with("bundle") {
            check_build(sibling, entry_directory)?;
        }
    }
    Ok(())
}

fn is_installed_dependency(package: &Path) -> bool {
    package.iter().any(|name| name == "node_modules")
}

/// Ignores hidden files and editors' backup files.
fn find_newest_file(directory: &Path) -> Option<(SystemTime, PathBuf)> {
    let entries = WalkDir::new(directory).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with(['.', '#']) && !name.ends_with('~')
    });
    let files = entries.flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| Some((get_modified_time(&file.path().metadata().ok()?), file.into_path()))).max()
}

fn is_tracked(package: &Path, file: &Path) -> bool {
    run_git(package, &["ls-files", "--error-unmatch", "--", &file.to_string_lossy()]).is_some()
}

fn has_uncommitted_sources(package: &Path) -> bool {
    run_git(package, &["status", "--porcelain", "--", SOURCE_DIRECTORY]).is_none_or(|status| !status.is_empty())
}

/// `None` if git is not installed or fails.
fn run_git(directory: &Path, args: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    command.arg("--no-optional-locks").args(args).current_dir(directory);
    // A git hook sets these for the repository that runs it.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    capture_stdout("git", &mut command, PROBE_TIMEOUT).ok()
}
