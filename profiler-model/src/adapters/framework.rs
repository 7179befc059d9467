//! Knows a framework's types by their crate and their public name, so that a note can say why one
//! was not read. The modules between the two are private, and any release may change them.

use super::Adapter;
use crate::profile::{Note, NoteKind};
use crate::tensor::Form;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A framework that has an adapter, whether or not that is on.
#[derive(Debug)]
pub struct Framework {
    /// Its name, which is also that of the newest version's feature.
    pub name: &'static str,
    /// The package that defines its tensors.
    pub package: &'static str,
    /// The features that turn its adapter on, the newest version's first.
    pub features: &'static [Feature],
    /// Its tensor types, each as `crate::Type`.
    pub tensors: &'static [&'static str],
    /// What those are to an operation.
    pub form: Form,
    /// Its layers that only call a closure, each as `crate::Type`.
    pub closure_layers: &'static [&'static str],
    /// Whether what follows a tensor type's name, such as `<2>`, gives another version away.
    pub is_other_version: fn(&str) -> bool,
    /// Set once a tensor has been met while the adapter is off.
    pub met_without_adapter: AtomicBool,
    /// Set once a tensor of another version has been met.
    pub met_other_version: AtomicBool,
}

/// The feature for one version of a framework.
#[derive(Debug)]
pub struct Feature {
    /// Its name in Cargo.toml.
    pub name: &'static str,
    /// The version of the framework.
    pub version: &'static str,
    /// Whether this build has it.
    pub is_on: bool,
}

/// The name of what a type points to or holds, and whether it holds it. There is no loop, so that an
/// optimised build folds it to a constant.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn innermost(type_name: &str) -> (&str, bool) {
    macro_rules! without {
        ($name:expr, $($prefix:literal)*) => {{
            let name = $name;
            $(let name = name.strip_prefix($prefix).unwrap_or(name);)*
            name
        }};
    }
    let pointee =
        without!(type_name, "&" "&" "mut " "alloc::boxed::Box<" "alloc::sync::Arc<" "alloc::rc::Rc<");
    let item = without!(pointee, "core::result::Result<" "core::option::Option<" "alloc::vec::Vec<" "[" "&");
    (item, item.len() < pointee.len())
}

/// What follows the path in `type_name`, if that is one of `public_paths` with any modules between.
fn after_path<'a>(type_name: &'a str, public_paths: &[&str]) -> Option<&'a str> {
    let (path, rest) =
        type_name.split_at(type_name.find(['<', '>', ',', ';', ']']).unwrap_or(type_name.len()));
    let ends = (path.split_once("::")?.0, path.rsplit_once("::")?.1);
    public_paths.iter().any(|public| public.split_once("::") == Some(ends)).then_some(rest)
}

/// A later version may add a parameter with a default, which is then part of the name.
fn is_namesake(known: &str, name: &str) -> bool {
    let added = name.strip_suffix('>').and_then(|start| known.strip_prefix(start));
    known == name || added.is_some_and(|added| added.starts_with(", "))
}

impl Framework {
    /// A framework may come more than once.
    fn all() -> impl Iterator<Item = &'static Self> {
        Adapter::all().filter_map(|adapter| adapter.framework)
    }

    fn has_adapter_on(&self) -> bool {
        let is_own = |adapter: &&Adapter| adapter.framework.is_some_and(|other| std::ptr::eq(other, self));
        Adapter::all().filter(is_own).any(|adapter| !adapter.types.is_empty())
    }

    /// The framework whose tensor `type_name` is, or points to, or holds.
    pub fn of_tensor(type_name: &str) -> Option<&'static Self> {
        Self::all().find(|framework| after_path(innermost(type_name).0, framework.tensors).is_some())
    }

    /// Whether `type_name` is that of a layer that only calls a closure.
    pub fn is_closure_layer(type_name: &str) -> bool {
        let name = type_name.trim_start_matches('&');
        Self::all().any(|framework| after_path(name, framework.closure_layers).is_some())
    }

    /// The form of a type that is not in the table. If it is a framework's tensor, the cause is noted.
    pub(super) fn meet_unknown(type_name: &str) -> Form {
        let Some(framework) = Self::of_tensor(type_name) else { return Form::Plain };
        let (name, is_held) = innermost(type_name);
        // With the adapter on, only a known name on an unknown type proves a second version.
        if after_path(name, framework.tensors).is_some_and(framework.is_other_version)
            || Adapter::known_types().any(|known| is_namesake((known.name)(), type_name))
        {
            framework.met_other_version.store(true, Relaxed);
        } else if !framework.has_adapter_on() {
            framework.met_without_adapter.store(true, Relaxed);
        }
        if is_held { Form::Holder } else { framework.form }
    }

    /// Whether the program has tensors that could not be read, of a framework that has GPUs.
    pub fn has_unread_tensors() -> bool {
        let is_unread =
            |it: &Self| it.met_without_adapter.load(Relaxed) || it.met_other_version.load(Relaxed);
        Self::all().any(|framework| framework.form == Form::Tensor && is_unread(framework))
    }

    /// What else is lost with its tensors.
    fn unseen_devices(&self) -> &'static str {
        if self.form == Form::Tensor { " On a GPU, times are then only those of the launches." } else { "" }
    }

    /// The cause and the fix, for each framework whose tensors could not be read.
    pub fn notes() -> impl Iterator<Item = Note> {
        let mut frameworks = Vec::from_iter(Self::all());
        frameworks.sort_by_key(|framework| framework.name);
        frameworks.dedup_by_key(|framework| framework.name);
        frameworks.into_iter().flat_map(|framework| {
            let off = framework.met_without_adapter.load(Relaxed).then(|| framework.missing_adapter_note());
            let other = framework.met_other_version.load(Relaxed).then(|| framework.other_version_note());
            off.into_iter().chain(other)
        })
    }

    /// The note for a program that has the adapter off.
    pub fn missing_adapter_note(&self) -> Note {
        let name = self.name;
        let older = Self::choices(self.features.iter().skip(1)).map(|older| format!(", or {older}"));
        let older = older.unwrap_or_default();
        let message = format!(
            "The program uses {name} tensors, but their adapter is off, so shapes, parameters and FLOPs are \
             missing.{} Add \"{name}\" to the features of layer-profiler in Cargo.toml{older}.",
            self.unseen_devices()
        );
        Note::new(NoteKind::MissingAdapter, message)
    }

    /// The note for a program that uses another version.
    pub fn other_version_note(&self) -> Note {
        let package = self.package;
        let on = self.features.iter().find(|feature| feature.is_on).or(self.features.first());
        let version = on.map_or("", |feature| feature.version);
        let fix = match Self::choices(
            self.features.iter().filter(|feature| feature.version != version && !feature.is_on),
        ) {
            Some(off) => format!("Add the feature for its version to those of layer-profiler: {off}. Or use"),
            None => "Use".into(),
        };
        let message = format!(
            "The program uses a second version of {package}, so its shapes, parameters and FLOPs are missing.{} \
             {fix} {package} {version} from the same source as layer-profiler does; `cargo tree --duplicates` \
             shows both copies.",
            self.unseen_devices()
        );
        Note::new(NoteKind::FrameworkVersion, message)
    }

    /// A type's name does not tell its version, so a note lists the features to choose from.
    fn choices<'a>(features: impl Iterator<Item = &'a Feature>) -> Option<String> {
        let choices =
            Vec::from_iter(features.map(|feature| format!("{:?} for {}", feature.name, feature.version)));
        (!choices.is_empty()).then(|| choices.join(", "))
    }
}
