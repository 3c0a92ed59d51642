//! A checkout of this repository, in which `record` and `check` work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use pi_conformance_ledger::{FileTree, INDEX_FILE, LedgerDirectory, read_file_tree};

use crate::exit::UsageError;
use crate::suite::{Suite, copy_embedded_files};

pub const CONTRACTS_DIRECTORY: &str = "tests/contracts";
const FIXTURES_DIRECTORY: &str = "fixtures";
const LEDGER_DIRECTORY: &str = "snapshots";

pub struct Checkout {
    root: PathBuf,
}

impl Checkout {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The checkout that contains the working directory.
    pub fn find() -> Option<Self> {
        let is_root = |directory: &&Path| {
            directory.join(LEDGER_DIRECTORY).join(INDEX_FILE).is_file() && directory.join(CONTRACTS_DIRECTORY).is_dir()
        };
        std::env::current_dir().ok()?.ancestors().find(is_root).map(Self::new)
    }

    pub fn require(subcommand: &str) -> Result<Self, UsageError> {
        Self::find().ok_or_else(|| UsageError(format!("`{subcommand}` works only in a checkout of pi-conformance")))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn ledger_directory(&self) -> LedgerDirectory {
        LedgerDirectory::new(self.root.join(LEDGER_DIRECTORY))
    }

    /// One message for each file of contracts that is not compiled.
    pub fn list_undeclared_contract_modules(&self) -> Result<Vec<String>> {
        self.list_undeclared_modules(CONTRACTS_DIRECTORY, "lib.rs")
    }

    /// One message for each Rust file in `crate_directory` that its parent module does not declare.
    pub fn list_undeclared_modules(&self, crate_directory: &str, root_file: &str) -> Result<Vec<String>> {
        let files = select_module_files(read_file_tree(&self.root.join(crate_directory))?);
        let mut declarations_by_parent = BTreeMap::new();
        let mut messages = Vec::new();
        for path in files.keys().filter(|path| *path != Path::new(root_file)) {
            let module = if path.ends_with("mod.rs") { get_parent(path).to_owned() } else { path.with_extension("") };
            let name = module.file_name().unwrap_or_default().to_string_lossy();
            let parent_file = find_module_file(get_parent(&module), &files, root_file);
            let declarations = declarations_by_parent
                .entry(parent_file.clone())
                .or_insert_with(|| list_declared_modules(files.get(&parent_file).map_or(&[], Vec::as_slice)));
            if declarations.as_ref().is_some_and(|names| !names.contains(&*name)) {
                messages.push(format!(
                    "{crate_directory}/{} is not compiled: add `mod {name};` to {crate_directory}/{}",
                    path.display(),
                    parent_file.display()
                ));
            }
        }
        Ok(messages)
    }

    /// Fails if a file of contracts is not compiled.
    pub fn verify_modules_are_declared(&self) -> Result<()> {
        let messages = self.list_undeclared_contract_modules()?;
        if messages.is_empty() { Ok(()) } else { bail!(messages.join("\n")) }
    }

    /// Fails unless `suite` has this checkout's contracts and fixtures.
    pub fn verify_build_is_current(&self, suite: &Suite, subcommand: &str) -> Result<()> {
        let trees = [
            (
                CONTRACTS_DIRECTORY,
                select_module_files(copy_embedded_files(suite.sources)),
                select_module_files(read_file_tree(&self.root.join(CONTRACTS_DIRECTORY))?),
            ),
            (
                FIXTURES_DIRECTORY,
                copy_embedded_files(&suite.fixtures),
                read_file_tree(&self.root.join(FIXTURES_DIRECTORY))?,
            ),
        ];
        for (directory, embedded, on_disk) in trees {
            let mut paths = embedded.keys().chain(on_disk.keys());
            if let Some(path) = paths.find(|path| embedded.get(*path) != on_disk.get(*path)) {
                let path = path.display();
                bail!("this executable was built from another {directory}/{path}: use `cargo run -- {subcommand}`");
            }
        }
        Ok(())
    }
}

/// Leaves out the manifest, the build script, and what editors put beside a file.
fn select_module_files(mut files: FileTree) -> FileTree {
    files.retain(|path, _| {
        let is_hidden = path.iter().any(|segment| segment.to_string_lossy().starts_with('.'));
        path.extension() == Some("rs".as_ref()) && path != Path::new("build.rs") && !is_hidden
    });
    files
}

fn get_parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn find_module_file(module: &Path, files: &FileTree, root_file: &str) -> PathBuf {
    if module.as_os_str().is_empty() {
        return root_file.into();
    }
    Some(module.with_extension("rs")).filter(|path| files.contains_key(path)).unwrap_or_else(|| module.join("mod.rs"))
}

/// None if `source` has a syntax error, which the compiler reports.
fn list_declared_modules(source: &[u8]) -> Option<BTreeSet<String>> {
    let items = syn::parse_file(&String::from_utf8_lossy(source)).ok()?.items.into_iter();
    let names = items.filter_map(|item| match item {
        syn::Item::Mod(module) => Some(module.ident.to_string()),
        _ => None,
    });
    Some(names.collect())
}
