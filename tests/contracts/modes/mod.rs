//! The modes that run their prompts and exit.

mod json;
mod print;
