//! What is read of a tensor.

use crate::support::{cpu, ones};
use burn_core::tensor::quantization::{QuantScheme, QuantStore, QuantValue};
use burn_core::tensor::{Bool, DType, Int, Tensor};
use profiler_model::Tensors;
use profiler_model::adapters::{Framework, as_layer};
use profiler_model::profile::TensorShape;
use std::any::type_name;

/// Reads by type id, as a generic argument with no bound is read.
fn read<T>(value: &T) -> TensorShape {
    let mut tensors = Tensors::default();
    assert!(tensors.add_if_known(value), "{}", type_name::<T>());
    tensors.words.since(0).unpack(&[]).inputs.remove(0)
}

#[test]
fn every_kind_gives_its_shape_type_and_device() {
    let float = read(&ones([2, 3, 1, 1, 1, 4]));
    assert_eq!(float.shape, [2, 3, 1, 1, 1, 4]);
    assert_eq!((float.dtype.as_str(), float.device.as_str(), float.bytes), ("f32", "cpu", 96));
    assert_eq!(read(&ones([1000]).cast(DType::F16)).bytes, 2_000);
    assert_eq!(read(&Tensor::<2, Int>::ones([2, 2], (&cpu(), DType::I64))).dtype, "i64");
    let mask: Option<Tensor<2, Bool>> = Some(ones([2, 5]).bool());
    assert_eq!((read(&mask).dtype.as_str(), read(&mask).bytes), ("bool", 10));
    let scheme = QuantScheme::default().with_value(QuantValue::Q8S).with_store(QuantStore::Native);
    let quantized = read(&ones([4, 8]).quantize_dynamic(&scheme));
    assert_eq!((quantized.dtype.as_str(), quantized.bytes), ("i8", 32));
}

#[test]
fn requires_grad_covers_what_is_computed_from_a_leaf() {
    let constant = ones([2]).autodiff();
    let leaf = ones([2]).autodiff().require_grad();
    let computed = leaf.clone().exp();
    let flags = [&ones([2]), &constant, &leaf, &computed].map(|tensor| read(tensor).requires_grad);
    assert_eq!(flags, [false, false, true, true].map(Some));
    assert_eq!(read(&computed).device, "cpu");
}

#[test]
fn burns_types_are_known_by_name_and_by_id() {
    let burn = Framework::of_tensor(type_name::<Tensor<2>>()).unwrap();
    for name in [type_name::<&Tensor<4, Int>>(), type_name::<Option<Tensor<1, Bool>>>()] {
        assert!(std::ptr::eq(Framework::of_tensor(name).unwrap(), burn));
    }
    let parameters = type_name::<Tensor<2>>().split_once("::Tensor").unwrap().1;
    assert!(!(burn.is_other_version)(parameters));
    assert!(as_layer(&burn_nn::LinearConfig::new(1, 1).init(&cpu())).is_some());
}
