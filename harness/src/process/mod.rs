//! Processes and directories that cannot outlive the test that created them.

mod helper;
pub mod platform;
pub(crate) mod relay;
mod supervised_command;
pub(crate) mod supervisor;
pub(crate) mod supervisor_client;
mod temp_directory;
pub mod tree;

pub use helper::run_helper_if_requested;
pub use supervised_command::SupervisedCommand;
pub use supervisor::ShutdownMode;
pub use temp_directory::TempDirectory;
