/// `x` is padded, as `[batch, length, channels]`, and `taps` is `[kernel, channels]`.
pub fn depthwise(x: &Tensor, taps: &Tensor) -> Result<Tensor> {
    let length = x.dim(1)? + 1 - taps.dim(0)?;
    let shifted = |by| x.narrow(1, by, length)?.broadcast_mul(&taps.get(by)?);
    (1..taps.dim(0)?).try_fold(shifted(0)?, |sum, by| sum + shifted(by)?)
}
