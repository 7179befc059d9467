//! The call tree of the whole process, in terms that any thread can use.
//!
//! A scope or a phase is a place like a layer, so that its FLOPs and its nesting follow from the tree.
//! Each new name thus repeats the places below it, and `names` bounds that.

pub(crate) mod names;
pub(crate) mod places;
mod version;

pub(crate) use version::Version;

use crate::heap::{FIRST_OWNER, Owner};
use crate::site::{FunctionSite, Line, OpSite};
use names::{GivenName, Rank};
use once_cell::race::OnceBox;
use once_cell::sync::Lazy;
use profiler_model::RowKind;
use profiler_model::hash::{WordHasher, mix};
use profiler_model::profile::OTHER;
use profiler_model::tensor::{Parameter, Source};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A hash of the keys from the root down to a place, and so the same on every thread.
pub(crate) type PlaceId = Owner;

/// What tells a call from its siblings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The address of the site's static, or one of the small constants below.
    pub site: usize,
    /// The indexes of a child, or a hash of a type and a name.
    pub detail: u64,
}

impl Key {
    pub const SCOPE: usize = 1;
    pub const PHASE: usize = 2;
    pub const SUPPLIED: usize = 3;
    pub const SAME_LAYER: usize = 4;
    pub const AUTOGRAD: usize = 5;
    pub const SURPLUS_PATHS: usize = 6;
    pub const SURPLUS_NAMES: usize = 7;
    /// The detail of a function's row on a thread that runs only its closures.
    pub const STAND_IN: u64 = 1;

    #[inline]
    pub fn new<S>(site: &'static S, detail: u64) -> Self {
        Self { site: std::ptr::from_ref(site).addr(), detail }
    }

    pub fn hash(self) -> u64 {
        mix(self.detail, self.site as u64)
    }

    pub fn below(self, parent: PlaceId) -> PlaceId {
        mix(parent, self.hash()) | FIRST_OWNER
    }
}

/// What sort of thing a place is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// The place above all calls.
    Root,
    Layer,
    Op,
    Scope,
    Phase,
}

impl Role {
    /// A phase is no row: it splits the others.
    pub fn row_kind(self) -> Option<RowKind> {
        match self {
            Self::Layer => Some(RowKind::Layer),
            Self::Op => Some(RowKind::Op),
            Self::Scope => Some(RowKind::Scope),
            Self::Root | Self::Phase => None,
        }
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Layer | Self::Op)
    }
}

/// Where a place's name comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    /// A field, a function or a type.
    Fixed,
    /// A variable, which may hold several instances.
    Variable,
    /// The program gives it as it runs, so there may be no end of them.
    Given,
    /// It takes the calls past the limit on such names.
    SurplusNames,
    /// It takes the calls past the limit on paths, and all below them.
    SurplusPaths,
}

/// What a place adds to its parent's path.
#[derive(Debug, Clone)]
pub(crate) struct Label {
    pub role: Role,
    /// Empty for a layer that is its parent's instance again, in the other direction.
    pub name: Arc<str>,
    pub naming: Naming,
    pub backward: bool,
    pub line: Option<Line>,
    /// The site of a tensor operation that was found in a body.
    pub op: Option<&'static OpSite>,
    /// The name of the method or function that a site calls.
    pub method: &'static str,
    /// A hash of the function and its type, or of the line, that opens it under any parent and name. 0
    /// for a call that was found in a body.
    pub origin: u64,
    /// The method by which a layer is entered. Empty where that makes no difference.
    pub entry: &'static str,
    /// Which of a type's models a root is.
    pub version: Version,
    /// It is entered by a method or a function that is no pass.
    pub is_helper: bool,
    /// It is a helper outside every pass, and runs while a model is being built.
    pub is_loading: bool,
    /// Its calls, and all below them, were taken for part of a decode pass.
    pub is_decode: bool,
}

impl Label {
    pub fn new(role: Role, name: &str) -> Self {
        let naming = Naming::Fixed;
        Self {
            role,
            name: name.into(),
            naming,
            backward: false,
            line: None,
            op: None,
            method: "",
            origin: 0,
            entry: "",
            version: Version::FIRST,
            is_helper: false,
            is_loading: false,
            is_decode: false,
        }
    }

