//! A reader for Electron's asar archives.
//!
//! The `asar` crate loads a whole archive into memory, and depends on a command-line parser and several macros.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

/// The limit of Linux for resolving one path.
const MAX_SYMLINKS: usize = 40;

pub(crate) struct AsarArchive {
    /// The canonical path of the archive.
    pub path: PathBuf,
    root: AsarEntry,
    data_offset: u64,
}

/// A directory, a symbolic link or a file in the header.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct AsarEntry {
    /// The children of a directory.
    pub files: Option<BTreeMap<String, AsarEntry>>,
    /// Whether the file is stored in `<archive>.unpacked` instead of the archive.
    pub unpacked: bool,
    /// The target of a link, relative to the root of the archive.
    link: Option<PathBuf>,
    offset: String,
    size: u64,
}

pub(crate) struct ResolvedEntry<'a> {
    /// Relative to the root of the archive, without links.
    pub real_path: PathBuf,
    pub entry: &'a AsarEntry,
}

impl AsarArchive {
    /// Four little-endian words precede the JSON header: the second is its padded length, the fourth its length.
    pub fn open(path: &Path) -> io::Result<AsarArchive> {
        let mut file = File::open(path)?;
        let mut words = [[0; 4]; 4];
        file.read_exact(words.as_flattened_mut())?;
        let [_, padded_length, _, header_length] = words.map(|word| u64::from(u32::from_le_bytes(word)));
        let mut header = Vec::new();
        file.take(header_length).read_to_end(&mut header)?;
        let root = serde_json::from_slice(&header)?;
        Ok(AsarArchive { path: dunce::canonicalize(path)?, root, data_offset: 8 + padded_length })
    }

    pub fn resolve_path(&self, path: &Path) -> Option<ResolvedEntry<'_>> {
        self.follow_path(path, &mut { MAX_SYMLINKS })
    }

    /// Like [`AsarArchive::resolve_path`], but `None` for a directory.
    pub fn resolve_file(&self, path: &Path) -> Option<ResolvedEntry<'_>> {
        self.resolve_path(path).filter(|resolved| resolved.entry.files.is_none())
    }

    pub fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let ResolvedEntry { real_path, entry } = self.resolve_file(path).ok_or(io::ErrorKind::NotFound)?;
        if entry.unpacked {
            return fs::read(self.get_unpacked_path(&real_path));
        }
        let offset: u64 = entry.offset.parse().map_err(io::Error::other)?;
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.data_offset.saturating_add(offset)))?;
        let mut bytes = Vec::new();
        let length = file.take(entry.size).read_to_end(&mut bytes)?;
        if length as u64 == entry.size { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    pub fn get_unpacked_path(&self, real_path: &Path) -> PathBuf {
        self.path.with_added_extension("unpacked").join(real_path)
    }

    /// All recursive calls share `remaining_links`, so links that refer to each other cannot take exponential time.
    fn follow_path(&self, path: &Path, remaining_links: &mut usize) -> Option<ResolvedEntry<'_>> {
        let mut current = ResolvedEntry { real_path: PathBuf::new(), entry: &self.root };
        for component in path.components() {
            current = match component {
                Component::CurDir => current,
                Component::ParentDir => self.follow_path(current.real_path.parent()?, remaining_links)?,
                Component::Normal(name) => {
                    let child = current.entry.files.as_ref()?.get(name.to_str()?)?;
                    match &child.link {
                        Some(target) => {
                            *remaining_links = remaining_links.checked_sub(1)?;
                            self.follow_path(target, remaining_links)?
                        }
                        None => ResolvedEntry { real_path: current.real_path.join(name), entry: child },
                    }
                }
                Component::RootDir | Component::Prefix(_) => return None,
            };
        }
        Some(current)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    const DATA: &[u8] = b"0123456789";

    fn encode_archive(header: &Value) -> Vec<u8> {
        let header = header.to_string();
        let length = header.len() as u32;
        let words = [4, length + 8, length + 4, length].map(u32::to_le_bytes);
        [words.as_flattened(), header.as_bytes(), DATA].concat()
    }

    fn read_from_archive(archive: &[u8], path: &str) -> io::Result<Vec<u8>> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, archive)?;
        AsarArchive::open(file.path())?.read_file(Path::new(path))
    }

    fn build_valid_archive() -> Vec<u8> {
        let files =
            json!({"directory": {"files": {"file": {"offset": "2", "size": 3}}}, "link": {"link": "directory"}});
        encode_archive(&json!({ "files": files }))
    }

    fn generate_entries() -> impl Strategy<Value = Value> {
        let sizes = prop_oneof![0..20u64, Just(u64::MAX)];
        let file =
            ("-?[0-9]{0,2}|[0-9]{19,21}", sizes).prop_map(|(offset, size)| json!({"offset": offset, "size": size}));
        let link = "/?((a|b|\\.\\.)/){0,6}".prop_map(|target| json!({ "link": target }));
        prop_oneof![file, link].prop_recursive(3, 12, 2, |child| {
            (child.clone(), child).prop_map(|(first, second)| json!({"files": {"a": first, "b": second}}))
        })
    }

    #[test]
    fn reads_a_file_through_a_link() {
        assert_eq!(read_from_archive(&build_valid_archive(), "link/../link/file").unwrap(), b"234");
    }

    #[test]
    fn links_that_expand_exponentially_reach_the_limit() {
        let mut files = json!({"0": {"link": "."}, "file": {"offset": "0", "size": 1}});
        for level in 1..MAX_SYMLINKS {
            files[level.to_string()] = json!({"link": format!("{0}/{0}/{0}", level - 1)});
        }
        let archive = encode_archive(&json!({ "files": files }));
        assert_eq!(read_from_archive(&archive, "2/file").unwrap(), b"0");
        assert_eq!(read_from_archive(&archive, "39/file").unwrap_err().kind(), io::ErrorKind::NotFound);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_corrupt_archive_yields_an_error_or_its_own_bytes(index: Index, byte: u8, truncate: bool) {
            let mut archive = build_valid_archive();
            let position = index.index(archive.len());
            if truncate { archive.truncate(position) } else { archive[position] = byte }
            if let Ok(bytes) = read_from_archive(&archive, "link/file") {
                prop_assert!(memchr::memmem::find(&archive, &bytes).is_some());
            }
        }

        #[test]
        fn a_malformed_header_yields_an_error_or_data(root in generate_entries(), path in "((a|b|\\.\\.)/){0,4}") {
            if let Ok(bytes) = read_from_archive(&encode_archive(&root), &path) {
                prop_assert!(memchr::memmem::find(DATA, &bytes).is_some());
            }
        }
    }
}
