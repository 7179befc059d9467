//! Fused attention, caches, quantized weights and losses. Expected figures are worked out by hand.

use crate::operations::{names, op};
use crate::support::{begin, forward, zeros};
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{Device, Result, Tensor};
use candle_nn::attention::cpu_flash::causal::causal_decode_f32_interleaved;
use candle_nn::kv_cache::{ConcatKvCache, KvCache};
use ndarray::Array2;
use profiler::profile::OpCategory;
use profiler::profile_layer;
use std::sync::Arc;

#[test]
fn a_kernel_on_slices_is_an_operation() {
    #[profile_layer]
    fn decode(query: &[f32], cache: Vec<f32>, keys: usize) -> Result<Tensor> {
        causal_decode_f32_interleaved(query, &cache, 2, 2, 4, 5, 1.0)?;
        causal_decode_f32_interleaved(&query[..8], &cache, 2, 2, 4, keys, 1.0)
    }

    let _turn = begin();
    decode(&[0.0; 8], vec![0.0; 80], 3).unwrap();
    // Two products for each of 2 heads of width 4, with 5 keys and then with 3.
    assert_eq!(profiler::flush().totals().flops, Some(2 * 2 * 2 * 4 * (5 + 3)));
}

#[test]
fn flash_attention_counts_in_each_variant_whose_shapes_tell() {
    use candle_nn::attention::varlen::flash_attn_varlen_unfused;

    /// The signatures of candle-flash-attn, which needs a GPU, and a function that is not one of them.
    fn flash_attn_alibi_windowed(q: &Tensor, _: &Tensor, _: &Tensor, _: &Tensor) -> Tensor {
        q.clone()
    }
    use flash_attn_alibi_windowed as flash_attn_varlen;
    use flash_attn_alibi_windowed as flash_attn_forward;

    #[profile_layer]
    fn variants(q: &Tensor, kv: &Tensor) -> Result<Tensor> {
        let _ = flash_attn_alibi_windowed(&q.unsqueeze(0)?, &kv.unsqueeze(0)?, &kv.unsqueeze(0)?, q);
        let _ = flash_attn_forward(q, kv, kv, q);
        Ok(flash_attn_varlen(q, kv, kv, &Tensor::new(&[0u32, 3], q.device())?))
    }

    #[profile_layer]
    fn packed(q: &Tensor, kv: &Tensor, queries: &[u32], keys: &[u32]) -> Result<Tensor> {
        let [queries, keys] = [Tensor::new(queries, q.device())?, Tensor::new(keys, q.device())?];
        flash_attn_varlen_unfused(q, kv, kv, None, &queries, &keys, 3, 5, 1.0, false, None, None)
    }

    let _turn = begin();
    let (q, kv) = (zeros(&[3, 2, 8]), zeros(&[5, 2, 8]));
    variants(&q, &kv).unwrap();
    packed(&q, &kv, &[3], &[5]).unwrap();
    let report = profiler::flush();
    assert_eq!(
        names(&report),
        ["flash_attn_alibi_windowed", "flash_attn_varlen", "flash_attn_varlen_unfused"]
    );
    assert!(report.ops().iter().all(|op| op.pass.flops == Some(2 * 2 * 2 * 3 * 5 * 8)), "{report}");

    packed(&q, &kv, &[1, 2], &[2, 3]).unwrap();
    assert_eq!(op(&profiler::flush(), "flash_attn_varlen_unfused").flops, None, "the lengths are values");
}

#[test]
fn only_a_cache_makes_append_an_operation() {
    struct Own;

    impl Own {
        fn append(&mut self, _: &Tensor) {}
    }

    struct Attention {
        cache: KvCache,
        growing: Option<ConcatKvCache>,
    }

    #[profile_layer]
    impl Attention {
        fn forward(&mut self, x: &Tensor) -> Result<(Tensor, Tensor)> {
            let (mut tensors, mut caches) = (vec![x.clone()], vec![KvCache::new(0, 1)]);
            tensors.append(&mut vec![x.clone()]);
            caches.append(&mut Vec::new());
            Own.append(x);
            let (k, v) = self.cache.append(x, x)?;
            self.growing.as_mut().unwrap().append(&k, &v)
        }
    }

    let _turn = begin();
    let mut attention = Attention { cache: KvCache::new(1, 16), growing: Some(ConcatKvCache::new(1)) };
    attention.forward(&zeros(&[1, 3, 8])).unwrap();
    let report = profiler::flush();
    let append = op(&report, "append");
    // Each of two caches reads and writes 24 keys and 24 values.
    assert_eq!((append.calls, append.flops, append.bytes_moved), (2, Some(0), Some(2 * 2 * 48 * 4)));
    assert_eq!(report.op("append").unwrap().category, OpCategory::Copy);
}

