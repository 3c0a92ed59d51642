//! The files that the root package embeds, and the preparation of a target to run them on.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, File};
use pi_conformance_harness::install::{Cache, Checksum, Target, TargetOrigin, TargetSpec};
use pi_conformance_harness::{ScenarioFuture, TestTarget};
use pi_conformance_ledger::{FileTree, INDEX_FILE, Ledger, get_row_path, parse_ledger};

use crate::environment;
use crate::exit::UsageError;
use crate::fingerprint::Fingerprinter;
use crate::output::print_notice;

pub struct Suite {
    pub fixtures: Dir<'static>,
    pub snapshots: Dir<'static>,
    /// `tests/contracts`, with its `Cargo.toml` and `build.rs`.
    pub sources: &'static Dir<'static>,
    /// The steps that `admit` runs in one Pi process.
    pub admission_scenario: fn() -> ScenarioFuture<'static>,
}

impl Suite {
    /// For a command that reports cells without running them. Every cell of a stale row is missing.
    pub fn load_ledger(&self) -> Result<Ledger> {
        let mut ledger = self.load_stored_ledger()?;
        let fingerprinter = self.create_fingerprinter()?;
        ledger.mark_stale_rows(|id, row| fingerprinter.is_stale(id, row));
        Ok(ledger)
    }

    /// For a command that compares real runs with the cells. Stale rows keep their snapshots.
    pub fn load_stored_ledger(&self) -> Result<Ledger> {
        parse_embedded_ledger(list_files(&self.snapshots))
    }

    /// Like [`Self::load_stored_ledger`], with only the row of `id`.
    pub fn load_stored_row(&self, id: &str) -> Result<Ledger> {
        let files = [self.snapshots.get_file(INDEX_FILE), self.snapshots.get_file(get_row_path(id))];
        parse_embedded_ledger(files.into_iter().flatten())
    }

    /// The recorded releases, and no row.
    pub fn load_release_index(&self) -> Result<Ledger> {
        parse_embedded_ledger(self.snapshots.get_file(INDEX_FILE))
    }

    pub fn create_fingerprinter(&self) -> Result<Fingerprinter> {
        Fingerprinter::new(&copy_embedded_files(self.sources), &copy_embedded_files(&self.fixtures))
    }

    /// Installs what `spec` names and checks that it starts, with the timeout of `PI_CONFORMANCE_TIMEOUT_MS`.
    pub fn prepare_target(&self, spec: &TargetSpec, cache: &Cache) -> Result<TestTarget> {
        let wait_timeout = environment::read_wait_timeout()?;
        self.start_target(Target::resolve(spec, cache)?, cache, wait_timeout)
    }

    /// Checks that `target` starts.
    pub fn start_target(&self, target: Target, cache: &Cache, wait_timeout: Duration) -> Result<TestTarget> {
        let mut test_target = TestTarget::new(target, cache, &self.fixtures)?;
        test_target.wait_timeout = wait_timeout;
        test_target.check_startup()?;
        Ok(test_target)
    }

    /// The standalone build of `package`. `scratch_directory` must outlive the result.
    pub fn prepare_standalone(
        &self,
        package: &TestTarget,
        cache: &Cache,
        scratch_directory: &Path,
    ) -> Result<TestTarget> {
        let standalone = package.target.build_standalone(cache, scratch_directory)?;
        if package.target.package_directory().is_some() {
            print_notice(&format!(
                "this standalone is compiled from the npm package of {}: it is not an official archive",
                package.target
            ));
        }
        self.start_target(standalone, cache, package.wait_timeout)
    }
}

/// `spec` if the user named one, or else the newest recorded release.
pub fn get_spec_or_newest(spec: Option<TargetSpec>, ledger: &Ledger) -> Result<TargetSpec> {
    spec.or_else(|| ledger.newest().cloned().map(TargetSpec::Release)).context("the ledger has no release: name a Pi")
}

/// Call before resolving `spec`, which already runs an executable.
pub fn verify_checksum(spec: &TargetSpec, checksum: Option<Checksum>) -> Result<()> {
    match (spec, checksum) {
        (_, None) => Ok(()),
        (TargetSpec::Path(file), Some(checksum)) if !file.is_dir() => checksum.verify(file),
        _ => Err(UsageError(format!("a SHA-256 is for an archive or an executable, and {spec} is neither")).into()),
    }
}

/// The ways in which `target` differs from the release whose version it has.
pub fn list_caveats(target: &Target, ledger: &Ledger) -> Vec<String> {
    let mut differences = target.inexact.clone();
    let recorded_release = target.version.as_ref().and_then(|version| ledger.releases().get(version));
    if target.origin == TargetOrigin::Release && recorded_release.is_some_and(|it| it.integrity != target.integrity) {
        differences.push("its tarball is not the one that was recorded".into());
    }
    differences.iter().map(|difference| format_caveat(difference)).collect()
}

pub(crate) fn format_caveat(difference: &str) -> String {
    format!("inexact install: {difference}")
}

pub(crate) fn copy_embedded_files(directory: &Dir) -> FileTree {
    list_files(directory).into_iter().map(|file| (file.path().to_owned(), file.contents().to_vec())).collect()
}

fn parse_embedded_ledger<'a>(files: impl IntoIterator<Item = &'a File<'a>>) -> Result<Ledger> {
    parse_ledger(files.into_iter().map(|file| (file.path(), file.contents()))).context("could not read snapshots/")
}

fn list_files<'a>(directory: &'a Dir) -> Vec<&'a File<'a>> {
    let list_entry = |entry: &'a DirEntry| match entry {
        DirEntry::Dir(child) => list_files(child),
        DirEntry::File(file) => vec![file],
    };
    directory.entries().iter().flat_map(list_entry).collect()
}
