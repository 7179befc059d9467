//! ndarray's arrays and views.

use crate::{TensorLike, Tensors};
use ndarray::{ArrayBase, ArrayRef, Data, Dimension};
use profiler_model::tensor::Form;
use profiler_model::{DType, TensorInfo};

impl<S: Data, D: Dimension> TensorLike for ArrayBase<S, D> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        ArrayRef::describe(self, tensors);
    }

    #[inline]
    fn tensor_form(&self) -> Form {
        Form::Array
    }
}

impl<A, D: Dimension> TensorLike for ArrayRef<A, D> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        let id = self.as_ptr().addr() as u64;
        let info = TensorInfo::new(self.shape(), DType::of::<A>()).strides(self.strides());
        tensors.push_elements(info.id(id), || self.iter());
    }

    #[inline]
    fn tensor_form(&self) -> Form {
        Form::Array
    }
}

#[cfg(feature = "enabled")]
mod table {
    use ndarray::{Array, ArrayRef, ArrayView, Ix1, Ix2, Ix3, Ix4, Ix5, IxDyn};
    use profiler_model::adapters::{Adapter, submit};
    use profiler_model::autograd::Backward;

    macro_rules! arrays {
        ($element:ty: $($rank:ty),*) => {
            tensor_types![$(
                Array<$element, $rank>, &Array<$element, $rank>, &ArrayRef<$element, $rank>,
                ArrayView<'_, $element, $rank>, &ArrayView<'_, $element, $rank>,
            )*]
        };
    }

    submit! {
        Adapter {
            framework: Some(&crate::frameworks::NDARRAY),
            types: &[arrays!(f32: Ix1, Ix2, Ix3, Ix4, Ix5, IxDyn), arrays!(f64: Ix1, Ix2, Ix3, Ix4, Ix5, IxDyn)],
            backward: Backward::ByHand,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{parameters, shapes};
    use ndarray::{Array2, ArrayD, ArrayRef2, s};

    #[test]
    fn a_view_has_its_own_shape_and_its_elements_type() {
        let array = Array2::<f64>::zeros((4, 6));
        let reference: &ArrayRef2<f64> = &array;
        let seen = shapes(&(array.t(), array.slice(s![..;2, 0]), reference, ArrayD::<u8>::zeros(vec![])));
        let seen: Vec<_> =
            seen.iter().map(|tensor| (&tensor.shape[..], &tensor.dtype[..], tensor.bytes)).collect();
        assert_eq!(
            seen,
            [(&[6, 4][..], "f64", 192), (&[2], "f64", 16), (&[4, 6], "f64", 192), (&[], "u8", 1)]
        );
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
            profiler_model::adapters::Framework::of_tensor(std::any::type_name_of_val(&array.view()))
                .is_some()
        );
        let mut tensors = profiler_model::Tensors::default();
        assert!(tensors.add_if_known(&array.view()) && tensors.add_if_known(&&*array));
    }
}
