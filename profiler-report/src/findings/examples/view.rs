pub fn logits(x: &Tensor, table: &Tensor) -> Result<Tensor> {
    x.matmul(&table.t()?) // not table.t()?.contiguous()?
}
