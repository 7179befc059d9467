//! ndarray's arrays and views.

use super::{TypeVisitor, visit_common_forms, visit_pointers};
use crate::tensor::Form;
use crate::{DType, TensorInfo, TensorLike, Tensors};
use ndarray::{ArcArray, Array, ArrayBase, ArrayRef, ArrayView, ArrayViewMut, CowArray, Data, Dimension};
use ndarray::{Ix1, Ix2, Ix3, Ix4, Ix5, IxDyn};

impl<S: Data, D: Dimension> TensorLike for ArrayBase<S, D> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        ArrayRef::describe(self, tensors);
    }

    #[inline]
    fn form(&self) -> Form {
        Form::Array
    }
}

impl<A, D: Dimension> TensorLike for ArrayRef<A, D> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        let id = self.as_ptr().addr() as u64;
        tensors.push_elements(TensorInfo::new(self.shape(), DType::of::<A>()).id(id), || self.iter());
    }

    #[inline]
    fn form(&self) -> Form {
        Form::Array
    }
}

/// Every type costs build time, so the rarer ones are left out.
pub(super) fn visit_tensor_types(visitor: &mut impl TypeVisitor) {
    macro_rules! with_each_rank {
        ($visit:ident: $($element:ty),*) => {$(
            $visit::<$element, Ix1>(visitor);
            $visit::<$element, Ix2>(visitor);
            $visit::<$element, Ix3>(visitor);
            $visit::<$element, Ix4>(visitor);
            $visit::<$element, Ix5>(visitor);
            $visit::<$element, IxDyn>(visitor);
        )*};
    }
    with_each_rank!(visit_arrays: f32, f64, i32, i64, u8, usize);
    with_each_rank!(visit_rarer_forms: f32, f64);
    visit_pointers::<Array<f32, Ix2>>(visitor);
    visit_pointers::<Array<f64, Ix2>>(visitor);
}

fn visit_arrays<A: 'static, D: Dimension + 'static>(visitor: &mut impl TypeVisitor) {
    visitor.tensor::<Array<A, D>>();
    visitor.tensor::<&Array<A, D>>();
    visitor.tensor::<ArrayView<'_, A, D>>();
    visitor.tensor::<&ArrayView<'_, A, D>>();
    visitor.tensor::<&ArrayRef<A, D>>();
}

fn visit_rarer_forms<A: 'static, D: Dimension + 'static>(visitor: &mut impl TypeVisitor) {
    visit_common_forms::<Array<A, D>>(visitor);
    visitor.tensor::<&mut ArrayRef<A, D>>();
    visitor.tensor::<ArrayViewMut<'_, A, D>>();
    visitor.tensor::<&[ArrayView<'_, A, D>]>();
    visitor.tensor::<ArcArray<A, D>>();
    visitor.tensor::<&ArcArray<A, D>>();
    visitor.tensor::<CowArray<'_, A, D>>();
    visitor.tensor::<&CowArray<'_, A, D>>();
    visitor.tensor::<Result<Array<A, D>, ndarray::ShapeError>>();
}

#[cfg(test)]
mod tests {
    use crate::adapters::testing::{parameters, shapes};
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

    #[cfg(feature = "reflect")]
    #[test]
    fn arrays_are_known_by_name_and_by_id() {
        let array = Array2::<f32>::zeros((2, 3));
        assert!(crate::adapters::Framework::of_tensor(std::any::type_name_of_val(&array.view())).is_some());
        let mut tensors = crate::Tensors::default();
        assert!(tensors.add_if_known(&array.view()) && tensors.add_if_known(&&*array));
    }
}
