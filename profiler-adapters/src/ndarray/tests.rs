use super::ndarray::{Array2, ArrayD, s};
use crate::testing::{parameters, shapes};

#[test]
fn a_view_has_its_own_shape_and_its_elements_type() {
    let array = Array2::<f64>::zeros((4, 6));
    let reference: &super::Borrowed<f64> = &array;
    let seen = shapes(&(array.t(), array.slice(s![..;2, 0]), reference, ArrayD::<u8>::zeros(vec![])));
    let seen: Vec<_> =
        seen.iter().map(|tensor| (&tensor.shape[..], &tensor.dtype[..], tensor.bytes)).collect();
    assert_eq!(seen, [(&[6, 4][..], "f64", 192), (&[2], "f64", 16), (&[4, 6], "f64", 192), (&[], "u8", 1)]);
}

#[test]
fn a_shared_array_keeps_its_identity_and_a_copy_does_not() {
    let weight = Array2::<f32>::zeros((2, 3)).into_shared();
    let (shared, copy) = (weight.clone(), weight.to_owned());
    let found = parameters(|params| params.add(&(&weight, &shared, weight.t(), &copy)));
    assert_eq!(
        found.iter().map(|other| other.id == found[0].id).collect::<Vec<_>>(),
        [true, true, true, false]
    );
}

#[cfg(feature = "enabled")]
#[test]
fn arrays_are_known_by_name_and_by_id() {
    let array = Array2::<f32>::zeros((2, 3));
    assert!(
        profiler_model::adapters::Framework::of_tensor(std::any::type_name_of_val(&array.view())).is_some()
    );
    let reference: &super::Borrowed<f32> = &array;
    let mut tensors = profiler_model::Tensors::default();
    assert!(tensors.add_if_known(&array.view()) && tensors.add_if_known(&reference));
}
