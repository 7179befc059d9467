pub fn all_at_once(model: &impl Module, inputs: &[Tensor]) -> Result<Tensor> {
    model.forward(&Tensor::cat(inputs, 0)?)
}