    pub fn of_function(site: &FunctionSite, name: &str) -> Self {
        let role = if site.info.is_op { Role::Op } else { Role::Layer };
        Self {
            backward: site.info.backward,
            line: Some(site.line()),
            is_helper: site.is_helper(),
            ..Self::new(role, name)
        }
    }

    /// Of something that the program names at `at`.
    pub fn given(role: Role, name: &str, at: &'static Location<'static>) -> Self {
        Self { naming: Naming::Given, line: Some(at.into()), origin: origin_of(at), ..Self::new(role, name) }
    }

    /// What it shares with the same job's labels on other threads, and under other parents.
    pub fn job(&self) -> u64 {
        job_of(self.role, self.origin, &self.name)
    }

    /// What takes its place past the limit on names.
    pub fn folded(self) -> (Key, Self) {
        let key = Key { site: Key::SURPLUS_NAMES, detail: self.origin << 4 | self.sort() };
        (key, Self { name: OTHER.into(), naming: Naming::SurplusNames, ..self })
    }

    /// Labels of one sort can share a row.
    pub fn sort(&self) -> u64 {
        (self.role as u64) << 1 | u64::from(self.backward)
    }

    /// Whether the layer is entered by its usual pass.
    pub fn has_main_entry(&self) -> bool {
        matches!(self.entry, "" | "forward" | "forward_t" | "apply" | "apply_t")
            || self.entry.starts_with("backward")
    }

    pub fn is_surplus(&self) -> bool {
        self.naming == Naming::SurplusPaths
    }
}

/// The [`Label::origin`] of a call in the program's source.
pub(crate) fn origin_of(at: &Location<'_>) -> u64 {
    mix(at.file().as_ptr().addr() as u64, u64::from(at.line()) << 32 | u64::from(at.column()))
}

/// A helper opens unrelated scopes from one line, so their names count, but for a request's number.
pub(crate) fn job_of(role: Role, origin: u64, name: &str) -> u64 {
    let is_end = |letter: char| !letter.is_alphabetic() && name.contains(char::is_numeric);
    if role == Role::Scope { mix(origin, WordHasher::of(name.split(is_end).next())) } else { origin }
}

/// What a report has made of a path as it was recorded.
#[derive(Clone)]
pub(crate) struct Shown {
    /// Empty for what belongs to no layer.
    pub path: Arc<str>,
    /// The values of its tensors are that row's.
    pub has_its_values: bool,
}

/// What a layer said of itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Description {
    pub kind: Box<str>,
    pub parameters: Option<Vec<Parameter>>,
    /// Its running statistics, under the `values` setting.
    pub buffers: Vec<Parameter>,
    /// The weights of layers in its fields that it reads without calling them.
    pub borrowed: Vec<Parameter>,
    /// The annotated functions that have run in its row, its own first.
    pub functions: Vec<&'static FunctionSite>,
    /// A field that may or may not be a weight.
    pub unsure_field: Option<&'static str>,
    /// For a layer with the derive, the fields whose structs it has entered or has been told to leave out.
    pub covered_fields: Option<Vec<&'static str>>,
    /// It stands for more instances than `parameters` covers.
    pub has_more_instances: bool,
    /// It only calls a closure.
    pub is_closure: bool,
    /// For a root that lists its fields, the weights below it, whether or not they run.
    pub held: Option<Vec<Parameter>>,
    /// For a root, the weights of checkpoints that the program held when it ran.
    pub loaded: Vec<Arc<Source>>,
}

impl Description {
    /// The line of the layer's own function, if that is the user's.
    pub fn defined_at(&self) -> Option<Line> {
        self.functions.first().filter(|function| !function.is_frameworks()).map(|function| function.line())
    }
}

/// One step of a call path.
#[derive(Debug)]
pub(crate) struct Place {
    pub id: PlaceId,
    /// Rises in the order in which places were first reached.
    pub number: u64,
    /// `None` for the root.
    pub parent: Option<Arc<Place>>,
    pub key: Key,
    pub label: Label,
    pub depth: usize,
    given: Option<Arc<GivenName>>,
    /// The latest among the given names at or above it.
    rank: Option<Rank>,
    /// The path of the innermost layer, which may be this place, and whether it is a backward call.
    pub layer: Option<(Arc<str>, bool)>,
    /// It is a layer that is no helper, or is below one.
    pub is_in_pass: bool,
    /// The first that its call site gave, and the first that its own function gave.
    first_descriptions: [OnceBox<Arc<Description>>; 2],
}

