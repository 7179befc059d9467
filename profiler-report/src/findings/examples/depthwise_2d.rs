/// `x` is padded, as `[batch, height, width, channels]`; `taps` is `[k, k, channels]`.
pub fn depthwise(x: &Tensor, taps: &Tensor) -> Result<Tensor> {
    let k = taps.dim(0)?;
    let (height, width) = (x.dim(1)? + 1 - k, x.dim(2)? + 1 - k);
    let shifted = |at: usize| {
        let window = x.narrow(1, at / k, height)?.narrow(2, at % k, width)?;
        window.contiguous()?.broadcast_mul(&taps.get(at / k)?.get(at % k)?)
    };
    (1..k * k).try_fold(shifted(0)?, |sum, at| sum + shifted(at)?)
}
