pub fn joined(pieces: impl Iterator<Item = Result<Tensor>>) -> Result<Tensor> {
    Tensor::cat(&pieces.collect::<Result<Vec<_>>>()?, 0)
}
