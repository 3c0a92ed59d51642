//! `#[contract]`: registers an async function as one contract for each of its cases.

mod cases;
mod expansion;
mod literals;

use proc_macro::TokenStream;

/// Declares a contract. The arguments are the public fields of `Contract`, and the doc comment is its rule.
#[proc_macro_attribute]
pub fn contract(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expansion::expand_contract(arguments.into(), item.into()).unwrap_or_else(|error| error.into_compile_error()).into()
}
