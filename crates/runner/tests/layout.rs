//! Dependencies between crates, and imports between modules, point one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree, Visibility};
use walkdir::WalkDir;

type ModulePath = Vec<String>;
type Graph = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

/// Each crate's directory, and the crates of this workspace that it may depend on.
const CRATES: [(&str, &str); 10] = [
    ("crates/ledger", ""),
    ("harness/install", ""),
    ("harness/selector", ""),
    ("harness/macros", "selector"),
    ("harness", "install ledger macros selector"),
    ("tests/contracts", "harness"),
    ("crates/inventory", "harness install"),
    ("crates/runner", "harness install ledger"),
    ("crates/qualification", "harness install inventory ledger runner"),
    ("crates/cli", "harness install inventory ledger qualification runner"),
];

fn get_crate_directory(directory: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(directory)
}

#[test]
fn crates_depend_only_on_lower_layers() {
    for (directory, allowed) in CRATES {
        let manifest = fs::read_to_string(get_crate_directory(directory).join("Cargo.toml")).unwrap();
        for name in manifest.parse::<toml::Table>().unwrap()["dependencies"].as_table().unwrap().keys() {
            let is_allowed = match name.strip_prefix("pi-conformance-") {
                Some(short_name) => allowed.split(' ').any(|it| it == short_name),
                None => name != "clap" || directory == "crates/cli",
            };
            assert!(is_allowed, "{directory} must not depend on {name}");
        }
    }
}

#[test]
fn modules_have_no_import_cycle() {
    let mut cycles = Vec::new();
    for (directory, _) in CRATES {
        let root = get_crate_directory(directory).join(if directory == "tests/contracts" { "" } else { "src" });
        let files = WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
        let sources = files
            .filter(|file| file.extension().is_some_and(|it| it == "rs"))
            .map(|file| (to_module_path(file.strip_prefix(&root).unwrap()), fs::read_to_string(&file).unwrap()));
        cycles.extend(find_import_cycle(sources.collect()).map(|cycle| format!("{directory}: {cycle}")));
    }
    assert_eq!(cycles, Vec::<String>::new());
}

#[test]
fn cycles_through_reexports_inline_paths_and_directories_are_found() {
    let find_cycle = |files: &[(&str, &str)]| {
        find_import_cycle(
            files.iter().map(|(file, source)| (to_module_path(file.as_ref()), source.to_string())).collect(),
        )
    };
    let reexport = [("lib.rs", "pub use a::A;"), ("a.rs", "fn f() { super::b::g() }"), ("b.rs", "use crate::{A};")];
    assert_eq!(find_cycle(&reexport).unwrap(), "a -> b -> a");
    let directories =
        [("a/x.rs", "use crate::b::x::X;"), ("a/y.rs", ""), ("b/x.rs", ""), ("b/y.rs", "use crate::a::y::Y;")];
    assert_eq!(find_cycle(&directories).unwrap(), "a -> b -> a");
    assert_eq!(find_cycle(&[("lib.rs", "pub use a::A;"), ("a.rs", ""), ("b.rs", "use crate::A;")]), None);
}

fn to_module_path(file: &Path) -> ModulePath {
    let segments: Vec<String> = file.with_extension("").iter().map(|it| it.to_str().unwrap().into()).collect();
    segments.into_iter().filter(|segment| segment != "mod" && segment != "lib").collect()
}

