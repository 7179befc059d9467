/// In the constructor. `forward` then leaves the norm out.
pub fn folded(convolution: &Conv2d, norm: &BatchNorm) -> Result<Conv2d> {
    convolution.absorb_bn(norm)
}
