//! The qualification report: its content, its Markdown form and its files.

pub(crate) mod check_result;
pub(crate) mod destination;
pub(crate) mod document;
pub(crate) mod facts;
pub(crate) mod gate_result;
mod markdown;
pub(crate) mod state;
