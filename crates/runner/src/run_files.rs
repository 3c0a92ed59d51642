//! The files that runs write into the cache directory, beside its entries.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use pi_conformance_harness::install::{Cache, Node};

/// A child directory of the cache root, and how to recognise the files that this program writes there.
pub struct RunFileKind {
    pub name: &'static str,
    pub suffix: &'static str,
    /// The noun for one file in `cache list`.
    pub noun: &'static str,
    /// How long after its last modification a file may still be in use.
    retention: Duration,
    /// Receives the path, and the file name without `suffix`.
    is_owned: fn(&Path, &str) -> bool,
}

/// One directory for each failure.
pub const EVIDENCE: RunFileKind = RunFileKind {
    name: "evidence",
    suffix: ".run",
    noun: "failure",
    retention: Duration::ZERO,
    is_owned: is_evidence_directory,
};
/// For each nextest run, the target that it resolved and the results that gates depend on. No run takes a day.
pub const RUNS: RunFileKind = RunFileKind {
    name: "runs",
    suffix: ".target",
    noun: "note",
    retention: Duration::from_hours(24),
    is_owned: is_nextest_run_file,
};
pub const NODE_PROBES: RunFileKind = RunFileKind {
    name: Node::PROBE_DIRECTORY,
    suffix: Node::PROBE_SUFFIX,
    noun: "note",
    retention: Duration::ZERO,
    is_owned: is_node_probe_file,
};

pub struct RunFile {
    pub path: PathBuf,
    pub in_use: bool,
    age: Duration,
}

impl RunFileKind {
    pub fn get_directory(&self, cache: &Cache) -> PathBuf {
        cache.root().join(self.name)
    }

    /// Only the files that this program wrote: `PI_CONFORMANCE_CACHE` may name a directory that has others.
    pub fn list_newest_first(&self, cache: &Cache) -> Vec<RunFile> {
        let directory = self.get_directory(cache);
        if directory.is_symlink() {
            return Vec::new();
        }
        let children = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(children.filter_map(|child| self.recognize_file(child.path())));
        files.sort_by_key(|file| file.age);
        files
    }

    fn recognize_file(&self, path: PathBuf) -> Option<RunFile> {
        let stem = path.file_name()?.to_str()?.strip_suffix(self.suffix)?;
        if path.is_symlink() || !(self.is_owned)(&path, stem) {
            return None;
        }
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        Some(RunFile { path, in_use: age < self.retention, age })
    }
}

impl RunFile {
    pub fn remove(&self) -> io::Result<()> {
        if self.path.is_dir() { fs::remove_dir_all(&self.path) } else { fs::remove_file(&self.path) }
    }
}

/// `<contract id>-<6 random characters>`, with a transcript of Pi in it.
fn is_evidence_directory(path: &Path, stem: &str) -> bool {
    let has_random_suffix = stem.rsplit_once('-').is_some_and(|(_, suffix)| suffix.len() == 6);
    let mut children = fs::read_dir(path).into_iter().flatten().flatten();
    has_random_suffix && children.any(|child| child.file_name().to_string_lossy().ends_with(".transcript.jsonl"))
}

/// The name starts with nextest's run id, which is a UUID.
fn is_nextest_run_file(path: &Path, stem: &str) -> bool {
    let groups = Vec::from_iter(stem.split('.').next().unwrap_or(stem).split('-'));
    let is_uuid = groups.iter().map(|group| group.len()).eq([8, 4, 4, 4, 12]) && is_hexadecimal(&groups.concat());
    is_uuid && path.is_file()
}

fn is_node_probe_file(path: &Path, stem: &str) -> bool {
    stem.len() == 16 && is_hexadecimal(stem) && path.is_file()
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
