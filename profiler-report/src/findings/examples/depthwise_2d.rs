/// `x` is one padded image, as `[height, width, channels]`; `taps` is `[k, k, channels]`.
pub fn depthwise(x: &Tensor, taps: &Tensor) -> Result<Tensor> {
    let (image, kernel) = (x.to_vec3::<f32>()?, taps.to_vec3::<f32>()?);
    let (k, channels) = (kernel.len(), x.dim(2)?);
    let (height, width) = (x.dim(0)? + 1 - k, x.dim(1)? + 1 - k);
    let mut result = vec![0.0; height * width * channels];
    for (at, sums) in result.chunks_mut(channels).enumerate() {
        for (i, j) in (0..k * k).map(|tap| (tap / k, tap % k)) {
            let pairs = image[at / width + i][at % width + j].iter().zip(&kernel[i][j]);
            sums.iter_mut().zip(pairs).for_each(|(sum, (x, weight))| *sum += x * weight);
        }
    }
    Tensor::from_vec(result, (height, width, channels), x.device())
}
