//! Decides from its syntax what part a function plays in a model. `#[profile_layer]` on a block and
//! `layer-profiler run` both go by it, so they cover the same functions.
//!
//! Nothing is changed. Trees are taken by `&mut` only so that syn need not build a second visitor.

mod body;
mod types;

pub use body::{Body, Loops};
pub use types::Types;

use syn::{Block, FnArg, Signature};

/// Why a function gets the attribute.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// It is named `forward*` or `backward*`, or the user asked for it.
    #[default]
    Pass,
    /// It calls layers or works on tensors.
    Helper,
    /// It runs its own layer's pass, as a loop of generation or a step of training does.
    Driver,
    /// It builds a model. It has no row, and the helpers that it calls are loading.
    Constructor,
    /// It is a pass of a framework's own layer.
    Framework,
}

impl Role {
    const ALL: [Self; 5] = [Self::Pass, Self::Helper, Self::Driver, Self::Constructor, Self::Framework];

    /// `owner` is the type of the function's `impl` block.
    pub fn of(owner: Option<&str>, signature: &mut Signature, body: &mut Block) -> Option<Self> {
        if signature.constness.is_some() {
            return None;
        }
        if is_pass(&signature.ident.to_string()) {
            return Some(Self::Pass);
        }
        let is_method = signature.receiver().is_some();
        let inputs = Types::of(signature.inputs.iter_mut().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(&mut *typed.ty),
            FnArg::Receiver(_) => None,
        }));
        let output = Types::of(match &mut signature.output {
            syn::ReturnType::Type(_, ty) => Some(&mut **ty),
            syn::ReturnType::Default => None,
        });
        let body = Body::of(body);

        let makes_own_type = !is_method && output.has(|name| name == "Self" || Some(name) == owner);
        if makes_own_type
            || inputs.has(|name| name.ends_with("VarBuilder"))
            || output.has(|name| name == "Func" || name == "FuncT")
        {
            return (body.has_calls && signature.asyncness.is_none()).then_some(Self::Constructor);
        }
        if body.calls_own_pass && (body.is_driving || !body.does_work) {
            return Some(Self::Driver);
        }
        let is_accessor = output.has_reference && !body.does_work;
        // A function that is lent nothing, such as `main`, runs a model but is no part of one.
        let is_helper = (body.does_work && (is_method || inputs.has_reference))
            || (body.has_calls && (inputs.has_tensor() || output.has_tensor()));
        (is_helper && !is_accessor).then_some(Self::Helper)
    }

    /// The role that `{:?}` writes as `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| format!("{role:?}") == name)
    }
}

/// Whether a function of this name is a forward or a backward pass.
pub fn is_pass(name: &str) -> bool {
    name.starts_with("forward") || is_backward(name)
}

/// Whether a function of this name is a backward pass.
pub fn is_backward(name: &str) -> bool {
    name.starts_with("backward")
}

#[cfg(test)]
mod tests {
    use super::*;
    use syn::{ImplItemFn, parse_quote};

    fn role(mut function: ImplItemFn) -> Option<Role> {
        Role::of(Some("Net"), &mut function.sig, &mut function.block)
    }

    #[test]
    fn each_function_of_a_model_has_its_role() {
        use Role::*;
        let cases: [(ImplItemFn, _); 9] = [
            (parse_quote! { fn forward_t(&self) {} }, Some(Pass)),
            (parse_quote! { fn features(&self, x: &Tensor) -> Tensor { x.relu() } }, Some(Helper)),
            (
                parse_quote! { fn score(&self, x: X) -> X { self.head.forward(self.forward(x)) } },
                Some(Helper),
            ),
            (parse_quote! { fn predict(&self, x: X) -> X { self.forward(x).argmax() } }, Some(Driver)),
            (parse_quote! { fn run(&self) { loop { self.head.forward(self.forward(x)); } } }, Some(Driver)),
            (parse_quote! { fn new(n: usize) -> Result<Net> { build(n) } }, Some(Constructor)),
            (parse_quote! { fn table(vb: VarBuilder) -> Tensor { vb.get(3) } }, Some(Constructor)),
            (parse_quote! { fn weight(&self) -> &Tensor { self.fc.weight() } }, None),
            (parse_quote! { fn depth(&self) -> usize { self.layers.len() } }, None),
        ];
        for (function, expected) in cases {
            let name = function.sig.ident.to_string();
            assert_eq!(role(function), expected, "{name}");
        }
    }

    #[test]
    fn a_wrapper_does_nothing_but_call_a_layer() {
        let only_forwards = |mut block: Block| Body::of(&mut block).only_forwards;
        assert!(only_forwards(parse_quote!({
            let _enter = self.span.enter();
            Ok(self.inner.forward(x)?)
        })));
        assert!(only_forwards(parse_quote!({
            match self {
                Self::Dense(layer) => x.apply(layer),
                Self::Packed(layer) => layer.forward(x),
            }
        })));
        assert!(!only_forwards(parse_quote!({ self.fc.forward(x)?.relu() })));
        assert!(!only_forwards(parse_quote!({ self.fc.forward(x)? + x })));
        assert!(!only_forwards(parse_quote!({
            loop {
                self.fc.forward(x);
            }
        })));
    }

    #[test]
    fn a_product_is_a_sum_of_multiplications_in_a_loop() {
        let loops = |mut block: Block| Body::of(&mut block).loops;
        assert_eq!(
            loops(parse_quote!({
                for k in 0..n {
                    out[i] += a[k] * b[k];
                }
            })),
            Loops::Product
        );
        assert_eq!(loops(parse_quote!({ a.zip(b).map(|(a, b)| a * b).sum::<f32>() })), Loops::Product);
        assert_eq!(loops(parse_quote!({ a.map(|a| a * a).sum::<f32>() })), Loops::Plain);
        assert_eq!(
            loops(parse_quote!({
                for k in 0..n {
                    at += width * height;
                }
            })),
            Loops::Plain
        );
        assert_eq!(
            loops(parse_quote!({
                sum += a[0] * b[0];
            })),
            Loops::None
        );
    }
}
