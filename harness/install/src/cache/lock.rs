//! Advisory file locks. Lock files are never deleted: two processes could then lock different files with one path.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

#[derive(Debug)]
pub(super) struct FileLock(File);

impl FileLock {
    pub fn acquire_shared(path: &Path) -> io::Result<FileLock> {
        let file = open_lock_file(path)?;
        file.lock_shared()?;
        Ok(FileLock(file))
    }

    pub fn acquire_exclusive(path: &Path) -> io::Result<FileLock> {
        let file = open_lock_file(path)?;
        file.lock()?;
        Ok(FileLock(file))
    }

    /// `None` if the file is locked.
    pub fn try_acquire_exclusive(path: &Path) -> io::Result<Option<FileLock>> {
        let file = open_lock_file(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(FileLock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for FileLock {
    /// Closing is not enough: a child that another thread has forked shares the descriptor until it calls exec.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

/// An existing lock file can be locked in a read-only cache too.
fn open_lock_file(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| File::options().read(true).append(true).create(true).open(path))
        .or_else(|error| File::open(path).map_err(|_| error))
}

pub(super) fn is_read_only_error(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}
