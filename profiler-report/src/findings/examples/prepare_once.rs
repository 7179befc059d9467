/// Cache this result, and not the keys as they come.
pub fn ready_keys(keys: &Tensor, scale: f64) -> Result<Tensor> {
    keys.t()?.affine(scale, 0.0)?.contiguous()
}
