//! The variables in scope, and what each is known to hold.

use super::origin::Source;
use super::Finder;
use crate::body::syntax::{self, bound_names};
use crate::tokens::name_of;
use proc_macro2::{Ident, TokenStream, TokenTree};
use std::collections::HashSet;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, ExprAssign, Member, Pat};

struct Binding {
    name: String,
    source: Option<Source>,
    nesting: usize,
}

pub(super) struct Bindings {
    /// The parameters first, the innermost last.
    stack: Vec<Binding>,
    parameters: usize,
    pub used: HashSet<String>,
    overwritten: HashSet<String>,
    /// The variables that are assigned to, and so may come to hold another layer.
    assigned: HashSet<String>,
}

impl Bindings {
    pub fn new(parameters: &[String], body: &mut Block) -> Self {
        let stack =
            parameters.iter().map(|name| Binding { name: name.clone(), source: None, nesting: 0 }).collect();
        let (used, overwritten) = Default::default();
        Self { stack, parameters: parameters.len(), used, overwritten, assigned: assigned_in(body) }
    }

    pub fn len(&self) -> usize {
        self.stack.len()
    }

    pub fn truncate(&mut self, length: usize) {
        self.stack.truncate(length);
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.stack.iter().rposition(|binding| binding.name == name)
    }

    /// How deep in closures the variable was declared. `None` for a name that the body did not bind.
    pub fn nesting_of(&self, variable: &Ident) -> Option<usize> {
        self.find(&name_of(variable)).map(|position| self.stack[position].nesting)
    }

    pub fn is_parameter(&self, variable: &Ident) -> bool {
        self.find(&name_of(variable)).is_some_and(|at| at < self.parameters)
    }

    /// Whether it is a local whose type may still be open, since it comes from nothing known.
    pub fn is_plain_local(&self, variable: &Ident) -> bool {
        self.find(&name_of(variable))
            .is_none_or(|at| at >= self.parameters && self.stack[at].source.is_none())
    }

    /// The path of the layer's field that the variable holds.
    pub fn field_in(&self, variable: &Ident) -> Option<String> {
        self.stack[self.find(&name_of(variable))?].source.clone()?.into_one()?.field_path()
    }

    pub fn read(&mut self, variable: &Ident) -> Option<Source> {
        let position = self.mark_as_read(&name_of(variable))?;
        Some(self.stack[position].source.clone()?.seen_through(variable))
    }

    pub fn overwrite(&mut self, variable: &Ident) {
        self.overwritten.insert(name_of(variable));
    }

    fn mark_as_read(&mut self, name: &str) -> Option<usize> {
        let position = self.find(name)?;
        if position < self.parameters && !self.overwritten.contains(name) {
            self.used.insert(name.into());
        }
        Some(position)
    }

    /// Takes every word in a macro's input, format strings included, for a use.
    pub fn read_all_in(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => self.read_all_in(group.stream()),
                TokenTree::Ident(ident) => drop(self.mark_as_read(&name_of(&ident))),
                TokenTree::Literal(literal) => {
                    for field in literal.to_string().split('{').skip(1) {
                        self.mark_as_read(field.split(['}', ':']).next().unwrap_or_default());
                    }
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
}

fn assigned_in(body: &mut Block) -> HashSet<String> {
    struct Targets(HashSet<String>);

    impl VisitMut for Targets {
        fn visit_expr_assign_mut(&mut self, assignment: &mut ExprAssign) {
            self.0.extend(syntax::bare_name(&assignment.left).map(name_of));
            visit_mut::visit_expr_assign_mut(self, assignment);
        }
    }

    let mut targets = Targets(HashSet::new());
    targets.visit_block_mut(body);
    targets.0
}

impl Finder<'_> {
    /// Brings a pattern's variables into scope, as the parts of `source` that they match.
    pub(super) fn bind(&mut self, pattern: &mut Pat, source: Option<Source>) {
        match pattern {
            Pat::Ident(binding) if binding.subpat.is_none() && binding.ident != "None" => {
                let name = name_of(&binding.ident);
                let nesting = self.nesting;
                let may_change = binding.mutability.is_some() && self.bindings.assigned.contains(&name);
                let source = source.filter(|_| !may_change).and_then(|source| source.held_by(&name));
                self.bindings.stack.push(Binding { name, source, nesting });
            }
            Pat::Guard(guarded) => {
                self.bind(&mut guarded.pat, source);
                self.visit_expr_mut(&mut guarded.guard);
            }
            Pat::Paren(inner) => self.bind(&mut inner.pat, source),
            Pat::Reference(inner) => self.bind(&mut inner.pat, source),
            Pat::Type(inner) => self.bind(&mut inner.pat, source),
            Pat::Or(choice) => {
                choice.cases.iter_mut().take(1).for_each(|first| self.bind(first, source.clone()))
            }
            Pat::Struct(record) => {
                for field in &mut record.fields {
                    self.bind(&mut field.pat, source.clone().and_then(|source| source.member(&field.member)));
                }
            }
            Pat::Tuple(tuple) => self.bind_positions(tuple.elems.iter_mut(), source),
            Pat::TupleStruct(record) if record.path.is_ident("Self") => {
                self.bind_positions(record.elems.iter_mut(), source)
            }
            // A variant's only field goes by the name of the field that holds the enum.
            Pat::TupleStruct(variant) if variant.elems.len() == 1 => {
                let source =
                    source.filter(|source| !matches!(source, Source::One(origin) if origin.is_this()));
                self.bind(&mut variant.elems[0], source);
            }
            other => {
                let names = bound_names(other);
                let nesting = self.nesting;
                self.bindings.stack.extend(names.iter().map(|name| Binding {
                    name: name_of(name),
                    source: None,
                    nesting,
                }));
            }
        }
    }

    fn bind_positions<'p>(
        &mut self,
        patterns: impl Iterator<Item = &'p mut Pat>,
        mut source: Option<Source>,
    ) {
        for (position, pattern) in patterns.enumerate() {
            source = source.filter(|_| !matches!(pattern, Pat::Rest(_)));
            self.bind(pattern, source.clone().and_then(|source| source.member(&Member::from(position))));
        }
    }
}
