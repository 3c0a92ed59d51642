//! The interactive mode, as a person at a terminal sees it.

mod drawing;
mod screen;
mod turn;
