//! Large and odd data on its way through Pi.

mod large;
mod surrogates;
