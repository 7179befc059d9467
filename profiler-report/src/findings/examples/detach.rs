pub fn add_up(total: &Tensor, loss: &Tensor) -> Result<Tensor> {
    total + loss.detach()
}
