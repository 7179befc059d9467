//! Which part of the layer a value is, as far as the syntax tells.

use crate::body::plan::CollectionId;
use crate::body::syntax;
use crate::tokens::name_of;
use proc_macro2::Ident;
use syn::{Expr, Member};

/// As many as fit in the runtime's key.
const MAX_INDEXES: usize = 3;

#[derive(Clone)]
pub(super) enum Source {
    /// A part, a reference to it, or an `Option` or `Result` of one.
    One(Origin),
    /// An iterator.
    Each(Box<Source>),
    Tuple(Vec<Option<Source>>),
}

#[derive(Clone, Default)]
pub(super) struct Origin {
    /// Field names, and `{}` for each index.
    path: Vec<String>,
    /// The name to use where an index cannot be found.
    fallback: Vec<String>,
    /// It starts at a variable and not at `self`.
    pub is_variable: bool,
    /// It is a part of a collection, so its elements' positions are not their indexes.
    is_slice: bool,
    /// The innermost collection that it was taken from by other means than `[index]`.
    pub collection: Option<CollectionId>,
    /// A variable that points into that collection. `None` if the value itself does.
    pub anchor: Option<Ident>,
    /// The `[index]`es since then. `None` is one that cannot be evaluated twice.
    pub keys: Vec<Option<Expr>>,
}

impl Source {
    pub fn into_one(self) -> Option<Origin> {
        match self {
            Self::One(origin) => Some(origin),
            _ => None,
        }
    }

    pub fn member(self, member: &Member) -> Option<Self> {
        match (self, member) {
            (Self::One(origin), Member::Named(name)) => Some(Self::One(origin.field(name_of(name)))),
            (Self::One(origin), Member::Unnamed(position)) => {
                Some(Self::One(origin.field(position.index.to_string())))
            }
            (Self::Tuple(items), Member::Unnamed(position)) => {
                items.into_iter().nth(position.index as usize)?
            }
            _ => None,
        }
    }

    /// What a variable that is bound to this holds. `None` makes it a name of its own.
    pub fn held_by(self, variable: &str) -> Option<Self> {
        match self {
            Self::One(origin) if origin.is_slice || !origin.keys.is_empty() => None,
            // Another name for a variable is no better than the new one.
            Self::One(origin) if origin.is_variable && origin.collection.is_none() => None,
            Self::One(origin) => {
                Some(Self::One(Origin { fallback: vec![variable.into()], anchor: None, ..origin }))
            }
            Self::Tuple(items) => {
                Some(Self::Tuple(items.into_iter().map(|item| item?.held_by(variable)).collect()))
            }
            each => Some(each),
        }
    }

    /// A use of the variable that holds this.
    pub fn seen_through(self, variable: &Ident) -> Self {
        match self {
            Self::One(origin) if origin.collection.is_some() => {
                Self::One(Origin { anchor: Some(variable.clone()), ..origin })
            }
            other => other,
        }
    }
}

impl Origin {
    pub fn this() -> Self {
        Self::default()
    }

    pub fn variable(name: String) -> Self {
        Self { is_variable: true, ..Self::this() }.field(name)
    }

    /// A value that has no name, which goes by its type's.
    pub fn unnamed() -> Self {
        Self { is_variable: true, ..Self::this() }
    }

    pub fn is_this(&self) -> bool {
        self.path.is_empty() && !self.is_variable
    }

    fn field(mut self, name: String) -> Self {
        self.path.push(name.clone());
        self.fallback.push(name);
        self
    }

    pub fn indexed(mut self, index: &Expr) -> Self {
        if matches!(index, Expr::Range(_)) {
            return Self { is_slice: true, ..self };
        }
        self.path.push("{}".into());
        self.keys.push((syntax::is_repeatable(index) && !self.is_slice).then(|| index.clone()));
        Self { is_slice: false, ..self }
    }

    /// An element of this collection, which has been given `id`.
    pub fn element(mut self, id: CollectionId) -> Self {
        self.path.push("{}".into());
        Self { collection: Some(id), anchor: None, keys: Vec::new(), is_slice: false, ..self }
    }

    /// The same part, after its indexes have been kept under `id`.
    pub fn pinned(self, id: CollectionId) -> Self {
        Self { collection: Some(id), anchor: None, keys: Vec::new(), ..self }
    }

    pub fn has_indexes(&self) -> bool {
        self.collection.is_some() || !self.keys.is_empty()
    }

    /// `None` if one cannot be evaluated twice, or there are too many.
    pub fn known_keys(&self) -> Option<Vec<Expr>> {
        let indexes = self.path.iter().filter(|step| *step == "{}").count();
        self.keys.iter().cloned().collect::<Option<_>>().filter(|_| indexes <= MAX_INDEXES)
    }

    /// Without indexes and positions. `None` unless it is a field of the layer.
    pub fn field_path(&self) -> Option<String> {
        let (first, rest) = self.path.split_first().filter(|_| !self.is_variable)?;
        let names = rest.iter().filter(|step| *step != "{}" && !step.starts_with(char::is_numeric));
        Some(names.fold(first.clone(), |path, name| format!("{path}.{name}")))
    }

    pub fn path(&self) -> String {
        self.path.join(".")
    }

    pub fn fallback(&self) -> String {
        self.fallback.join(".")
    }
}
