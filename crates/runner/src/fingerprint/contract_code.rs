//! Finds the items of the contracts crate that each contract uses, directly or through other items.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use pi_conformance_harness::install::compute_cache_key;
use pi_conformance_ledger::FileTree;

use crate::fingerprint::module_index::{IndexedItem, IndexedItemKind, ItemId, ModuleIndex};
use crate::fingerprint::rust_tokens::list_referenced_paths;

pub struct DependencyGraph {
    /// By [`ItemId`], as is `dependencies`.
    hashes: Vec<String>,
    dependencies: Vec<BTreeSet<ItemId>>,
    /// By path, which is the contract's id without its cases.
    contract_functions: BTreeMap<String, ItemId>,
}

impl DependencyGraph {
    pub fn parse(sources: &FileTree) -> Result<Self> {
        let index = ModuleIndex::parse(sources)?;
        let mut graph = Self {
            hashes: index.items.iter().map(|item| compute_cache_key(item.tokens.join("\0"))).collect(),
            dependencies: index.items.iter().map(|item| resolve_references(&index, item)).collect(),
            contract_functions: BTreeMap::new(),
        };
        for (id, item) in index.items.iter().enumerate() {
            match &item.kind {
                IndexedItemKind::Contract { name } => {
                    graph.contract_functions.insert(format!("{}::{name}", item.module.join("::")), id);
                }
                IndexedItemKind::Impl { self_type, method_names } => {
                    for user in list_impl_users(&index, &item.module, self_type, method_names) {
                        graph.dependencies[user].insert(id);
                    }
                }
                _ => {}
            }
        }
        Ok(graph)
    }

    /// The hashes of the function of `contract_id` and of all that it uses. None if there is no such function.
    pub fn collect_hashes(&self, contract_id: &str) -> Option<BTreeSet<&str>> {
        let mut id_prefixes = std::iter::successors(Some(contract_id), |id| Some(id.rsplit_once("::")?.0));
        let function = id_prefixes.find_map(|path| self.contract_functions.get(path))?;
        let mut visited = BTreeSet::new();
        let mut pending = vec![*function];
        while let Some(item) = pending.pop() {
            if visited.insert(item) {
                pending.extend(&self.dependencies[item]);
            }
        }
        Some(visited.into_iter().map(|item| self.hashes[item].as_str()).collect())
    }
}

fn resolve_references(index: &ModuleIndex, item: &IndexedItem) -> BTreeSet<ItemId> {
    let paths: BTreeSet<_> = list_referenced_paths(&item.tokens).into_iter().collect();
    let items = paths.iter().flat_map(|path| index.resolve_items(&item.module, path));
    // Nothing calls a contract, so a match is a local variable of the same name.
    items.filter(|id| !matches!(index.items[*id].kind, IndexedItemKind::Contract { .. })).collect()
}

/// An `impl` block belongs to its type. If the type is from another crate, it belongs to whatever names its methods.
fn list_impl_users(index: &ModuleIndex, module: &[String], self_type: &[String], methods: &[String]) -> Vec<ItemId> {
    let type_items = index.resolve_items(module, self_type);
    if !type_items.is_empty() {
        return type_items;
    }
    let names_method = |id: &ItemId| index.items[*id].tokens.iter().any(|token| methods.contains(token));
    (0..index.items.len()).filter(names_method).collect()
}
