//! Detects faults of the machine that would otherwise look like faults of Pi.

use std::path::Path;
use std::sync::RwLock;
use std::thread;

use super::error::{SessionError, SessionResult};
use crate::process::platform;

/// Pi names a session directory after the whole working directory, and a file name has at most 255 bytes.
const MAX_TEMP_PATH_BYTES: usize = 160;
const MIN_FREE_BYTES: u64 = 32 << 20;
/// More threads and processes than a Pi with its tools uses.
const MIN_FREE_THREADS: usize = 64;

/// What Node, Bun and shells print when a system resource is exhausted.
const EXHAUSTION_MESSAGES: [&str; 11] = [
    "ENOSPC",
    "EDQUOT",
    "EAGAIN",
    "EMFILE",
    "ENFILE",
    "ENOMEM",
    "No space left on device",
    "Resource temporarily unavailable",
    "Too many open files",
    "Cannot allocate memory",
    "uv_thread_create",
];

pub(super) fn check_temp_path_length(parent: &Path) -> SessionResult<()> {
    match parent.as_os_str().len() {
        ..=MAX_TEMP_PATH_BYTES => Ok(()),
        length => Err(SessionError::Machine(format!(
            "the path of TMPDIR has {length} bytes, and Pi's session files need one of at most {MAX_TEMP_PATH_BYTES}"
        ))),
    }
}

pub(super) fn check_free_space(directory: &Path) -> SessionResult<()> {
    match platform::get_free_bytes(directory) {
        Some(free_bytes @ ..MIN_FREE_BYTES) => Err(SessionError::Machine(format!(
            "TMPDIR ({}) has {} KiB of free space, and a test needs {} MiB",
            directory.display(),
            free_bytes >> 10,
            MIN_FREE_BYTES >> 20
        ))),
        _ => Ok(()),
    }
}

pub(super) fn check_output_for_exhaustion(output: &[u8]) -> SessionResult<()> {
    match EXHAUSTION_MESSAGES.iter().find(|message| memchr::memmem::find(output, message.as_bytes()).is_some()) {
        Some(message) => Err(SessionError::Machine(format!("a system resource is exhausted: Pi reported {message}"))),
        None => Ok(()),
    }
}

/// Pi does not report every failed spawn, so this tests the process limit directly.
pub(crate) fn check_process_limit() -> SessionResult<()> {
    let release = RwLock::new(());
    thread::scope(|scope| {
        let _blocks_threads = release.write();
        for _ in 0..MIN_FREE_THREADS {
            thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, || drop(release.read())).map_err(
                |error| {
                    SessionError::Machine(format!(
                        "the process limit leaves fewer than {MIN_FREE_THREADS} threads: {error}"
                    ))
                },
            )?;
        }
        Ok(())
    })
}
