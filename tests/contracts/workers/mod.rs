//! Two Pi processes side by side.

mod abort;
mod isolation;
