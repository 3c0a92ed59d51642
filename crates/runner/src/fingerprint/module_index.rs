//! The items and imports of the contracts crate, and the resolution of a path to the items that it names.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use pi_conformance_ledger::FileTree;
use quote::ToTokens;
use syn::{ImplItem, Item, ItemImpl, Stmt, Type, UseTree};

use crate::fingerprint::rust_tokens::normalize_tokens;

/// The segments of a path. That of a module starts below the crate root.
pub type RustPath = Vec<String>;
/// An index into [`ModuleIndex::items`].
pub type ItemId = usize;

pub struct IndexedItem {
    pub module: RustPath,
    pub tokens: Vec<String>,
    pub kind: IndexedItemKind,
}

pub enum IndexedItemKind {
    Contract { name: String },
    Enum { variants: Vec<String> },
    Impl { self_type: RustPath, method_names: Vec<String> },
    Other,
}

#[derive(Default)]
struct ModuleScope {
    /// A name has several items if they are in different namespaces or behind `cfg`.
    items: BTreeMap<String, Vec<ItemId>>,
    imports: BTreeMap<String, Vec<RustPath>>,
    glob_imports: Vec<RustPath>,
}

enum Resolution {
    Module(RustPath),
    Item(ItemId),
}

#[derive(Default)]
pub struct ModuleIndex {
    pub items: Vec<IndexedItem>,
    modules: BTreeMap<RustPath, ModuleScope>,
    /// `macro_rules!` macros, whose scope is textual and not by module.
    macros: BTreeMap<String, Vec<ItemId>>,
    /// Every name that a module declares or imports. Most identifiers are not among them, and need no lookup.
    declared_names: HashSet<String>,
}

/// The lookups that are in progress, which glob imports can lead back to.
type LookupStack = BTreeSet<(RustPath, String)>;

impl ModuleIndex {
    pub fn parse(sources: &FileTree) -> Result<Self> {
        let mut index = Self::default();
        index.add_file(sources, &[])?;
        Ok(index)
    }

    /// The items of this crate that `path` names inside `module`. `Type::member` names `Type`.
    pub fn resolve_items(&self, module: &[String], path: &[String]) -> Vec<ItemId> {
        let resolutions = self.resolve_path(module, path, &mut LookupStack::new());
        let items = resolutions.into_iter().filter_map(|resolution| match resolution {
            Resolution::Item(item) => Some(item),
            Resolution::Module(_) => None,
        });
        let macros = path.last().and_then(|name| self.macros.get(name));
        items.chain(macros.into_iter().flatten().copied()).collect()
    }

    fn resolve_path(&self, module: &[String], path: &[String], stack: &mut LookupStack) -> Vec<Resolution> {
        let mut resolutions = vec![Resolution::Module(module.to_vec())];
        for segment in path {
            let resolve_segment = |resolution| match resolution {
                Resolution::Module(module) => self.resolve_name(&module, segment, stack),
                item @ Resolution::Item(_) => vec![item],
            };
            resolutions = resolutions.into_iter().flat_map(resolve_segment).collect();
        }
        resolutions
    }

    fn resolve_name(&self, module: &[String], name: &str, stack: &mut LookupStack) -> Vec<Resolution> {
        match name {
            "crate" => return vec![Resolution::Module(Vec::new())],
            "self" => return vec![Resolution::Module(module.to_vec())],
            "super" => return vec![Resolution::Module(module[..module.len().saturating_sub(1)].to_vec())],
            _ if !self.declared_names.contains(name) => return Vec::new(),
            _ => {}
        }
        let lookup = (module.to_vec(), name.to_owned());
        if !stack.insert(lookup.clone()) {
            return Vec::new();
        }
        let scope = &self.modules[module];
        let mut resolutions: Vec<Resolution> =
            scope.items.get(name).into_iter().flatten().copied().map(Resolution::Item).collect();
        for import in scope.imports.get(name).into_iter().flatten() {
            resolutions.extend(self.resolve_path(module, import, stack));
        }
        if resolutions.is_empty() {
            for glob_import in &scope.glob_imports {
                resolutions.extend(self.resolve_through_glob(module, glob_import, name, stack));
            }
        }
        let child_module = [module, &[name.to_owned()]].concat();
        if self.modules.contains_key(&child_module) {
            resolutions.push(Resolution::Module(child_module));
        }
        stack.remove(&lookup);
        resolutions
    }

    fn resolve_through_glob(
        &self,
        module: &[String],
        glob_import: &[String],
        name: &str,
        stack: &mut LookupStack,
    ) -> Vec<Resolution> {
        let mut resolutions = Vec::new();
        for source in self.resolve_path(module, glob_import, stack) {
            match source {
                Resolution::Module(source_module) => resolutions.extend(self.resolve_name(&source_module, name, stack)),
                Resolution::Item(item) => {
                    let kind = &self.items[item].kind;
                    if matches!(kind, IndexedItemKind::Enum { variants } if variants.iter().any(|it| it == name)) {
                        resolutions.push(source);
                    }
                }
            }
        }
        resolutions
    }

