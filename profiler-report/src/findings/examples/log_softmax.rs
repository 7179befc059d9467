pub fn log_probabilities(logits: &Tensor) -> Result<Tensor> {
    candle_nn::ops::log_softmax(logits, D::Minus1) // not softmax, then log
}
