mod command;
mod page;

pub use command::{ReportArgs, execute_command};
