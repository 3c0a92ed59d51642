mod command;
mod render;

pub(super) use command::{BisectArgs, execute_command};
