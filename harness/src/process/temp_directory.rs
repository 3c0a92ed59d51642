//! A temporary directory that is removed even if this process is killed.

use std::path::Path;
use std::process::{self, Child, Command, Stdio};
use std::{fs, io};

use tempfile::TempDir;

use super::platform;

pub(super) const CLEANUP_FLAG: &str = "--pi-conformance-cleanup";

pub struct TempDirectory {
    directory: TempDir,
    cleanup_process: Child,
}

impl TempDirectory {
    pub fn create_in(parent: &Path) -> io::Result<Self> {
        // Pi reports canonical paths, which the normalizer must recognise.
        let parent = dunce::canonicalize(parent)?;
        let directory = tempfile::Builder::new().prefix("pi-conformance-").rand_bytes(10).tempdir_in(parent)?;
        let mut command = Command::new(platform::get_own_executable()?);
        command.arg(CLEANUP_FLAG).arg(directory.path());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { cleanup_process: command.spawn()?, directory })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

impl Drop for TempDirectory {
    fn drop(&mut self) {
        // Waiting closes its stdin. If it has died, `directory` removes the files.
        let _ = self.cleanup_process.wait();
    }
}

/// Removes `directory` when stdin closes.
pub(super) fn run_cleanup_process(directory: &Path) -> ! {
    platform::leave_process_group();
    let _ = platform::survive_termination_signals();
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let _ = fs::remove_dir_all(directory);
    process::exit(0)
}
