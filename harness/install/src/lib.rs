//! Resolves a version, a dist-tag or a path to a runnable Pi and the Node that runs it.
//!
//! Parse a [`TargetSpec`], then call [`Target::resolve`]. Anything that must be installed is stored in the [`Cache`].

mod archive;
mod asar;
mod bun;
mod cache;
mod checkout;
mod checksum;
mod closure;
mod dependencies;
mod electron;
pub mod files;
mod fingerprint;
mod install;
mod locate;
mod manifest;
mod node;
mod node_selection;
mod npm;
mod pinned_node;
mod platform;
mod process;
mod progress;
mod receipt;
mod registry;
mod shrinkwrap;
mod siblings;
mod spec;
mod standalone;
mod target;
mod timestamp;
mod version;
mod workspace;

pub use archive::{ArchiveDigest, download_tarball};
pub use cache::{Cache, CacheEntry, CacheEntryInfo, compute_cache_key, get_disk_usage};
pub use checksum::Checksum;
pub use closure::DependencyClosure;
pub use locate::TargetKind;
pub use manifest::{Manifest, PACKAGE, resolve_package};
pub use node::Node;
pub use node_selection::NodePolicy;
pub use npm::{NpmError, check_lockfile_with_npm_ci, run_npm};
pub use process::prepend_to_path;
pub use progress::set_progress_handler;
pub use registry::{Publication, Registry, view_package};
pub use semver::Version;
pub use shrinkwrap::{Shrinkwrap, ShrinkwrapEntry};
pub use spec::TargetSpec;
pub use standalone::UnresolvedImport;
pub use target::{Target, TargetLocation, TargetOrigin};
pub use version::{InvalidRange, Range};
pub use workspace::{find_workspace_root, list_workspace_members};
