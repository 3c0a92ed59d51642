mod command;
mod render;
mod wording;

pub use command::{DiffArgs, execute_command};