fn find_import_cycle(sources: BTreeMap<ModulePath, String>) -> Option<String> {
    let (mut imports, mut reexports) = (Vec::new(), BTreeMap::new());
    for (module, source) in &sources {
        for item in syn::parse_file(source).unwrap().items {
            let mut paths = Vec::new();
            match &item {
                // Inline modules are unit tests.
                Item::Mod(_) => {}
                Item::Use(import) => flatten_use_tree(&import.tree, Vec::new(), &mut paths),
                _ => collect_inline_paths(item.to_token_stream(), &mut paths),
            }
            for path in paths.into_iter().filter_map(|path| to_absolute_path(module, path, &sources)) {
                match &item {
                    Item::Use(import) if !matches!(import.vis, Visibility::Inherited) => {
                        reexports.insert([module, &path[path.len() - 1..]].concat(), path);
                    }
                    _ => imports.push((module, path)),
                }
            }
        }
    }
    let (mut files, mut siblings) = (Graph::new(), Graph::new());
    for (module, path) in imports {
        let target = find_defining_module(path, &reexports, &sources);
        let common_length = module.iter().zip(&target).take_while(|(a, b)| a == b).count();
        if common_length < module.len().min(target.len()) {
            siblings.entry(module[..=common_length].into()).or_default().insert(target[..=common_length].into());
        }
        if *module != target {
            files.entry(module.clone()).or_default().insert(target);
        }
    }
    let cycle = [files, siblings].iter().find_map(|graph| {
        let mut finished = BTreeSet::new();
        graph.keys().find_map(|module| search_cycle(graph, vec![module.clone()], &mut finished))
    });
    Some(cycle?.iter().map(|module| module.join("::")).collect::<Vec<_>>().join(" -> "))
}

fn flatten_use_tree(tree: &UseTree, prefix: ModulePath, paths: &mut Vec<ModulePath>) {
    let append = |name: &syn::Ident| [prefix.clone(), vec![name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten_use_tree(&path.tree, append(&path.ident), paths),
        UseTree::Name(name) => paths.push(append(&name.ident)),
        UseTree::Rename(rename) => paths.push(append(&rename.ident)),
        UseTree::Glob(_) => paths.push(prefix),
        UseTree::Group(group) => group.items.iter().for_each(|item| flatten_use_tree(item, prefix.clone(), paths)),
    }
}

fn collect_inline_paths(tokens: TokenStream, paths: &mut Vec<ModulePath>) {
    let mut path: ModulePath = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Ident(name) if name == "crate" || name == "super" || !path.is_empty() => {
                path.push(name.to_string())
            }
            TokenTree::Punct(punct) if punct.as_char() == ':' => {}
            other => {
                paths.extend(Some(std::mem::take(&mut path)).filter(|path| path.len() > 1));
                if let TokenTree::Group(group) = other {
                    collect_inline_paths(group.stream(), paths);
                }
            }
        }
    }
}

/// None for a path into another crate.
fn to_absolute_path(module: &[String], path: ModulePath, sources: &BTreeMap<ModulePath, String>) -> Option<ModulePath> {
    let parent_count = path.iter().take_while(|segment| *segment == "super").count();
    match path[0].as_str() {
        "crate" => Some(path[1..].into()),
        "super" => Some([&module[..module.len() - parent_count], &path[parent_count..]].concat()),
        _ => sources.contains_key(&[module, &path[..1]].concat()).then(|| [module, &path].concat()),
    }
}

fn find_defining_module(
    path: ModulePath,
    reexports: &BTreeMap<ModulePath, ModulePath>,
    sources: &BTreeMap<ModulePath, String>,
) -> ModulePath {
    let module_length = (0..=path.len()).rfind(|length| sources.contains_key(&path[..*length])).unwrap_or(0);
    match path.get(..=module_length).and_then(|item| reexports.get(item)) {
        Some(origin) => find_defining_module(origin.clone(), reexports, sources),
        None => path[..module_length].into(),
    }
}

fn search_cycle(graph: &Graph, stack: Vec<ModulePath>, finished: &mut BTreeSet<ModulePath>) -> Option<Vec<ModulePath>> {
    let (module, ancestors) = stack.split_last()?;
    if let Some(index) = ancestors.iter().position(|ancestor| ancestor == module) {
        return Some(stack[index..].into());
    }
    if finished.contains(module) {
        return None;
    }
    let mut targets = graph.get(module).into_iter().flatten();
    let cycle =
        targets.find_map(|target| search_cycle(graph, [&stack[..], std::slice::from_ref(target)].concat(), finished));
    finished.insert(module.clone());
    cycle
}
