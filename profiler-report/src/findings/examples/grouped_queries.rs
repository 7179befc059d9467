/// `keys` keeps its few heads. Multiply by the values in the same way.
pub fn scores(queries: &Tensor, keys: &Tensor) -> Result<Tensor> {
    let (batch, _, _, size) = queries.dims4()?;
    queries.reshape((batch, keys.dim(1)?, (), size))?.matmul(&keys.t()?)
}
