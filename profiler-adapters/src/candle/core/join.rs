//! The copy of an output that also depends on the taps.

use super::candle_core::backend::{BackendDevice, BackendStorage};
use super::candle_core::{
    CpuStorage, CudaStorage, CustomOp2, D, Layout, MetalStorage, Result, Shape, Tensor,
};
use profiler_model::autograd::{Event, Listener};
use std::cmp::Reverse;
use std::sync::Arc;

/// Equal to `output` in its values and in its strides, by which candle picks its kernels.
pub(super) fn join(
    taps: &Tensor,
    output: &Tensor,
    strides: Strides,
    listener: Arc<dyn Listener>,
) -> Result<Tensor> {
    let block = taps.apply_op2(output, Join { strides: strides.clone(), listener })?;
    strides.view(block)
}

/// A layout, as a view of a contiguous block. A custom operation can give only such a block.
#[derive(Clone)]
pub(super) struct Strides {
    block: Vec<usize>,
    /// For each but the last of the block's axes, the layout's axis and its length. `None` where the
    /// layout is the block's.
    axes: Option<Vec<(usize, usize)>>,
}

impl Strides {
    /// `None` where elements repeat, as in a broadcast.
    pub(super) fn of(layout: &Layout) -> Option<Self> {
        let (dims, strides) = (layout.dims(), layout.stride());
        if layout.is_contiguous() {
            return Some(Self { block: dims.to_vec(), axes: None });
        }
        let mut axes: Vec<_> = dims.iter().copied().enumerate().collect();
        // An axis of one element has no stride that matters, so it goes first.
        axes.sort_by_key(|&(axis, length)| (length > 1, Reverse(strides[axis])));
        let mut block = vec![1; axes.iter().take_while(|&&(_, length)| length <= 1).count()];
        let mut outer = None;
        for &(axis, length) in &axes[block.len()..] {
            let stride = Some(strides[axis]).filter(|&stride| stride > 0)?;
            let span = outer.replace(stride).unwrap_or(length * stride);
            block.push((span % stride == 0 && span / stride >= length).then_some(span / stride)?);
        }
        block.push(outer?);
        Some(Self { block, axes: Some(axes) })
    }

    fn view(&self, block: Tensor) -> Result<Tensor> {
        let Some(axes) = &self.axes else { return Ok(block) };
        let (mut view, mut order) = (block.narrow(D::Minus1, 0, 1)?.squeeze(D::Minus1)?, vec![0; axes.len()]);
        for (position, &(axis, length)) in axes.iter().enumerate() {
            view = view.narrow(position, 0, length)?;
            order[axis] = position;
        }
        view.permute(order)
    }
}

struct Join {
    strides: Strides,
    listener: Arc<dyn Listener>,
}

impl Join {
    fn copy<S>(&self, output: &S, layout: &Layout) -> Result<(S, Shape)>
    where
        S: BackendStorage<Device: BackendDevice<Storage = S>>,
    {
        let shape = Shape::from_dims(&self.strides.block);
        let mut block = output.device().zeros_impl(&shape, output.dtype())?;
        if shape.elem_count() > 0 {
            let steps = layout.dims().iter().zip(layout.stride());
            let last: usize = steps.map(|(length, stride)| length.saturating_sub(1) * stride).sum();
            let span = Layout::contiguous_with_offset(last + 1, layout.start_offset());
            output.copy_strided_src(&mut block, 0, &span)?;
        }
        Ok((block, shape))
    }
}

impl CustomOp2 for Join {
    fn name(&self) -> &'static str {
        "layer-profiler-join"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        of: &CpuStorage,
        at: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        self.copy(of, at)
    }

    fn cuda_fwd(
        &self,
        _: &CudaStorage,
        _: &Layout,
        of: &CudaStorage,
        at: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        self.copy(of, at)
    }

    fn metal_fwd(
        &self,
        _: &MetalStorage,
        _: &Layout,
        of: &MetalStorage,
        at: &Layout,
    ) -> Result<(MetalStorage, Shape)> {
        self.copy(of, at)
    }

    fn bwd(
        &self,
        taps: &Tensor,
        _: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        self.listener.hear(Event::Began, &|| drop(taps.device().synchronize()));
        // candle panics on a node that has no gradient.
        Ok((Some(taps.zeros_like()?), Some(self.strides.view(gradient.clone())?)))
    }
}
