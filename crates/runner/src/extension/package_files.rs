//! Selects the files of a local package that an extension may need, and none that are private to its author.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ignore::WalkBuilder;

use super::imports::{ImportGraph, PackageImport, is_module, normalize_path, resolve_module};
use super::manifest::{ExtensionManifest, MANIFEST_FILE};

/// Pi loads these from a directory that has no `pi.extensions`.
const CONVENTIONAL_ENTRIES: [&str; 3] = ["index.ts", "index.js", "extensions"];

pub(super) struct LocalPackage {
    pub directory: PathBuf,
    pub manifest: ExtensionManifest,
    /// Absolute paths. Relative imports can lead outside `directory`.
    pub files: BTreeSet<PathBuf>,
    pub imported_packages: BTreeSet<PackageImport>,
}

impl LocalPackage {
    /// Selects every file that is not hidden, ignored by git or behind a symlink that leaves `directory`.
    /// Such a file is selected only if it is imported, or if the manifest names it, as it does a build output.
    pub fn from_directory(directory: &Path, cache_root: &Path) -> Result<Self> {
        let manifest = ExtensionManifest::read(directory)?;
        let mut walker = PackageWalker { package_directory: directory, cache_root, selected_paths: BTreeSet::new() };
        walker.select_tree(directory)?;
        for path in manifest.list_declared_paths() {
            walker.select_declared_path(&normalize_path(&directory.join(path)))?;
        }
        let mut files: BTreeSet<PathBuf> = walker.selected_paths.into_iter().filter(|path| path.is_file()).collect();
        files.extend(Some(directory.join(MANIFEST_FILE)).filter(|path| path.is_file()));

        let mut entries = Vec::new();
        for path in manifest.list_entry_paths().into_iter().chain(CONVENTIONAL_ENTRIES.map(PathBuf::from)) {
            let path = normalize_path(&directory.join(path));
            entries.extend(resolve_module(&path));
            if path.starts_with(directory) {
                entries.extend(files.iter().filter(|file| file.starts_with(&path) && is_module(file)).cloned());
            }
        }
        let imports = ImportGraph::from_entries(entries);
        files.extend(imports.files);
        Ok(Self { directory: directory.to_owned(), manifest, files, imported_packages: imports.packages })
    }

    /// For an `entry` that merely lies inside a project. Of the project, only what `entry` imports is selected, and
    /// the manifest, which decides the module format.
    pub fn from_unrelated_project(directory: &Path, entry: &Path, cache_root: &Path) -> Result<Self> {
        let project = Self {
            directory: directory.to_owned(),
            manifest: ExtensionManifest::read(directory)?,
            files: Some(directory.join(MANIFEST_FILE)).filter(|path| path.is_file()).into_iter().collect(),
            imported_packages: BTreeSet::new(),
        };
        let mut package = project.with_entry(entry, cache_root)?;
        let ExtensionManifest { dependencies, optional_dependencies, peer_dependencies, .. } = &mut package.manifest;
        for section in [dependencies, optional_dependencies, peer_dependencies] {
            section.retain(|name, _| package.imported_packages.iter().any(|import| import.name == *name));
        }
        Ok(package)
    }

    /// Adds `entry`, which is a file or a directory in this package, and what it imports.
    pub fn with_entry(mut self, entry: &Path, cache_root: &Path) -> Result<Self> {
        let mut entries = vec![entry.to_owned()];
        if entry.is_dir() {
            let files = Self::from_directory(entry, cache_root)?.files;
            entries = files.iter().filter(|file| is_module(file)).cloned().collect();
            self.files.extend(files);
        }
        let imports = ImportGraph::from_entries(entries);
        self.files.extend(imports.files);
        self.imported_packages.extend(imports.packages);
        Ok(self)
    }
}

struct PackageWalker<'a> {
    package_directory: &'a Path,
    cache_root: &'a Path,
    /// Files and directories.
    selected_paths: BTreeSet<PathBuf>,
}

impl PackageWalker<'_> {
    /// `root` itself is selected even if it is hidden or ignored.
    fn select_tree(&mut self, root: &Path) -> Result<()> {
        let filter =
            PathFilter { package_directory: self.package_directory.into(), cache_root: self.cache_root.into() };
        if !filter.accepts(root) {
            return Ok(());
        }
        let mut builder = WalkBuilder::new(root);
        // The rules above a declared directory are the ones that its declaration overrides.
        builder.parents(root == self.package_directory).require_git(false).ignore(false).follow_links(true);
        for entry in builder.filter_entry(move |entry| filter.accepts(entry.path())).build() {
            match entry {
                Ok(entry) => _ = self.selected_paths.insert(entry.into_path()),
                // A symlink loop, a dangling symlink or an invalid ignore rule hides no file of the package.
                Err(error) if error.io_error().is_none_or(|error| error.kind() == std::io::ErrorKind::NotFound) => {}
                Err(error) => return Err(error).with_context(|| format!("could not list {}", root.display())),
            }
        }
        Ok(())
    }

    /// For `dist/index.js` this selects all of an ignored `dist`, which also has the assets of the build.
    fn select_declared_path(&mut self, path: &Path) -> Result<()> {
        if self.selected_paths.contains(path) || !path.starts_with(self.package_directory) {
            return Ok(());
        }
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        let unselected_ancestors = path.ancestors().take_while(|ancestor| !self.selected_paths.contains(*ancestor));
        let root = unselected_ancestors.filter(|ancestor| !is_hidden(ancestor)).last().unwrap_or(path);
        self.select_tree(root)
    }
}

struct PathFilter {
    package_directory: PathBuf,
    cache_root: PathBuf,
}

impl PathFilter {
    /// A symlink is accepted only if its target is a visible path in the package.
    fn accepts(&self, path: &Path) -> bool {
        let Ok(real_path) = dunce::canonicalize(path) else { return false };
        let Ok(relative_path) = real_path.strip_prefix(&self.package_directory) else { return false };
        let is_link_to_hidden_path =
            path.is_symlink() && relative_path.iter().any(|name| name.to_string_lossy().starts_with('.'));
        real_path != self.cache_root
            && !is_link_to_hidden_path
            && !relative_path.iter().any(|name| name == "node_modules")
    }
}
