//! The temporary directories of one Pi.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use walkdir::WalkDir;

use super::error::{ActionContext, SessionResult};
use crate::json::parse_records;
use crate::process::platform;

/// Holds `home`, `agent` (Pi's own directory), `project` (the working directory) and `tmp`. Paths are relative to it.
#[derive(Clone)]
pub struct ProfileDirectory(PathBuf);

impl ProfileDirectory {
    pub(super) fn create(root: PathBuf) -> SessionResult<Self> {
        // Pi and its tools search no higher than the root of a repository for skills and `.gitignore` files.
        for directory in ["home", "agent", "project/.git", "tmp"] {
            fs::create_dir_all(root.join(directory)).with_action("create a profile")?;
        }
        Ok(Self(root))
    }

    /// The variables that direct Pi to these directories instead of the user's.
    pub(super) fn list_variables(&self) -> Vec<(OsString, OsString)> {
        let mut variables = vec![("PI_TELEMETRY".into(), "0".into())];
        let directories = [("HOME", "home"), ("TMPDIR", "tmp"), ("PI_CODING_AGENT_DIR", "agent")];
        for (name, directory) in directories.iter().chain(platform::DIRECTORY_VARIABLES) {
            variables.push((name.into(), self.resolve_path(directory).into()));
        }
        variables.extend(platform::SYSTEM_VARIABLES.iter().filter_map(|name| Some((name.into(), env::var_os(name)?))));
        variables
    }

    pub fn resolve_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.join(path)
    }

    pub fn write_file(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> SessionResult<()> {
        let path = self.resolve_path(path);
        let result = fs::create_dir_all(path.parent().unwrap_or(&self.0)).and_then(|()| fs::write(&path, content));
        result.with_action(format_args!("write {}", path.display()))
    }

    /// None when there is no such file.
    pub fn read_bytes(&self, path: impl AsRef<Path>) -> SessionResult<Option<Vec<u8>>> {
        let path = self.resolve_path(path);
        path.is_file().then(|| fs::read(&path)).transpose().with_action(format_args!("read {}", path.display()))
    }

    /// The records of a JSON Lines file; none when there is no such file.
    pub fn read_records(&self, path: impl AsRef<Path>) -> SessionResult<Vec<Value>> {
        Ok(parse_records(&self.read_bytes(path)?.unwrap_or_default()))
    }

    /// The entries of the newest session file; none before there is one.
    pub fn read_session(&self) -> SessionResult<Vec<Value>> {
        self.list_files("agent/sessions").last().map_or(Ok(Vec::new()), |file| self.read_records(file))
    }

    /// Every file below `directory`, sorted, as paths relative to the profile.
    pub fn list_files(&self, directory: &str) -> Vec<PathBuf> {
        let entries = WalkDir::new(self.resolve_path(directory)).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Some(entry.path().strip_prefix(&self.0).ok()?.to_owned())).collect()
    }
}