#[test]
fn quantized_weights_have_operations() {
    struct Head {
        table: Arc<QTensor>,
        product: QMatMul,
    }

    #[profile_layer]
    impl Head {
        fn forward(&self, ids: &Tensor) -> Result<Tensor> {
            self.table.dequantize(&Device::Cpu)?;
            self.product.forward_via_f16(&self.table.embedding(ids)?)
        }
    }

    let _turn = begin();
    let table = Arc::new(QTensor::quantize(&zeros(&[10, 32]), GgmlDType::Q8_0).unwrap());
    let head = Head { product: QMatMul::from_arc(table.clone()).unwrap(), table };
    head.forward(&Tensor::new(&[1u32, 2, 3], &Device::Cpu).unwrap()).unwrap();
    let report = profiler::flush();
    assert_eq!(names(&report), ["dequantize", "embedding"]);
    assert_eq!(report.op("dequantize").unwrap().category, OpCategory::Cast);
    assert_eq!(op(&report, "dequantize").bytes_moved, Some(320 * 4));
    assert_eq!(forward(&report, "Head").flops, Some(2 * 3 * 32 * 10));
}

#[test]
fn repeat_kv_copies_unless_it_returns_its_input() {
    fn repeat_kv(x: Tensor, times: usize) -> Result<Tensor> {
        if times == 1 { Ok(x) } else { Tensor::cat(&vec![&x; times], 1) }
    }

    #[profile_layer]
    fn grouped(x: Tensor, times: usize) -> Result<Tensor> {
        repeat_kv(x, times)
    }

    let _turn = begin();
    let moved = [1, 3].map(|times| {
        grouped(zeros(&[1, 2, 5, 4]), times).unwrap();
        let report = profiler::flush();
        assert_eq!(report.op("repeat_kv").unwrap().category, OpCategory::Copy);
        op(&report, "repeat_kv").bytes_moved
    });
    assert_eq!(moved, [Some(0), Some(4 * (40 + 120))]);
}

#[test]
fn a_broadcast_weight_is_read_once() {
    #[profile_layer]
    fn dense(x: &Tensor, weight: &Tensor, rows: &Array2<f32>, bias: &Array2<f32>) -> Result<Array2<f32>> {
        x.matmul(&weight.broadcast_left(6)?.t()?)?;
        Ok(rows + &bias.broadcast((7, 5)).unwrap())
    }

    let _turn = begin();
    dense(&zeros(&[6, 4, 8]), &zeros(&[5, 8]), &Array2::zeros((7, 5)), &Array2::zeros((1, 5))).unwrap();
    let report = profiler::flush();
    assert_eq!(op(&report, "matmul").bytes_moved, Some(4 * (192 + 40 + 120)));
    assert_eq!(op(&report, "add").bytes_moved, Some(4 * (35 + 5 + 35)));
}

#[test]
fn losses_and_running_sums_have_no_products() {
    use candle_nn::loss::{self, mse};

    #[profile_layer]
    fn losses(x: &Tensor, classes: &Tensor) -> Result<Tensor> {
        loss::cross_entropy(x, classes)?;
        loss::nll(x, classes)?;
        loss::huber(x, x, 1.0)?;
        loss::binary_cross_entropy_with_logit(x, x)?;
        mse(&x.cumsum(1)?, x)
    }

    let _turn = begin();
    losses(&zeros(&[2, 3]), &Tensor::new(&[0u32, 2], &Device::Cpu).unwrap()).unwrap();
    let report = profiler::flush();
    assert_eq!(
        names(&report),
        ["binary_cross_entropy_with_logit", "cross_entropy", "cumsum", "huber", "mse", "nll"]
    );
    assert!(report.ops().iter().all(|op| op.pass.flops == Some(0)), "{report}");
    assert_eq!(op(&report, "mse").elementwise_flops, Some(3 * 6), "a difference, a square and a sum");
}
