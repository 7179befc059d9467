//! The names in some types.

use syn::Type;
use syn::visit_mut::{self, VisitMut};

/// What some types name, at any depth.
#[derive(Default)]
pub struct Types {
    names: Vec<String>,
    pub(crate) has_reference: bool,
}

impl Types {
    /// Reads `types`.
    pub fn of<'a>(types: impl IntoIterator<Item = &'a mut Type>) -> Self {
        let mut found = Self::default();
        types.into_iter().for_each(|ty| found.visit_type_mut(ty));
        found
    }

    /// Whether the last name of some path passes `test`.
    pub fn has(&self, test: impl Fn(&str) -> bool) -> bool {
        self.names.iter().any(|name| test(name))
    }

    /// Whether some name is that of a framework's tensor.
    pub fn has_tensor(&self) -> bool {
        self.has(|name| name.ends_with("Tensor") || name.starts_with("Array") || name == "CowArray")
    }
}

impl VisitMut for Types {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path) => {
                self.names.extend(path.path.segments.last().map(|last| last.ident.to_string()))
            }
            Type::Reference(_) => self.has_reference = true,
            _ => {}
        }
        visit_mut::visit_type_mut(self, ty);
    }
}
