//! The `pi-conformance` command. Each subcommand is a module with its arguments and a `run` function.

mod admit;
mod arguments;
mod bisect;
mod cache;
mod check;
mod command_line;
mod diff;
mod exec;
mod extension;
mod junit;
mod list;
mod qualify;
mod record;
mod report;
mod run;

pub use command_line::main;
