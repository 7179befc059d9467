/// It needs rayon.
pub fn gelu_in_parallel(x: &Tensor) -> Result<Tensor> {
    let parts = x.flatten_all()?.chunk(rayon::current_num_threads(), 0)?;
    let parts: Result<Vec<_>> = parts.par_iter().map(Tensor::gelu_erf).collect();
    Tensor::cat(&parts?, 0)?.reshape(x.shape())
}