    fn add_file(&mut self, sources: &FileTree, module: &[String]) -> Result<()> {
        let directory: PathBuf = module.iter().collect();
        let directory_file = directory.join(if module.is_empty() { "lib.rs" } else { "mod.rs" });
        let file = sources.get_key_value(&directory_file).or(sources.get_key_value(&directory.with_extension("rs")));
        let (path, content) = file.with_context(|| format!("the module `{}` has no file", module.join("::")))?;
        let source = String::from_utf8_lossy(content).replace("\r\n", "\n");
        let syntax = syn::parse_file(&source).with_context(|| format!("could not parse {}", path.display()))?;
        self.add_module(sources, module, syntax.items)
    }

    fn add_module(&mut self, sources: &FileTree, module: &[String], items: Vec<Item>) -> Result<()> {
        let mut scope = ModuleScope::default();
        for item in items {
            match item {
                Item::Use(import) => scope.add_import(&[], &import.tree),
                Item::Mod(child) => {
                    let child_module = [module, &[child.ident.to_string()]].concat();
                    match child.content {
                        Some((_, child_items)) => self.add_module(sources, &child_module, child_items)?,
                        None => self.add_file(sources, &child_module)?,
                    }
                }
                item => self.add_item(module, &mut scope, item),
            }
        }
        self.declared_names.extend(scope.items.keys().chain(scope.imports.keys()).chain(module.last()).cloned());
        self.modules.insert(module.to_vec(), scope);
        Ok(())
    }

    fn add_item(&mut self, module: &[String], scope: &mut ModuleScope, mut item: Item) {
        let id = self.items.len();
        if let Some((name, visibility)) = get_declaration(&mut item) {
            *visibility = syn::Visibility::Inherited;
            scope.items.entry(name.to_string()).or_default().push(id);
        }
        let mut kind = IndexedItemKind::Other;
        match &item {
            Item::Fn(function) => {
                for statement in &function.block.stmts {
                    if let Stmt::Item(Item::Use(import)) = statement {
                        scope.add_import(&[], &import.tree);
                    }
                }
                if function.attrs.iter().any(|attribute| attribute.path().is_ident("contract")) {
                    kind = IndexedItemKind::Contract { name: function.sig.ident.to_string() };
                }
            }
            Item::Enum(enumeration) => {
                let variants = Vec::from_iter(enumeration.variants.iter().map(|variant| variant.ident.to_string()));
                self.declared_names.extend(variants.iter().cloned());
                kind = IndexedItemKind::Enum { variants };
            }
            Item::Impl(block) => kind = describe_impl(block),
            Item::Macro(syn::ItemMacro { ident: Some(name), .. }) => {
                self.macros.entry(name.to_string()).or_default().push(id);
            }
            _ => {}
        }
        self.items.push(IndexedItem {
            module: module.to_vec(),
            tokens: normalize_tokens(item.to_token_stream()),
            kind,
        });
    }
}

impl ModuleScope {
    fn add_import(&mut self, prefix: &[String], tree: &UseTree) {
        let extend_prefix = |segment: &syn::Ident| [prefix, &[segment.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(path) => return self.add_import(&extend_prefix(&path.ident), &path.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_import(prefix, tree)),
            UseTree::Glob(_) => return self.glob_imports.push(prefix.to_vec()),
            UseTree::Name(name) if name.ident == "self" => {
                (prefix.last().cloned().unwrap_or_default(), prefix.to_vec())
            }
            UseTree::Name(name) => (name.ident.to_string(), extend_prefix(&name.ident)),
            UseTree::Rename(rename) => (rename.rename.to_string(), extend_prefix(&rename.ident)),
        };
        self.imports.entry(name).or_default().push(path);
    }
}

fn get_declaration(item: &mut Item) -> Option<(&syn::Ident, &mut syn::Visibility)> {
    match item {
        Item::Const(item) => Some((&item.ident, &mut item.vis)),
        Item::Enum(item) => Some((&item.ident, &mut item.vis)),
        Item::Fn(item) => Some((&item.sig.ident, &mut item.vis)),
        Item::Static(item) => Some((&item.ident, &mut item.vis)),
        Item::Struct(item) => Some((&item.ident, &mut item.vis)),
        Item::Trait(item) => Some((&item.ident, &mut item.vis)),
        Item::Type(item) => Some((&item.ident, &mut item.vis)),
        _ => None,
    }
}

fn describe_impl(block: &ItemImpl) -> IndexedItemKind {
    let self_type = match &*block.self_ty {
        Type::Path(self_type) => self_type.path.segments.iter().map(|segment| segment.ident.to_string()).collect(),
        _ => RustPath::new(),
    };
    let method_names = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method.sig.ident.to_string()),
        _ => None,
    });
    IndexedItemKind::Impl { self_type, method_names: method_names.collect() }
}
