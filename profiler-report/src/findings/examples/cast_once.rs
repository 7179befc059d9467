/// In the constructor, and not in `forward`.
pub fn layer(stored: &Tensor) -> Result<Linear> {
    Ok(Linear::new(stored.to_dtype(DType::F32)?, None))
}
