//! The steps between a call's operands. Those of `self.blocks[i].forward(x)` are
//!
//! ```text
//! if let Some(copy_0) = duplicate(&i) {
//!     match &i { key_0 => match Pointer::to(&raw const self.blocks[copy_0]) { pointer => {
//!         let reference = unsafe { pointer.probe_read() };
//!         let instance = Probe::maybe(reference).probe_peel().probe_peel().probe_peel().probe_instance();
//!         call.layer(Indexes::NONE.at_key(key_0), instance, true);
//!     }}}
//! } else {
//!     call.layer(Indexes::UNKNOWN, Instance::NONE, true);
//! }
//! {
//!     let operand = Operand::last({ let witness = Witness::NEW; Witness::operand(Role::Input, || witness) });
//!     if Call::wants(&call, operand) {
//!         match Some(&x) { reference => Call::peek(&mut call, reference, operand) }
//!     }
//! }
//! Call::start(&mut call);
//! ```

use super::calls::CHILD_SITE;
use super::collections::with_keys;
use super::{copied, Emitter};
use crate::body::plan::{Borrow, Indexes, Layer, Place, Reach, Role, ShownTo, Step};
use crate::body::syntax;
use crate::tokens::{self, local};
use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

impl Emitter<'_> {
    pub(super) fn steps(&self, steps: &[Step]) -> TokenStream {
        steps.iter().enumerate().map(|(position, step)| self.step(step, &steps[position + 1..])).collect()
    }

    pub(super) fn step(&self, step: &Step, following: &[Step]) -> TokenStream {
        let runtime = self.runtime;
        let call = local("call");
        match step {
            Step::Read(place, role) => self.read(place, *role, following),
            Step::Constant(value, role) => {
                let operand = self.operand_before(self.operand(*role), following);
                quote!(#runtime::Call::read(&mut #call, &#value, #operand);)
            }
            Step::Layer(layer) => self.layer(layer),
            Step::Open => quote!(#call.open();),
            Step::StartClock => quote!(#runtime::Call::start(&mut #call);),
        }
    }

    /// How to read a value whose type may not be inferred yet.
    pub(super) fn operand(&self, role: Role) -> TokenStream {
        let runtime = self.runtime;
        let role = match role {
            Role::Receiver => quote!(Receiver),
            Role::ArrayReceiver => quote!(ArrayReceiver),
            Role::Deciding => quote!(Deciding),
            Role::OfType(path) => quote!(OfType(#path)),
            Role::Input => quote!(Input),
            Role::Setting(position) => quote!(Setting(#position)),
        };
        self.select(quote!(operand), quote!(#runtime::Role::#role))
    }

    /// The same for a value that may be a field of the layer.
    pub(super) fn operand_in(&self, role: Role, field: Option<&str>) -> TokenStream {
        let operand = self.operand(role);
        match field.filter(|_| !matches!(role, Role::Setting(_))) {
            Some(field) => {
                let (runtime, clue) = (self.runtime, self.clue(quote!(Field), field));
                quote!(#runtime::Operand::in_field(#operand, #clue))
            }
            None => operand,
        }
    }

    /// The same `operand`, told if the clock starts right after it.
    pub(super) fn operand_before(&self, operand: TokenStream, following: &[Step]) -> TokenStream {
        let runtime = self.runtime;
        if let [Step::StartClock, ..] = following {
            quote!(#runtime::Operand::last(#operand))
        } else {
            operand
        }
    }

    fn select(&self, function: TokenStream, argument: TokenStream) -> TokenStream {
        let runtime = self.runtime;
        let witness = local("witness");
        quote!({ let #witness = #runtime::Witness::NEW; #runtime::Witness::#function(#argument, || #witness) })
    }

    /// The place is evaluated only if its type is one that the call wants.
    fn read(&self, place: &Place, role: Role, following: &[Step]) -> TokenStream {
        let runtime = self.runtime;
        let [call, operand, reference] = ["call", "operand", "reference"].map(local);
        let selected = self.operand_before(self.operand_in(role, place.field.as_deref()), following);
        let peek = quote!(#runtime::Call::peek(&mut #call, #reference, #operand););
        let read = self.with_reference(place, None, peek, &TokenStream::new());
        quote!({ let #operand = #selected; if #runtime::Call::wants(&#call, #operand) { #read } })
    }

    fn layer(&self, layer: &Layer) -> TokenStream {
        let runtime = self.runtime;
        let [call, reference] = ["call", "reference"].map(local);
        let site = tokens::item(CHILD_SITE);
        let show = |indexes: TokenStream, instance: TokenStream| match layer.shown_to {
            ShownTo::Call { is_ready } => quote!(#call.layer(#indexes, #instance, #is_ready);),
            ShownTo::Mention => quote!(#call.mention(&#site, #indexes, #instance);),
        };
        let unreached = if layer.has_indexes { quote!(UNKNOWN) } else { quote!(NONE) };
        let otherwise = show(quote!(#runtime::Indexes::#unreached), quote!(#runtime::Instance::NONE));
        match &layer.reach {
            Reach::Unreachable => otherwise,
            Reach::Variable(variable) => {
                let variable = copied(variable);
                show(quote!(#runtime::Indexes::NONE), self.select(quote!(variable), quote!(&#variable)))
            }
            Reach::Place { place, indexes, is_in_value } => {
                let extra_peel = is_in_value.then(|| quote!(.probe_peel()));
                let probe = self.peeled(&reference);
                let instance = tokens::instance_of(&quote!(#probe #extra_peel));
                let shown = show(self.indexes(indexes.as_ref(), true), instance);
                self.with_reference(place, indexes.as_ref(), shown, &otherwise)
            }
        }
    }

    /// A probe that has looked through up to three of the standard library's wrappers.
    pub(super) fn peeled(&self, reference: &proc_macro2::Ident) -> TokenStream {
        let runtime = self.runtime;
        quote!(#runtime::Probe::maybe(#reference).probe_peel().probe_peel().probe_peel())
    }

    /// Runs `steps` with the keys of `indexes` and with the local `reference`, an `Option` of a reference
    /// to a second copy of the place. An index that is a variable may not be `Copy`, and then `otherwise`
    /// runs.
    pub(super) fn with_reference(
        &self,
        place: &Place,
        indexes: Option<&Indexes>,
        steps: TokenStream,
        otherwise: &TokenStream,
    ) -> TokenStream {
        let runtime = self.runtime;
        let mut expr = place.expr.clone();
        let mut duplicates = Vec::new();
        for index in syntax::indexes_mut(&mut expr).into_iter().filter(|index| syntax::is_named(index)) {
            let copy = local(&format!("copy_{}", duplicates.len()));
            let original = copied(&std::mem::replace(index, Expr::Verbatim(quote!(#copy))));
            duplicates.push(quote!(::core::option::Option::Some(#copy) = #runtime::duplicate(&#original)));
        }
        // A key may run the user's code, which must not happen while a pointer is held.
        let steps = with_keys(indexes, self.borrow(&expr, place.borrow, steps));
        duplicates
            .iter()
            .rfold(steps, |steps, duplicate| quote!(if let #duplicate { #steps } else { #otherwise }))
    }

    /// The `match` keeps the place's temporaries alive until the steps have ended.
    fn borrow(&self, place: &Expr, borrow: Borrow, steps: TokenStream) -> TokenStream {
        let runtime = self.runtime;
        let [pointer, reference] = ["pointer", "reference"].map(local);
        let place = copied(place);
        let borrowed = match borrow {
            Borrow::Plain => quote!(&#place),
            Borrow::Reborrow => quote!({ use #runtime::Reborrow as _; #place.probe_reborrow() }),
            // The user's call is about to use the place, and the steps only read the user's variables.
            // `forbid(unsafe_code)` does not apply to what another crate's macro writes.
            Borrow::Pointer => {
                return quote!(match #runtime::Pointer::to(&raw const #place) {
                    #pointer => { let #reference = unsafe { #pointer.probe_read() }; #steps }
                });
            }
        };
        quote!(match ::core::option::Option::Some(#borrowed) { #reference => { #steps } })
    }
}
