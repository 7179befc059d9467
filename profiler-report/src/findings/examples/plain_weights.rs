/// Or load them with `VarBuilder::from_mmaped_safetensors`, and not through a `VarMap`.
pub fn for_inference(layer: &Linear) -> Linear {
    Linear::new(layer.weight().detach(), layer.bias().map(Tensor::detach))
}
