//! One-line progress messages for slow operations.

use std::sync::{PoisonError, RwLock};

static HANDLER: RwLock<fn(&str)> = RwLock::new(|message| eprintln!("{message}"));

/// Sends messages such as "installing Pi 1.3.0" to `handler` instead of stderr.
pub fn set_progress_handler(handler: fn(&str)) {
    *HANDLER.write().unwrap_or_else(PoisonError::into_inner) = handler;
}

pub(crate) fn report_progress(message: &str) {
    let handler = *HANDLER.read().unwrap_or_else(PoisonError::into_inner);
    handler(message);
}
