//! The failure of an npm command.

use std::io;

/// npm exited with an error. Use `anyhow::Error::downcast_ref` to get it from the result of `run_npm`.
#[derive(Debug, thiserror::Error)]
#[error("npm {subcommand} failed:\n{stderr}")]
pub struct NpmError {
    pub subcommand: String,
    /// npm's error code, such as `E404`.
    pub code: Option<String>,
    pub stderr: String,
    /// Set for `ENOSPC`, so that callers detect a full disk as for their own writes.
    #[source]
    io_error: Option<io::Error>,
}

impl NpmError {
    /// For an npm that exited with an error.
    pub(super) fn new(subcommand: &str, stderr: &str) -> NpmError {
        let lines = Vec::from_iter(stderr.lines().filter(|line| !line.to_lowercase().starts_with("npm warn")));
        let code = lines
            .iter()
            .find_map(|line| line.strip_prefix("npm error code ").or_else(|| line.strip_prefix("npm ERR! code ")));
        NpmError::from_code(subcommand, code, lines.join("\n"))
    }

    /// npm exits with 0, and only warns, if the disk fills up while it extracts a package.
    pub(super) fn from_warnings(subcommand: &str, stderr: &str) -> Option<NpmError> {
        let warning = stderr.lines().find(|line| line.contains("TAR_ENTRY_ERROR ENOSPC"))?;
        Some(NpmError::from_code(subcommand, Some("ENOSPC"), warning.to_owned()))
    }

    fn from_code(subcommand: &str, code: Option<&str>, stderr: String) -> NpmError {
        let io_error = (code == Some("ENOSPC")).then(|| io::ErrorKind::StorageFull.into());
        NpmError { subcommand: subcommand.to_owned(), code: code.map(String::from), stderr, io_error }
    }

    /// Whether `error` is a response of the registry that it has no such package or version.
    pub fn is_not_found(error: &anyhow::Error) -> bool {
        NpmError::has_code(error, &["E404", "ETARGET", "ENOVERSIONS"])
    }

    pub(super) fn has_code(error: &anyhow::Error, codes: &[&str]) -> bool {
        let code = error.downcast_ref::<NpmError>().and_then(|error| error.code.as_deref());
        code.is_some_and(|code| codes.contains(&code))
    }
}
