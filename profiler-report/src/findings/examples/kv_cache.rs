/// Make `cache` once, as `candle_nn::kv_cache::KvCache::new(2, longest_sequence)`.
pub fn with_past(cache: &mut KvCache, k: &Tensor, v: &Tensor) -> Result<(Tensor, Tensor)> {
    cache.append(&k.contiguous()?, &v.contiguous()?)
}
