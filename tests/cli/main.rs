//! The command, against real releases. These tests choose their own Pi, from the three in `support`.

mod admit;
mod attribution;
mod bisect;
mod cache;
mod catalogue;
mod check;
mod cleanup;
mod copy;
mod diff;
mod exec;
mod extension;
mod install;
mod mock_registry;
mod nextest;
mod packaged;
mod qualify;
mod record;
mod report;
mod run;
mod standalone;
mod support;
mod target;
