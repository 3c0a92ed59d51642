//! Lists the commands, events, hooks and other named items that a Pi package declares.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pi_conformance_harness::install::resolve_package;
use pi_conformance_harness::prelude::find_captures;

pub const KINDS: [&str; 9] = ["command", "event", "ui", "hook", "api", "entry", "tool", "provider", "flag"];

#[derive(Clone, Copy)]
struct SourceFile {
    /// None for Pi's own package.
    sibling_package: Option<&'static str>,
    path: &'static str,
}

/// A declaration that lists the names of one kind of item.
struct NameDeclaration {
    kind: &'static str,
    file: SourceFile,
    /// The declaration runs from this text to the next `export`.
    start_marker: &'static str,
    /// Captures one name.
    name_pattern: &'static str,
}

const TYPE_FIELD_PATTERN: &str = r#"(?m)^    type: "(\w+)""#;
const STRING_LITERAL_PATTERN: &str = r#""([\w-]+)""#;
const EXTENSION_TYPES: SourceFile = SourceFile::in_pi("dist/core/extensions/types.d.ts");
const RPC_TYPES: SourceFile = SourceFile::in_pi("dist/modes/rpc/rpc-types.d.ts");
const SESSION_TYPES: SourceFile = SourceFile::in_pi("dist/core/session-manager.d.ts");

const DECLARATIONS: [NameDeclaration; 9] = [
    NameDeclaration {
        kind: "command",
        file: RPC_TYPES,
        start_marker: "type RpcCommand =",
        name_pattern: TYPE_FIELD_PATTERN,
    },
    NameDeclaration {
        kind: "event",
        file: SourceFile { sibling_package: Some("@earendil-works/pi-agent-core"), path: "dist/types.d.ts" },
        start_marker: "type AgentEvent =",
        name_pattern: TYPE_FIELD_PATTERN,
    },
    NameDeclaration {
        kind: "event",
        file: SourceFile::in_pi("dist/core/agent-session.d.ts"),
        start_marker: "type AgentSessionEvent =",
        name_pattern: TYPE_FIELD_PATTERN,
    },
    NameDeclaration {
        kind: "ui",
        file: RPC_TYPES,
        start_marker: "type RpcExtensionUIRequest =",
        name_pattern: r#"method: "(\w+)""#,
    },
    NameDeclaration {
        kind: "hook",
        file: EXTENSION_TYPES,
        start_marker: "interface ExtensionAPI ",
        name_pattern: r#"on\(event: "(\w+)""#,
    },
    NameDeclaration {
        kind: "api",
        file: EXTENSION_TYPES,
        start_marker: "interface ExtensionAPI ",
        name_pattern: r"(?m)^    (?:readonly )?(\w+)[(<:]",
    },
    NameDeclaration {
        kind: "tool",
        file: SourceFile::in_pi("dist/core/tools/index.d.ts"),
        start_marker: "type ToolName =",
        name_pattern: STRING_LITERAL_PATTERN,
    },
    NameDeclaration {
        kind: "provider",
        file: SourceFile { sibling_package: Some("@earendil-works/pi-ai"), path: "dist/types.d.ts" },
        start_marker: "type KnownApi =",
        name_pattern: STRING_LITERAL_PATTERN,
    },
    NameDeclaration {
        kind: "flag",
        file: SourceFile::in_pi("dist/cli/args.js"),
        start_marker: "\"Options:\"",
        name_pattern: r"(?m)^  (--[a-z][a-z-]*)",
    },
];

/// The items of `kind` in the syntax of a contract's `covers`, such as `hook:agent_start`.
pub fn list_surface_items(package_directory: &Path, kind: &str) -> Result<BTreeSet<String>> {
    Ok(list_surface_names(package_directory, kind)?.iter().map(|name| format!("{kind}:{name}")).collect())
}

/// The names of the items of `kind`, such as `agent_start`.
pub fn list_surface_names(package_directory: &Path, kind: &str) -> Result<BTreeSet<String>> {
    if kind == "entry" {
        return list_session_entry_types(&SESSION_TYPES.read(package_directory)?);
    }
    let mut names = BTreeSet::new();
    for declaration in DECLARATIONS.iter().filter(|declaration| declaration.kind == kind) {
        names.extend(declaration.list_names(package_directory)?);
    }
    if kind == "event" {
        // RPC mode emits this event without declaring its type.
        names.insert("extension_error".into());
    }
    Ok(names)
}

impl NameDeclaration {
    fn list_names(&self, package_directory: &Path) -> Result<Vec<String>> {
        let source = self.file.read(package_directory)?;
        let names = find_captures(self.name_pattern, extract_declaration(&source, self.start_marker));
        // An empty list would be reported as full coverage.
        ensure!(
            !names.is_empty(),
            "this Pi lists no {} after `{}` in {}",
            self.kind,
            self.start_marker,
            self.file.path
        );
        Ok(names)
    }
}

impl SourceFile {
    const fn in_pi(path: &'static str) -> Self {
        Self { sibling_package: None, path }
    }

    fn read(self, pi_directory: &Path) -> Result<String> {
        let directory = match self.sibling_package {
            Some(name) => resolve_package(name, pi_directory).with_context(|| format!("{name} is not installed"))?,
            None => pi_directory.to_owned(),
        };
        let path = directory.join(self.path);
        fs::read_to_string(&path).with_context(|| format!("could not read {}", path.display()))
    }
}

/// `SessionEntry` is a union of interfaces, each with its own `type` field.
fn list_session_entry_types(source: &str) -> Result<BTreeSet<String>> {
    let interfaces = find_captures(r"(\w+Entry)\b", extract_declaration(source, "type SessionEntry ="));
    ensure!(!interfaces.is_empty(), "this Pi declares no SessionEntry");
    let find_type = |interface: &String| {
        let pattern = format!(r#"(?s)interface {interface}\b.*?\n    type: "(\w+)""#);
        find_captures(&pattern, source).pop().with_context(|| format!("this Pi declares no type for {interface}"))
    };
    interfaces.iter().map(find_type).collect()
}

fn extract_declaration<'a>(source: &'a str, start_marker: &str) -> &'a str {
    let rest = source.split_once(start_marker).map_or("", |(_, rest)| rest);
    rest.split("\nexport ").next().unwrap_or_default()
}
