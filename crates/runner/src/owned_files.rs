//! Outputs at paths that the user names. An existing file is replaced or deleted only if it is recognised as an
//! earlier output of the same kind.
//!
//! Claim every output before the work starts. A path that holds anything else is a [`UsageError`].

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::exit::UsageError;

/// No output is larger, so a larger file is rejected without being read into memory.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// A kind of output file, and how to recognise one that this or an earlier version wrote.
pub struct OutputKind {
    /// With its article, for error messages: "a JUnit report".
    pub description: &'static str,
    pub matches_content: fn(&str) -> bool,
}

/// A writable path that is absent, empty, a stream such as `/dev/stdout`, or an earlier output.
#[derive(Debug)]
pub struct OwnedFile {
    path: PathBuf,
    is_stream: bool,
}

impl OwnedFile {
    /// Checks that `path` may be replaced and can be written, and creates its parent directories.
    /// A symlink is followed, and stays in place.
    pub fn from_output_path(path: &Path, kind: &OutputKind) -> Result<Self> {
        if is_stream(path) {
            return Ok(Self { path: path.to_owned(), is_stream: true });
        }
        let is_replaceable =
            is_replaceable(path, kind).with_context(|| format!("could not read {}", path.display()))?;
        if !is_replaceable {
            return Err(build_refusal(path, kind.description).into());
        }
        Self::check_writable(path).with_context(|| format!("could not write {}", path.display()))
    }

    /// Replaces the file atomically, so that a killed run leaves either the old or the new content.
    pub fn write(&self, content: impl AsRef<[u8]>) -> Result<()> {
        self.write_bytes(content.as_ref()).with_context(|| format!("could not write {}", self.path.display()))
    }

    /// Deletes the earlier output, if there is one, so that it cannot be taken for the result of this run.
    pub fn remove(&self) -> Result<()> {
        if self.is_stream || !self.path.exists() {
            return Ok(());
        }
        fs::remove_file(&self.path).with_context(|| format!("could not remove {}", self.path.display()))
    }

    fn check_writable(path: &Path) -> io::Result<Self> {
        let file = Self { path: resolve_symlinks(path)?, is_stream: false };
        fs::create_dir_all(file.parent_directory())?;
        file.create_temporary_file()?;
        if file.path.exists() {
            // A rename would replace a read-only file too.
            fs::OpenOptions::new().append(true).open(&file.path)?;
        }
        Ok(file)
    }

    fn write_bytes(&self, content: &[u8]) -> io::Result<()> {
        if self.is_stream {
            return fs::OpenOptions::new().append(true).open(&self.path)?.write_all(content);
        }
        let mut temporary_file = self.create_temporary_file()?;
        temporary_file.write_all(content)?;
        if let Ok(metadata) = fs::metadata(&self.path) {
            temporary_file.as_file().set_permissions(metadata.permissions())?;
        }
        temporary_file.persist(&self.path)?;
        Ok(())
    }

    fn create_temporary_file(&self) -> io::Result<NamedTempFile> {
        // `File::create_new` applies the umask, where tempfile's default mode is 0600.
        tempfile::Builder::new()
            .prefix(".pi-conformance-")
            .make_in(self.parent_directory(), |path| fs::File::create_new(path))
    }