impl Place {
    fn new(
        parent: Option<&Arc<Self>>,
        key: Key,
        label: Label,
        given: Option<Arc<GivenName>>,
        number: u64,
    ) -> Self {
        let outer = parent.and_then(|parent| parent.layer.as_ref());
        let path = || match outer {
            Some((path, _)) if label.name.is_empty() => path.clone(),
            Some((path, _)) if !path.is_empty() => format!("{path}.{}", label.name).into(),
            _ => label.version.mark(&label.name),
        };
        Self {
            id: key.below(parent.map_or(0, |parent| parent.id)),
            number,
            parent: parent.cloned(),
            key,
            depth: parent.map_or(0, |parent| parent.depth + 1),
            rank: given.as_ref().map(|name| name.rank).max(parent.and_then(|parent| parent.rank)),
            given,
            layer: if label.role == Role::Layer { Some((path(), label.backward)) } else { outer.cloned() },
            is_in_pass: parent.is_some_and(|parent| parent.is_in_pass)
                || (label.role == Role::Layer && !label.is_helper),
            label,
            first_descriptions: Default::default(),
        }
    }

    pub fn role(&self) -> Role {
        self.label.role
    }

    /// This place, then each one above it but the root.
    pub fn ancestry(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |place| place.parent.as_ref())
            .filter(|place| place.parent.is_some())
    }

    /// The innermost place of this role, which may be this one.
    pub fn innermost(self: &Arc<Self>, role: Role) -> Option<&Arc<Self>> {
        self.ancestry().find(|place| place.role() == role)
    }

    pub fn is_outermost_layer(&self) -> bool {
        self.role() == Role::Layer && self.parent.as_ref().is_some_and(|parent| parent.layer.is_none())
    }

    /// Whether it is a layer with none above it but helpers, such as one that loads a model and runs it.
    pub fn is_model(&self) -> bool {
        self.is_outermost_layer()
            || (self.is_in_pass && self.parent.as_ref().is_some_and(|parent| !parent.is_in_pass))
    }

    /// The path of the innermost layer. Operations and scopes are no part of a path.
    pub fn layer_path(&self) -> Option<&Arc<str>> {
        self.layer.as_ref().map(|(path, _)| path)
    }

    /// Whether it is, or is in, the backward pass of a layer.
    pub fn is_backward(&self) -> bool {
        self.layer.as_ref().is_some_and(|&(_, backward)| backward)
    }

    /// A layer's path, or the name of anything else.
    pub fn row_name(&self) -> &Arc<str> {
        static FOLDED: Lazy<Arc<str>> = Lazy::new(|| OTHER.into());
        match self.layer_path().filter(|_| self.role() == Role::Layer) {
            Some(path) => path,
            None if self.is_folded() => &FOLDED,
            None => &self.label.name,
        }
    }

    pub fn is_below_late_name(&self) -> bool {
        self.rank == Some(Rank::Late)
    }

    /// Gives up its name, here and everywhere, if that is a late one. Says whether it is.
    pub fn fold_if_late(&self) -> bool {
        let late = self.given.as_ref().filter(|name| name.rank == Rank::Late);
        late.inspect(|name| name.is_folded.store(true, Relaxed)).is_some()
    }

    pub fn is_folded(&self) -> bool {
        self.given.as_ref().is_some_and(|name| name.is_folded.load(Relaxed))
    }

    /// For a layer none of whose calls has finished.
    pub fn first_description(&self) -> Option<&Description> {
        self.first_descriptions.iter().rev().find_map(OnceBox::get).map(|known| &**known)
    }

    /// Lets threads that describe a layer alike share one copy.
    pub fn share(&self, description: Description) -> Arc<Description> {
        let own = Arc::new(description);
        let first = &self.first_descriptions[usize::from(!own.functions.is_empty())];
        let first = first.get_or_init(|| Box::new(own.clone()));
        if *first == own { first.clone() } else { own }
    }
}
