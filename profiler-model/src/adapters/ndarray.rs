//! ndarray's arrays and views.

use super::{TypeVisitor, visit_common_forms};
use crate::{DType, TensorInfo, TensorLike, Tensors};
use ndarray::{ArcArray, Array, ArrayBase, ArrayRef, ArrayView, ArrayViewMut, CowArray, Dimension, RawData};
use ndarray::{Ix1, Ix2, Ix3, Ix4, Ix5, IxDyn};

impl<S: RawData, D: Dimension> TensorLike for ArrayBase<S, D> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        let id = self.as_ptr().addr() as u64;
        tensors.push(TensorInfo::new(self.shape(), DType::of::<S::Elem>()).id(id));
    }
}

impl<A, D: Dimension> TensorLike for ArrayRef<A, D> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        let id = self.as_ptr().addr() as u64;
        tensors.push(TensorInfo::new(self.shape(), DType::of::<A>()).id(id));
    }
}

/// Every type costs build time, so the rarer ones are left to be learnt from annotated signatures.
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
