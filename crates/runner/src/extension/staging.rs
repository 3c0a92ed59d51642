//! A temporary copy of a local extension and its linked dependencies. Pi never sees the user's own directory.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pi_conformance_harness::install::{Cache, CacheEntry};
use pi_conformance_harness::process::TempDirectory;
use pi_conformance_harness::process::platform::link_dir;

use super::dependencies::{NODE_MODULES, resolve_dependencies};
use super::package_files::LocalPackage;

const MAX_STAGED_BYTES: u64 = 512 << 20;

/// Each file keeps its absolute path below the root of the copy, so that relative imports resolve as before.
pub(super) struct StagingDirectory {
    root: TempDirectory,
    /// The directories with the installed dependencies that the copy links to.
    pub dependency_directories: BTreeSet<PathBuf>,
    pub cache_entries: Vec<CacheEntry>,
    staged_bytes: u64,
}

impl StagingDirectory {
    /// Copies `package` and, recursively, the local packages that it depends on.
    pub fn create(package: LocalPackage, cache: &Cache, cache_root: &Path) -> Result<Self> {
        let root = dunce::canonicalize(env::temp_dir())
            .and_then(|parent| TempDirectory::create_in(&parent))
            .with_context(|| format!("could not create a directory in {}", env::temp_dir().display()))?;
        let mut staging =
            Self { root, dependency_directories: BTreeSet::new(), cache_entries: Vec::new(), staged_bytes: 0 };
        let mut visited_directories = BTreeSet::from([package.directory.clone()]);
        let mut links = Vec::new();
        let mut pending = vec![package];
        while let Some(package) = pending.pop() {
            staging.copy_package(&package)?;
            let dependencies = resolve_dependencies(&package, cache)?;
            staging.cache_entries.extend(dependencies.cache_entry);
            for (lookup_path, directory) in dependencies.installed {
                staging.add_dependency_directories(&directory);
                links.push((lookup_path, directory));
            }
            for (lookup_path, directory) in dependencies.linked {
                links.push((lookup_path, staging.get_staged_path(&directory)));
                if visited_directories.insert(directory.clone()) {
                    pending.push(LocalPackage::from_directory(&directory, cache_root)?);
                }
            }
        }
        // Last, so that no file is copied through a link into the user's own directories.
        for (lookup_path, target) in links {
            staging.create_link(&lookup_path, &target)?;
        }
        Ok(staging)
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    pub fn get_staged_path(&self, original_path: &Path) -> PathBuf {
        let names = original_path.components().filter(|component| matches!(component, Component::Normal(_)));
        self.path().join(names.collect::<PathBuf>())
    }

    /// The user's file that corresponds to `staged_path`, if it exists and was not copied.
    pub fn find_omitted_file(&self, staged_path: &Path) -> Option<PathBuf> {
        let original_path = Path::new("/").join(staged_path.strip_prefix(self.path()).ok()?);
        (original_path.exists() && !staged_path.exists()).then_some(original_path)
    }

    fn copy_package(&mut self, package: &LocalPackage) -> Result<()> {
        fs::create_dir_all(self.get_staged_path(&package.directory))?;
        for file in &package.files {
            let staged_path = self.get_staged_path(file);
            if staged_path.exists() {
                continue;
            }
            self.staged_bytes += fs::create_dir_all(staged_path.with_file_name(""))
                .and_then(|()| fs::copy(file, &staged_path))
                .with_context(|| format!("could not copy {} to {}", file.display(), self.path().display()))?;
            ensure!(
                self.staged_bytes <= MAX_STAGED_BYTES,
                "{} has more than {} MiB of files that git does not ignore: name the extension's own directory",
                package.directory.display(),
                MAX_STAGED_BYTES >> 20
            );
        }
        Ok(())
    }

    /// An installed package finds its own dependencies in each `node_modules` above it.
    fn add_dependency_directories(&mut self, package_directory: &Path) {
        let directories = package_directory.ancestors().map(|ancestor| ancestor.join(NODE_MODULES));
        self.dependency_directories.extend(directories.filter(|directory| directory.is_dir()));
    }

    fn create_link(&self, lookup_path: &Path, target: &Path) -> Result<()> {
        let link = self.get_staged_path(lookup_path);
        // Several packages can have the same hoisted dependency, and a link can already provide a nested one.
        let is_below_link = link.ancestors().take_while(|path| *path != self.path()).any(Path::is_symlink);
        if is_below_link || link.exists() {
            return Ok(());
        }
        fs::create_dir_all(link.with_file_name(""))
            .and_then(|()| link_dir(target, &link))
            .with_context(|| format!("could not link {} to {}", link.display(), target.display()))
    }
}
