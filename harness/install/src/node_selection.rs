//! Selects the Node that runs Pi.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cache::{Cache, CacheEntry};
use crate::files;
use crate::node::Node;
use crate::pinned_node::install_pinned_node;
use crate::version::Range;

/// Which Node runs Pi if `PI_CONFORMANCE_NODE` is not set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodePolicy {
    /// The Node on PATH if it satisfies Pi's `engines`, or else one that is installed in the cache.
    Substitute,
    /// The Node that starts this Pi on this machine, even if it does not satisfy Pi's `engines`.
    Machine,
}

pub(crate) struct SelectedNode {
    pub node: Node,
    /// The cache entry of a substitute.
    pub lease: Option<CacheEntry>,
}

/// Selects the Node for the Pi whose entry script or wrapper is `program`.
pub(crate) fn select_node(policy: NodePolicy, engines: &Range, program: &Path, cache: &Cache) -> Result<SelectedNode> {
    if let Some(node) = probe_configured_node(cache)? {
        ensure!(
            policy == NodePolicy::Machine || engines.satisfies(&node.version),
            "PI_CONFORMANCE_NODE is Node {} ({}), and this Pi's `engines` requires Node {engines}",
            node.version,
            node.path.display()
        );
        return Ok(SelectedNode { node, lease: None });
    }
    match policy {
        NodePolicy::Substitute => find_or_install_node(engines, cache),
        NodePolicy::Machine => {
            let interpreter = read_node_shebang(program).unwrap_or_else(|| "node".into());
            let node = Node::probe_cached(&interpreter, cache).with_context(|| {
                format!("Pi requires Node {engines}, and `{}` is missing or does not run", interpreter.display())
            })?;
            Ok(SelectedNode { node, lease: None })
        }
    }
}

/// Selects the Node that runs npm. It satisfies `engines` under any policy, because every policy shares the install.
pub(crate) fn select_install_node(engines: &Range, cache: &Cache) -> Result<SelectedNode> {
    match probe_configured_node(cache)? {
        Some(node) if engines.satisfies(&node.version) => Ok(SelectedNode { node, lease: None }),
        _ => find_or_install_node(engines, cache),
    }
}

fn probe_configured_node(cache: &Cache) -> Result<Option<Node>> {
    let Some(program) = env::var_os("PI_CONFORMANCE_NODE").filter(|program| !program.is_empty()) else {
        return Ok(None);
    };
    let node = Node::probe_cached(Path::new(&program), cache);
    node.map(Some).with_context(|| format!("PI_CONFORMANCE_NODE={} is not a working Node", program.display()))
}

fn find_or_install_node(engines: &Range, cache: &Cache) -> Result<SelectedNode> {
    if let Ok(node) = Node::probe_cached(Path::new("node"), cache)
        && engines.satisfies(&node.version)
    {
        return Ok(SelectedNode { node, lease: None });
    }
    let (node, entry) = install_pinned_node(cache).with_context(|| {
        format!("Pi requires Node {engines}, which is not on PATH and could not be installed (set PI_CONFORMANCE_NODE)")
    })?;
    ensure!(
        engines.satisfies(&node.version),
        "this Pi requires Node {engines}: put one on PATH or in PI_CONFORMANCE_NODE"
    );
    Ok(SelectedNode { node, lease: Some(entry) })
}

/// The interpreter of a script that starts with `#!/path/to/node`, as Homebrew and Nix rewrite it.
fn read_node_shebang(script: &Path) -> Option<PathBuf> {
    let prefix = files::read_prefix(script, 512).ok()?;
    let text = String::from_utf8_lossy(&prefix);
    let interpreter = Path::new(text.strip_prefix("#!")?.split_whitespace().next()?);
    (interpreter.ends_with("node") || interpreter.ends_with("nodejs")).then(|| interpreter.to_owned())
}
