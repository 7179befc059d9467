/// In the constructor, for the longest sequence.
pub fn rotary_table(angles: &Tensor) -> Result<(Tensor, Tensor)> {
    Ok((angles.cos()?, angles.sin()?))
}
