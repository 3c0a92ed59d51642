//! The ledger in a checkout. Every write is atomic, so an interrupted `record` leaves a valid ledger.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::format::{
    FORMAT_1_EXTENSION, INDEX_FILE, ROW_EXTENSION, format_ledger, format_row, get_row_path, parse_ledger,
};
use crate::ledger::Ledger;
use crate::row::LedgerRow;

/// The prefix of working files beside the directory, which `.gitignore` lists.
const WORKING_FILE_PREFIX: &str = ".snapshots-";

/// File contents by relative path.
pub type FileTree = BTreeMap<PathBuf, Vec<u8>>;

pub struct LedgerDirectory {
    path: PathBuf,
}

impl LedgerDirectory {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    pub fn read(&self) -> Result<Ledger> {
        self.parse_files(&read_file_tree(&self.path)?)
    }

    /// Applies `edit` to the ledger as it is now, and writes the result in the current format.
    /// Files that are not part of a ledger are kept.
    pub fn update<T>(&self, edit: impl FnOnce(&mut Ledger) -> T) -> Result<T> {
        let _lock = self.acquire_lock()?;
        let old_files = read_file_tree(&self.path)?;
        let mut ledger = self.parse_files(&old_files)?;
        let result = edit(&mut ledger);

        let mut new_files = old_files.clone();
        new_files.retain(|path, _| !path.extension().is_some_and(|it| it == ROW_EXTENSION || it == FORMAT_1_EXTENSION));
        new_files.extend(format_ledger(&ledger).into_iter().map(|(path, text)| (path, text.into_bytes())));
        if new_files != old_files {
            self.replace_files(&new_files).with_context(|| format!("could not replace {}", self.path.display()))?;
        }
        Ok(result)
    }

    /// Rewrites the file of one row, and returns the new row. `edit` receives the row as it is now, or an empty one.
    /// The directory must have the current format, as it has after [`Self::update`].
    pub fn update_row(&self, id: &str, edit: impl FnOnce(&mut LedgerRow)) -> Result<LedgerRow> {
        let _lock = self.acquire_lock()?;
        let row_path = get_row_path(id);
        let mut files = FileTree::new();
        for path in [PathBuf::from(INDEX_FILE), row_path.clone()] {
            if self.path.join(&path).exists() {
                files.insert(path.clone(), fs::read(self.path.join(path))?);
            }
        }
        let mut ledger = self.parse_files(&files)?;
        let mut row = ledger.rows().get(id).cloned().unwrap_or_default();
        edit(&mut row);
        ledger.set_row(id, row);

        let row = ledger.rows()[id].clone();
        let path = self.path.join(row_path);
        self.replace_file(&path, &format_row(&row)).with_context(|| format!("could not write {}", path.display()))?;
        Ok(row)
    }

    /// A path beside the directory for a file that is not committed.
    pub fn get_working_file_path(&self, name: &str) -> PathBuf {
        self.path.with_file_name(format!("{WORKING_FILE_PREFIX}{name}"))
    }

    fn parse_files(&self, files: &FileTree) -> Result<Ledger> {
        let files = files.iter().map(|(path, content)| (path.as_path(), content.as_slice()));
        parse_ledger(files).with_context(|| format!("could not read the ledger in {}", self.path.display()))
    }

    fn acquire_lock(&self) -> Result<File> {
        let path = self.get_working_file_path("lock");
        let file = File::create(&path).with_context(|| format!("could not create {}", path.display()))?;
        file.lock()?;
        Ok(file)
    }

    fn replace_file(&self, path: &Path, text: &str) -> io::Result<()> {
        let staging_path = self.get_working_file_path("row");
        let mut staging_file = File::create(&staging_path)?;
        staging_file.write_all(text.as_bytes())?;
        staging_file.sync_data()?;
        fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
        fs::rename(staging_path, path)
    }

    fn replace_files(&self, files: &FileTree) -> io::Result<()> {
        let parent_directory = self.path.parent().unwrap_or(&self.path);
        let staging = tempfile::Builder::new().prefix(WORKING_FILE_PREFIX).tempdir_in(parent_directory)?;
        let new_directory = staging.path().join("new");
        for (relative_path, content) in files {
            let path = new_directory.join(relative_path);
            fs::create_dir_all(path.parent().unwrap_or(&new_directory))?;
            fs::write(&path, content)?;
        }
        replace_directory(&self.path, &new_directory)
    }
}

#[cfg(unix)]
fn replace_directory(old: &Path, new: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, old, CWD, new, RenameFlags::EXCHANGE)?)
}

#[cfg(windows)]
fn replace_directory(old: &Path, new: &Path) -> io::Result<()> {
    fs::rename(old, new.with_extension("old"))?;
    fs::rename(new, old)
}

pub fn read_file_tree(directory: &Path) -> Result<FileTree> {
    let mut files = FileTree::new();
    for entry in WalkDir::new(directory).follow_links(true) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.insert(entry.path().strip_prefix(directory)?.to_owned(), fs::read(entry.path())?);
        }
    }
    Ok(files)
}
