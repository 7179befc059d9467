//! Knows the frameworks' tensors by name, so that it can say why one was not read.

use crate::profile::{Note, NoteKind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A framework that has an adapter, whether or not that is on.
#[derive(Debug)]
pub struct Framework {
    feature: &'static str,
    package: &'static str,
    version: &'static str,
    adapter_is_on: bool,
    is_other_version: bool,
    unread: AtomicBool,
}

static CANDLE: Framework = Framework::new("candle", "candle-core", "0.11", cfg!(feature = "candle"));
static NDARRAY: Framework = Framework::new("ndarray", "ndarray", "0.17", cfg!(feature = "ndarray"));
static BURN: Framework = Framework::new("burn", "burn-tensor", "0.22", cfg!(feature = "burn"));
/// Before 0.22 a tensor's first parameter was its backend, so its name alone gives the version away.
static OLDER_BURN: Framework =
    Framework { is_other_version: true, ..Framework::new("burn", "burn-tensor", "0.22", false) };

impl Framework {
    const fn new(feature: &'static str, package: &'static str, version: &'static str, on: bool) -> Self {
        Self {
            feature,
            package,
            version,
            adapter_is_on: on,
            is_other_version: false,
            unread: AtomicBool::new(false),
        }
    }

    /// The framework whose tensor `type_name` is, or refers to, or lists.
    ///
    /// It has no loop, so that an optimised build folds it to a constant. That is what makes an
    /// operation's name on a scalar or an iterator free.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of_tensor(type_name: &str) -> Option<&'static Self> {
        macro_rules! without {
            ($name:expr, $($prefix:literal)*) => {{
                let name = $name;
                $(let name = name.strip_prefix($prefix).unwrap_or(name);)*
                name
            }};
        }
        let name = without!(
            type_name,
            "&" "mut " "core::result::Result<" "core::option::Option<" "alloc::vec::Vec<" "[" "&"
        );
        if name.starts_with("candle_core::tensor::Tensor") || name.starts_with("candle_core::variable::Var") {
            Some(&CANDLE)
        } else if name.starts_with("ndarray::ArrayBase<") || name.starts_with("ndarray::ArrayRef<") {
            Some(&NDARRAY)
        } else if let Some(parameters) = name.strip_prefix("burn_tensor::tensor::api::base::Tensor<") {
            Some(if matches!(parameters.as_bytes(), [b'0'..=b'9', ..]) { &BURN } else { &OLDER_BURN })
        } else {
            None
        }
    }

    /// Notes that one of this framework's tensors could not be read. With the adapter on, only a
    /// known name on an unknown type proves a second version.
    #[cfg(feature = "reflect")]
    pub(crate) fn note_unread(&self, has_known_name: bool) {
        if has_known_name || !self.adapter_is_on {
            self.unread.store(true, Relaxed);
        }
    }

    /// The cause and the fix, for each framework whose tensors could not be read.
    pub fn notes() -> impl Iterator<Item = Note> {
        [&CANDLE, &NDARRAY, &BURN, &OLDER_BURN]
            .into_iter()
            .filter(|framework| framework.unread.load(Relaxed))
            .map(Self::note)
    }

    fn note(&self) -> Note {
        let Self { feature, package, version, .. } = self;
        if self.adapter_is_on || self.is_other_version {
            let message = format!(
                "The program uses a second version of {package}, so its shapes, parameters and FLOPs are \
                 missing. Use {package} {version} from the same source as layer-profiler does; \
                 `cargo tree --duplicates` shows both copies."
            );
            Note::new(NoteKind::FrameworkVersion, message)
        } else {
            let message = format!(
                "The program uses {feature} tensors, but their adapter is off, so shapes, parameters and \
                 FLOPs are missing. Add \"{feature}\" to the features of layer-profiler in Cargo.toml."
            );
            Note::new(NoteKind::MissingAdapter, message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tensor_is_known_inside_references_and_lists() {
        let feature = |name| Framework::of_tensor(name).map(|framework| framework.feature);
        assert_eq!(feature("&mut candle_core::tensor::Tensor"), Some("candle"));
        assert_eq!(feature("&[&candle_core::tensor::Tensor]"), Some("candle"));
        assert_eq!(feature("core::option::Option<&ndarray::ArrayRef<f32, D>>"), Some("ndarray"));
        assert_eq!(feature("alloc::vec::Vec<burn_tensor::tensor::api::base::Tensor<2>>"), Some("burn"));
        assert_eq!(feature("f32"), None);
        assert_eq!(feature("mine::Tensor"), None);
    }

    #[test]
    fn a_note_names_the_fix() {
        let off = Framework::new("candle", "candle-core", "0.11", false).note();
        assert!(off.kind == NoteKind::MissingAdapter && off.message.contains("Add \"candle\""));
        let on = Framework::new("candle", "candle-core", "0.11", true).note();
        assert!(on.kind == NoteKind::FrameworkVersion && on.message.contains("Use candle-core 0.11"));
    }

    #[test]
    fn a_burn_tensor_with_a_backend_parameter_is_of_an_older_version() {
        let name = "burn_tensor::tensor::api::base::Tensor<burn_ndarray::backend::NdArray, 2>";
        assert_eq!(Framework::of_tensor(name).unwrap().note().kind, NoteKind::FrameworkVersion);
    }
}
