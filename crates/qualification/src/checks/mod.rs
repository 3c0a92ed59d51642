//! The built-in checks, and the inputs that they read.

mod cpu_contention;
pub(crate) mod performance;
pub(crate) mod pin;
pub(crate) mod provider_fixture;
pub(crate) mod publication;
mod published_files;
pub(crate) mod real_provider;
pub(crate) mod runtime;
mod scenario;
