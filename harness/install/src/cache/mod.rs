//! Directories that are built once, shared between processes and published atomically.
//!
//! ```text
//! <root>/<kind>/<key>/                  an entry, with a marker file and a record file
//! <root>/.pi-conformance/<kind>/<key>/  its two lock files and its staging directories
//! ```

mod entry;
mod lock;
mod record;
mod slot;
mod store;

pub use entry::{CacheEntry, CacheEntryInfo};
pub use store::{Cache, compute_cache_key, get_disk_usage};
