//! The JSONL protocol of `--mode rpc`.

mod abort;
mod framing;
mod lifecycle;
mod models;
mod queue;
mod shell;
mod shutdown;
