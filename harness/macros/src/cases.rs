//! `#[case::name(…)]` on a function and `#[values(…)]` on a parameter, expanded to their Cartesian product.

use heck::ToSnakeCase;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, FnArg, ItemFn, Result, Token};

#[derive(Clone, Default)]
pub(crate) struct Case {
    /// The segments that follow the function name in the contract id.
    pub names: Vec<String>,
    pub arguments: Vec<Expr>,
}

enum Parameter {
    FromCase,
    Values(Vec<Expr>),
}

/// Removes the case attributes from `function`. A function without any has one unnamed case.
pub(crate) fn extract_cases(function: &mut ItemFn) -> Result<Vec<Case>> {
    let parameters = function.sig.inputs.iter_mut().map(extract_parameter).collect::<Result<Vec<_>>>()?;
    let argument_count = parameters.iter().filter(|parameter| matches!(parameter, Parameter::FromCase)).count();
    let attributes = function.attrs.extract_if(.., |attribute| attribute.path().segments[0].ident == "case");
    let mut cases = attributes.map(|attribute| parse_case(&attribute, argument_count)).collect::<Result<Vec<_>>>()?;
    if cases.is_empty() {
        cases.push(Case::default());
    }
    for (index, parameter) in parameters.iter().enumerate() {
        if let Parameter::Values(values) = parameter {
            cases = cases.iter().flat_map(|case| values.iter().map(|value| insert_value(case, index, value))).collect();
        }
    }
    Ok(cases)
}

fn extract_parameter(input: &mut FnArg) -> Result<Parameter> {
    let attribute = match input {
        FnArg::Typed(parameter) => parameter.attrs.pop(),
        FnArg::Receiver(_) => None,
    };
    match attribute {
        Some(attribute) if attribute.path().is_ident("case") => Ok(Parameter::FromCase),
        Some(attribute) if attribute.path().is_ident("values") => parse_arguments(&attribute).map(Parameter::Values),
        _ => Err(Error::new_spanned(input, "a parameter needs #[case] or #[values(…)]")),
    }
}

fn parse_case(attribute: &Attribute, argument_count: usize) -> Result<Case> {
    let Some(name) = attribute.path().segments.iter().nth(1) else {
        return Err(Error::new_spanned(attribute, "name each case, as in #[case::name(…)]"));
    };
    let arguments = parse_arguments(attribute)?;
    if arguments.len() != argument_count {
        let message = format!("expected {argument_count} arguments, got {}", arguments.len());
        return Err(Error::new_spanned(attribute, message));
    }
    Ok(Case { names: vec![name.ident.to_string().to_snake_case()], arguments })
}

fn parse_arguments(attribute: &Attribute) -> Result<Vec<Expr>> {
    let arguments = attribute.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
    if arguments.is_empty() {
        return Err(Error::new_spanned(attribute, "expected at least one value"));
    }
    Ok(arguments.into_iter().collect())
}

/// `Api::PiMessages` is named `pi_messages`, and `"followUp"` is named `follow_up`.
fn insert_value(case: &Case, index: usize, value: &Expr) -> Case {
    let text = value.to_token_stream().to_string();
    let mut case = case.clone();
    case.names.push(text.rsplit("::").next().unwrap_or_default().to_snake_case());
    case.arguments.insert(index.min(case.arguments.len()), value.clone());
    case
}
