//! The frameworks' names. They are known whether or not an adapter is on.

use profiler_model::adapters::{Adapter, Feature, Framework, innermost, submit};
use profiler_model::tensor::Form;
use std::any::type_name;
use std::sync::atomic::AtomicBool;

macro_rules! features {
    ($($name:literal $version:literal),*) => {
        &[$(Feature { name: $name, version: $version, is_on: cfg!(feature = $name) }),*]
    };
}

/// candle.
pub static CANDLE: Framework = Framework {
    name: "candle",
    package: "candle-core",
    features: features!["candle" "0.11", "candle-010" "0.10", "candle-09" "0.9", "candle-08" "0.8"],
    tensors: &["candle_core::Tensor", "candle_core::Var"],
    form: Form::Tensor,
    closure_layers: &["candle_nn::Func", "candle_nn::FuncT"],
    is_other_version: |_| false,
    met_without_adapter: AtomicBool::new(false),
    met_other_version: AtomicBool::new(false),
};

pub(crate) static BURN: Framework = Framework {
    name: "burn",
    package: "burn-tensor",
    features: features!["burn" "0.22"],
    tensors: &["burn_tensor::Tensor"],
    form: Form::Tensor,
    closure_layers: &[],
    // Before 0.22 a tensor's first parameter was its backend, and not its rank.
    is_other_version: |parameters| !matches!(parameters.as_bytes(), [b'<', b'0'..=b'9', ..]),
    met_without_adapter: AtomicBool::new(false),
    met_other_version: AtomicBool::new(false),
};

/// ndarray.
pub static NDARRAY: Framework = Framework {
    name: "ndarray",
    package: "ndarray",
    features: features!["ndarray" "0.17", "ndarray-016" "0.16"],
    tensors: &["ndarray::ArrayBase", "ndarray::ArrayRef"],
    form: Form::Array,
    closure_layers: &[],
    is_other_version: |_| false,
    met_without_adapter: AtomicBool::new(false),
    met_other_version: AtomicBool::new(false),
};

submit! { Adapter::name_only(&CANDLE) }
submit! { Adapter::name_only(&BURN) }
submit! { Adapter::name_only(&NDARRAY) }

/// Whether `T` is worth looking up in the table as a framework's tensor or layer.
///
/// An optimised build folds it to a constant. That is what makes an operation's name free on an
/// iterator, or on a number of any crate.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn may_be_frameworks<T: ?Sized>() -> bool {
    let (name, _) = innermost(type_name::<T>());
    name.starts_with("candle_core::")
        || name.starts_with("candle_nn::")
        || name.starts_with("burn_tensor::")
        || name.starts_with("burn_nn::")
        || name.starts_with("ndarray::Array")
}

/// Whether `T` is worth looking up in the table as a list of numbers. It folds likewise.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn may_be_numbers<T: ?Sized>() -> bool {
    let (name, is_held) = innermost(type_name::<T>());
    is_held && (matches!(name.as_bytes(), [b'f' | b'i' | b'u', b'0'..=b'9', ..]) || name.starts_with("usize"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_model::profile::NoteKind;

    #[test]
    fn a_tensor_is_known_inside_references_and_lists() {
        let feature = |name| Framework::of_tensor(name).map(|framework| framework.name);
        assert_eq!(feature("&mut candle_core::tensor::Tensor"), Some("candle"));
        assert_eq!(feature("&[&candle_core::tensor::Tensor]"), Some("candle"));
        assert_eq!(feature("core::option::Option<&ndarray::ArrayRef<f32, D>>"), Some("ndarray"));
        assert_eq!(feature("alloc::vec::Vec<burn_tensor::tensor::api::base::Tensor<2>>"), Some("burn"));
        assert_eq!(feature("f32"), None);
        assert_eq!(feature("mine::Tensor"), None);
    }

    #[test]
    fn a_release_may_move_a_type_to_another_module() {
        assert!(Framework::of_tensor("candle_core::moved::here::Tensor").is_some());
        assert!(Framework::of_tensor("candle_core::tensor::TensorId").is_none());
        assert!(Framework::is_closure_layer("&candle_nn::elsewhere::FuncT<'_>"));
    }

    #[test]
    fn a_note_names_the_fix() {
        let off = CANDLE.missing_adapter_note();
        assert!(off.kind == NoteKind::MissingAdapter && off.message.contains("Add \"candle\""));
        let on = CANDLE.other_version_note();
        assert!(
            on.kind == NoteKind::FrameworkVersion && on.message.contains("second version of candle-core")
        );
        assert!(
            [off, on].iter().all(|note| note.message.contains("\"candle-09\" for 0.9"))
                || cfg!(feature = "candle-09")
        );
    }

    #[test]
    fn a_burn_tensor_with_a_backend_parameter_is_of_an_older_version() {
        assert!((BURN.is_other_version)("<burn_ndarray::backend::NdArray, 2>"));
        assert!(!(BURN.is_other_version)("<2>"));
    }
}
