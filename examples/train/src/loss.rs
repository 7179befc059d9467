//! How far the network's logits are from the labels.

use ndarray::Array2;
use profiler::profile_op;

/// The mean loss of a batch, and its gradient with respect to the logits.
#[profile_op(flops = 0)]
pub fn cross_entropy(mut logits: Array2<f32>, labels: &[usize]) -> (f32, Array2<f32>) {
    let mut loss = 0.0;
    for (mut row, &label) in logits.rows_mut().into_iter().zip(labels) {
        let highest = row.fold(f32::MIN, |highest, &logit| highest.max(logit));
        let log_sum = highest + row.fold(0.0, |sum, &logit| sum + (logit - highest).exp()).ln();
        loss += log_sum - row[label];
        row.mapv_inplace(|logit| (logit - log_sum).exp());
        row[label] -= 1.0;
    }
    let count = labels.len() as f32;
    (loss / count, logits / count)
}

/// The share of rows whose label has a higher logit than every other class.
pub fn accuracy(logits: &Array2<f32>, labels: &[usize]) -> f32 {
    let right = logits.rows().into_iter().zip(labels).filter(|&(row, &label)| {
        row.indexed_iter().all(|(class, &logit)| class == label || logit < row[label])
    });
    right.count() as f32 / labels.len() as f32
}
