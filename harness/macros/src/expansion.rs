//! Validates the attribute of a contract and generates its registrations.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprLit, ItemFn, Lit, Meta, MetaNameValue, Result, Token};

use crate::cases::extract_cases;
use crate::literals::check_literals;

const REQUIREMENTS: [&str; 8] = ["package", "standalone", "unix", "linux", "sandbox", "npm", "rg", "fd"];

pub(crate) fn expand_contract(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let arguments = Punctuated::<MetaNameValue, Token![,]>::parse_terminated.parse2(arguments)?;
    let mut function: ItemFn = syn::parse2(item)?;
    let name = function.sig.ident.clone();
    let rule = read_doc_comment(&function);
    if rule.is_empty() {
        return Err(Error::new_spanned(name, "a contract must state its rule in a doc comment"));
    }
    if !arguments.iter().any(|argument| argument.path.is_ident("source")) {
        return Err(Error::new_spanned(name, "a contract must name its `source`"));
    }
    if function.sig.asyncness.is_none() {
        return Err(Error::new_spanned(name, "a contract must be an async function"));
    }
    check_literals(function.block.to_token_stream())?;

    let fields = arguments.iter().map(expand_field).collect::<Result<Vec<_>>>()?;
    let registrations = extract_cases(&mut function)?.into_iter().map(|case| {
        let id_suffix: String = case.names.iter().map(|case_name| format!("::{case_name}")).collect();
        let case_arguments = case.arguments;
        quote! {
            ::pi_conformance_harness::inventory::submit! {
                ::pi_conformance_harness::Contract {
                    name: stringify!(#name),
                    path: concat!(module_path!(), "::", stringify!(#name), #id_suffix),
                    file: file!(),
                    rule: #rule,
                    body: || Box::pin(#name(#(#case_arguments),*)),
                    #(#fields,)*
                    ..::pi_conformance_harness::Contract::BLANK
                }
            }
        }
    });
    Ok(quote!(#function #(#registrations)*))
}

fn expand_field(MetaNameValue { path, value, .. }: &MetaNameValue) -> Result<TokenStream> {
    if !path.is_ident("needs") {
        return Ok(quote!(#path: #value));
    }
    let words = read_string(value).ok_or_else(|| Error::new_spanned(value, "`needs` must be a string"))?;
    if let Some(unknown) = words.split_whitespace().find(|word| !REQUIREMENTS.contains(word)) {
        return Err(Error::new_spanned(value, format!("`{unknown}` is not one of {}", REQUIREMENTS.join(", "))));
    }
    let variants = words.split_whitespace().map(|word| format_ident!("{}", word.to_upper_camel_case()));
    Ok(quote!(#path: &[#(::pi_conformance_harness::Requirement::#variants),*]))
}

fn read_doc_comment(function: &ItemFn) -> String {
    let lines = function.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(MetaNameValue { path, value, .. }) if path.is_ident("doc") => read_string(value),
        _ => None,
    });
    lines.map(|line| line.trim().to_owned()).collect::<Vec<_>>().join(" ")
}

fn read_string(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Str(literal), .. }) => Some(literal.value()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(arguments: &str, item: &str) -> std::result::Result<String, String> {
        let arguments = format!(r#"source = "docs", {arguments}"#).parse().unwrap();
        let expansion = expand_contract(arguments, format!("/// Rule.\n{item}").parse().unwrap());
        expansion.map(|tokens| tokens.to_string()).map_err(|error| error.to_string())
    }

    #[test]
    fn cases_and_values_multiply() {
        let item = r#"#[case::cut_short(1)] #[case::whole(2)]
            async fn rule(#[values(Api::PiMessages, "followUp")] api: T, #[case] count: u8) {}"#;
        let expansion = expand("", item).unwrap();
        assert_eq!(expansion.matches("submit").count(), 4);
        assert!(expansion.contains("\"::cut_short::pi_messages\"") && expansion.contains("\"::whole::follow_up\""));
        assert!(expansion.contains("rule (\"followUp\" , 2)"), "{expansion}");
    }

    #[test]
    fn typos_do_not_compile() {
        for (arguments, item, message) in [
            (r#"needs = "linux ripgrep""#, "async fn rule() {}", "`ripgrep` is not one of"),
            ("", r#"async fn rule() { pi.wait_for_event("tool_execution_ended"); }"#, "tool_execution_ended"),
            ("", r#"async fn rule() { check_that("", turn.find_all("typo"), has_length(0)); }"#, "typo"),
            ("", r#"async fn rule() { json!(event.get_str("message.stopreason")); }"#, "stopreason"),
            ("", r#"async fn rule() { turn.collect_field("message_end", "mesage"); }"#, "mesage"),
            ("", r#"async fn rule() { pi.snapshot_events(["exit", "response:bash data.cod"]); }"#, "cod"),
            ("", r#"async fn rule() { &dialog["metod"]; }"#, "metod"),
            ("", "#[case(1)] async fn rule(#[case] count: u8) {}", "name each case"),
            ("", "#[case::one(1, 2)] async fn rule(#[case] count: u8) {}", "expected 1 argument"),
        ] {
            let error = expand(arguments, item).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
    }
}
