//! The platform of a Node, with npm's names, and which packages support it.

use anyhow::Result;
use serde_json::Value;

use crate::files;
use crate::manifest::PlatformConstraints;
use crate::node::Node;

#[derive(Clone, Debug)]
pub(crate) struct Platform {
    pub os: String,
    pub cpu: String,
    pub is_musl: bool,
}

impl Platform {
    pub fn from_node(node: &Node) -> Result<Platform> {
        // An ELF file names its dynamic loader in its first page.
        let is_musl = String::from_utf8_lossy(&files::read_prefix(&node.path, 4096)?).contains("/ld-musl-");
        Ok(Platform { os: node.platform.clone(), cpu: node.arch.clone(), is_musl })
    }

    pub fn satisfies(&self, constraints: &PlatformConstraints) -> bool {
        is_allowed(&constraints.os, &self.os) && is_allowed(&constraints.cpu, &self.cpu)
    }

    /// Also checks the C library, which Pi's shrinkwrap states only in a package's name.
    pub fn can_run_package(&self, name: &str, constraints: &PlatformConstraints) -> bool {
        self.satisfies(constraints) && !name.ends_with(if self.is_musl { "-gnu" } else { "-musl" })
    }
}

fn is_allowed(constraint: &Value, actual: &str) -> bool {
    let values = constraint.as_array().map_or(std::slice::from_ref(constraint), Vec::as_slice);
    let (excluded, included): (Vec<&str>, Vec<&str>) =
        values.iter().filter_map(Value::as_str).partition(|name| name.starts_with('!'));
    let is_included = included.is_empty() || included == ["any"] || included.contains(&actual);
    is_included && excluded.iter().all(|name| name.strip_prefix('!') != Some(actual))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case(json!(null), true)]
    #[case(json!("linux"), true)]
    #[case(json!(["darwin", "linux"]), true)]
    #[case(json!(["darwin"]), false)]
    #[case(json!(["!win32"]), true)]
    #[case(json!(["!win32", "!linux"]), false)]
    fn a_constraint_includes_or_excludes(#[case] constraint: Value, #[case] expected: bool) {
        assert_eq!(is_allowed(&constraint, "linux"), expected);
    }
}
