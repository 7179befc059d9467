//! The arguments of the attributes.

use crate::Attribute;
use proc_macro2::TokenStream;
use profiler_syntax::Role;
use quote::{quote, ToTokens};
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::{Error, Expr, ExprLit, Lit, LitStr, Path, Result, Token};

/// Passed from an `impl` block to its functions, for the list of those that never ran.
pub const OWNER: &str = "__owner";
/// Written by a block's attribute, and by `layer-profiler run`, on a function that is not a pass.
pub const ROLE: &str = "__role";

#[derive(Default)]
pub struct Options {
    pub name: Option<Expr>,
    pub kind: Option<LitStr>,
    pub backward: bool,
    pub shallow: bool,
    pub autograd: bool,
    pub flops: Option<Expr>,
    pub bytes: Option<Expr>,
    pub params: Option<Expr>,
    pub owner: Option<LitStr>,
    pub role: Role,
    pub is_closure: bool,
    crate_path: Option<Path>,
}

impl Attribute {
    pub fn name(self) -> &'static str {
        match self {
            Self::Layer => "profile_layer",
            Self::Op => "profile_op",
        }
    }

    fn options(self) -> &'static [&'static str] {
        match self {
            Self::Layer => &["name", "kind", "backward", "flops", "params", "shallow", "autograd", "crate"],
            Self::Op => &["name", "flops", "bytes", "crate"],
        }
    }
}

impl Options {
    pub fn parse(attribute: Attribute, tokens: TokenStream) -> Result<Self> {
        if let Some(proc_macro2::TokenTree::Literal(name)) = tokens.clone().into_iter().next() {
            return Err(Error::new(name.span(), format!("an option needs its key, as in `name = {name}`")));
        }
        let mut options = Self::default();
        let mut seen = Vec::new();
        let parse_one = |option: ParseNestedMeta<'_>| {
            let name = option.path.to_token_stream().to_string();
            let refuse = |message: String| Err(Error::new_spanned(&option.path, message));
            if !attribute.options().contains(&&*name) && ![OWNER, ROLE].contains(&&*name) {
                let known = attribute.options().join("`, `");
                return refuse(format!("`#[{}]` has no option `{name}`; it has `{known}`", attribute.name()));
            }
            if seen.contains(&name) {
                return refuse(format!("the option `{name}` is given twice"));
            }
            options.set(&name, &option)?;
            seen.push(name);
            Ok(())
        };
        syn::meta::parser(parse_one).parse2(tokens)?;
        Ok(options)
    }

    fn set(&mut self, name: &str, option: &ParseNestedMeta<'_>) -> Result<()> {
        match name {
            "name" => self.name = Some(value(option, "name = \"teacher\"")?),
            "kind" => self.kind = Some(value(option, "kind = \"Linear\"")?),
            "flops" => self.flops = Some(value(option, "flops = 2 * rows * columns")?),
            "bytes" => self.bytes = Some(value(option, "bytes = 4 * input.len()")?),
            "params" => self.params = Some(value(option, "params = self.weights.len()")?),
            "crate" => self.crate_path = Some(value(option, "crate = my_crate::profiler")?),
            "backward" => self.backward = flag(option, name)?,
            "shallow" => self.shallow = flag(option, name)?,
            "autograd" => self.autograd = flag(option, name)?,
            ROLE => {
                self.role = Role::named(&value::<syn::Ident>(option, ROLE)?.to_string()).unwrap_or_default()
            }
            _ => self.owner = Some(value(option, OWNER)?),
        }
        match self.literal_name() {
            Some(name) if name.value().is_empty() => Err(Error::new_spanned(name, "a name cannot be empty")),
            _ => Ok(()),
        }
    }

    pub fn literal_name(&self) -> Option<&LitStr> {
        match &self.name {
            Some(Expr::Lit(ExprLit { lit: Lit::Str(name), .. })) => Some(name),
            _ => None,
        }
    }

    pub fn crate_path(&self) -> TokenStream {
        crate_path(self.crate_path.as_ref())
    }
}

pub fn crate_path(given: Option<&Path>) -> TokenStream {
    given.map_or_else(|| quote!(::profiler), ToTokens::to_token_stream)
}

pub fn value<T: Parse>(option: &ParseNestedMeta<'_>, example: &str) -> Result<T> {
    if !option.input.peek(Token![=]) {
        return Err(Error::new_spanned(
            &option.path,
            format!("this option takes a value, as in `{example}`"),
        ));
    }
    option.value()?.parse()
}

pub fn flag(option: &ParseNestedMeta<'_>, name: &str) -> Result<bool> {
    if option.input.is_empty() || option.input.peek(Token![,]) {
        Ok(true)
    } else {
        Err(option.input.error(format!("`{name}` takes no value")))
    }
}
