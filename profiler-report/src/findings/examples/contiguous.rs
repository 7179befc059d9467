pub fn last_position(hidden: &Tensor) -> Result<Tensor> {
    hidden.narrow(1, hidden.dim(1)? - 1, 1)?.contiguous()
}
