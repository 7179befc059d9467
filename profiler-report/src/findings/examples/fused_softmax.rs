pub fn attention_weights(scores: &Tensor) -> Result<Tensor> {
    candle_nn::ops::softmax_last_dim(&scores.contiguous()?)
}