    fn parent_directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// A directory that is absent or holds only files that an earlier run wrote.
#[derive(Debug)]
pub struct OwnedDirectory {
    path: PathBuf,
}

impl OwnedDirectory {
    /// `is_output` receives the path, relative to `path`, of each file in the directory. A symlink is never an output.
    pub fn from_output_path(path: &Path, description: &str, is_output: impl Fn(&Path) -> bool) -> Result<Self> {
        let directory = Self { path: std::path::absolute(path)? };
        match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_dir() => {}
            Ok(_) => return Err(build_refusal(path, description).into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(directory),
            Err(error) => return Err(error).with_context(|| format!("could not read {}", path.display())),
        }
        for entry in walkdir::WalkDir::new(path) {
            let entry = entry.with_context(|| format!("could not read {}", path.display()))?;
            let file_type = entry.file_type();
            let is_recognised =
                file_type.is_dir() || file_type.is_file() && is_output(entry.path().strip_prefix(path)?);
            if !is_recognised {
                return Err(build_refusal(entry.path(), description).into());
            }
        }
        Ok(directory)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Deletes the directory and its content, if it exists.
    pub fn remove(&self) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        fs::remove_dir_all(&self.path).with_context(|| format!("could not remove {}", self.path.display()))
    }
}

fn build_refusal(path: &Path, description: &str) -> UsageError {
    UsageError(format!(
        "refusing to overwrite {}: it is not {description} written by pi-conformance. Move it or choose another path",
        path.display()
    ))
}

/// A device, a pipe or one of this process's descriptors, which is written to and never replaced.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|prefix| path.starts_with(prefix));
    is_descriptor || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

fn is_replaceable(path: &Path, kind: &OutputKind) -> io::Result<bool> {
    if !path.exists() {
        return Ok(true);
    }
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() || metadata.len() > MAX_OUTPUT_BYTES {
        return Ok(false);
    }
    let content = fs::read(path)?;
    // An empty file, such as one from `mktemp`, has nothing to lose.
    Ok(content.is_empty() || str::from_utf8(&content).is_ok_and(kind.matches_content))
}

/// Unlike `fs::canonicalize`, this accepts a path or a symlink target that does not exist yet.
fn resolve_symlinks(path: &Path) -> io::Result<PathBuf> {
    const MAX_SYMLINK_DEPTH: usize = 40;
    let mut resolved = std::path::absolute(path)?;
    for _ in 0..MAX_SYMLINK_DEPTH {
        let Ok(target) = fs::read_link(&resolved) else { return Ok(resolved) };
        resolved.pop();
        resolved.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: OutputKind =
        OutputKind { description: "a report", matches_content: |text| text.starts_with("report") };

    #[rstest::rstest]
    #[case::earlier_output("report 1")]
    #[case::empty_file("")]
    fn replaces_the_file_and_leaves_no_temporary_file(#[case] existing_content: &str) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("output");
        fs::write(&path, existing_content).unwrap();

        OwnedFile::from_output_path(&path, &REPORT).unwrap().write("report 2").unwrap();

        assert_eq!(fs::read_to_string(&path).unwrap(), "report 2");
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }

    #[test]
    fn rejects_an_unrecognised_file_and_a_directory() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("output");
        fs::write(&path, "notes").unwrap();

        assert!(OwnedFile::from_output_path(&path, &REPORT).unwrap_err().is::<UsageError>());
        assert!(OwnedFile::from_output_path(directory.path(), &REPORT).unwrap_err().is::<UsageError>());
        assert_eq!(fs::read_to_string(&path).unwrap(), "notes");
    }

    #[test]
    fn detects_an_unwritable_path_when_it_is_claimed() {
        let file = NamedTempFile::new().unwrap();

        let error = OwnedFile::from_output_path(&file.path().join("output"), &REPORT).unwrap_err();

        assert!(error.to_string().starts_with("could not write"), "{error}");
    }

    #[cfg(unix)]
    #[test]
    fn writes_through_a_symlink_after_removing_its_target() {
        let directory = tempfile::tempdir().unwrap();
        let link = directory.path().join("link");
        fs::write(directory.path().join("target"), "report 1").unwrap();
        std::os::unix::fs::symlink("target", &link).unwrap();

        OwnedFile::from_output_path(&link, &REPORT).unwrap().remove().unwrap();
        OwnedFile::from_output_path(&link, &REPORT).unwrap().write("report 2").unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&link).unwrap(), "report 2");
    }

    #[test]
    fn rejects_a_directory_with_one_unrecognised_file() {
        let directory = tempfile::tempdir().unwrap();
        let open_directory =
            || OwnedDirectory::from_output_path(directory.path(), "a log", |file| file == Path::new("run.log"));
        fs::write(directory.path().join("run.log"), "").unwrap();
        assert!(open_directory().is_ok());

        fs::write(directory.path().join("notes.txt"), "").unwrap();

        assert!(open_directory().unwrap_err().to_string().contains("notes.txt"));
    }
}
