//! Reads the values of gradients.

use crate::TensorLike;

/// Adds gradients to their layers' tensor health. The time that it takes is charged to no row or step.
///
/// Give it candle's `GradStore`, on the thread that ran the forward pass. Or call it in a hand-written
/// backward function, with all of that layer's gradients at once:
///
/// ```
/// #[profiler::profile_layer]
/// fn backward(input: &[f32], gradient: f32) -> Vec<f32> {
///     let (weights, bias): (Vec<f32>, _) = (input.iter().map(|x| x * gradient).collect(), [gradient]);
///     profiler::gradients(&(&weights, &bias));
///     weights
/// }
/// ```
#[inline]
pub fn gradients(gradients: &(impl TensorLike + ?Sized)) {
    #[cfg(feature = "enabled")]
    profiler_runtime::gradients(&|tensors| profiler_adapters::describe(gradients, tensors));
}

/// The same for burn: reads what `backward` gave, a `Gradients`, for each parameter of `module`.
#[cfg(feature = "burn")]
#[inline]
pub fn module_gradients(module: &impl profiler_adapters::burn::Module, gradients: &impl std::any::Any) {
    self::gradients(&profiler_adapters::burn::ModuleGradients(module, gradients));
}
