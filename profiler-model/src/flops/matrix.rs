//! Matrix products, and the layers that are made of them.

use super::{Cost, softmax};

/// A fully connected layer on `rows` rows: the batch size, times the sequence length if there is one.
///
/// Its backward pass costs the same once for the weights' gradient, and once more for the input's.
#[inline]
pub fn dense(rows: usize, in_features: usize, out_features: usize) -> Cost {
    Cost::multiply_adds([rows, in_features, out_features])
}

/// The product of two tensors of these shapes, by the rules of NumPy's `matmul`.
///
/// Leading dimensions broadcast. A one-dimensional `lhs` is a row, and such a `rhs` is a column.
/// Shapes that do not multiply give [`Cost::UNKNOWN`].
#[inline]
pub fn matmul(lhs: &[usize], rhs: &[usize]) -> Cost {
    let (lhs_batch, rows, lhs_inner) = match *lhs {
        [] => return Cost::UNKNOWN,
        [inner] => (&[][..], 1, inner),
        [ref batch @ .., rows, inner] => (batch, rows, inner),
    };
    let (rhs_batch, rhs_inner, columns) = match *rhs {
        [] => return Cost::UNKNOWN,
        [inner] => (&[][..], inner, 1),
        [ref batch @ .., inner, columns] => (batch, inner, columns),
    };
    let from_end = |batch: &[usize], axis| batch.iter().rev().nth(axis).copied().unwrap_or(1);
    let pairs = (0..lhs_batch.len().max(rhs_batch.len()))
        .map(|axis| (from_end(lhs_batch, axis), from_end(rhs_batch, axis)));
    let broadcasts = pairs.clone().all(|(left, right)| left == right || left == 1 || right == 1);
    if lhs_inner != rhs_inner || !broadcasts {
        return Cost::UNKNOWN;
    }
    let batch = pairs.map(|(left, right)| if left == 1 { right } else { left });
    Cost::multiply_adds(batch.chain([rows, lhs_inner, columns]))
}

/// Scaled dot-product attention: the scores, their softmax and the weighted sum of the values.
///
/// `queries` and `keys` are sequence lengths, cached keys included, and `heads` counts the query
/// heads. Causal attention counts in full. The projections are left out: add a [`dense`] for each.
#[inline]
pub fn attention(batch: usize, heads: usize, queries: usize, keys: usize, head_size: usize) -> Cost {
    let scale_and_softmax = Cost::steps([1]) + softmax(1);
    Cost::multiply_adds([2, batch, heads, queries, keys, head_size])
        + scale_and_softmax * batch * heads * queries * keys
}

/// An embedding look-up, which copies rows and so has no FLOPs at any size.
///
/// It marks the layer as counted, where a layer with no formula is shown as not counted.
#[inline]
pub fn embedding() -> Cost {
    Cost::ZERO
}

/// `steps` steps of one LSTM layer in one direction.
///
/// The estimate is 13 for each hidden unit and step: 4 sums and 4 activations for the gates, 3 for
/// the cell and 2 for the output.
#[inline]
pub fn lstm(batch: usize, steps: usize, input_size: usize, hidden_size: usize) -> Cost {
    gates(4, batch, steps, input_size, hidden_size) + Cost::steps([13, batch, steps, hidden_size])
}

/// `steps` steps of one GRU layer in one direction.
///
/// The estimate is 11 for each hidden unit and step: 3 sums and 3 activations for the gates, 1 for
/// the reset and 4 to blend the old state with the new.
#[inline]
pub fn gru(batch: usize, steps: usize, input_size: usize, hidden_size: usize) -> Cost {
    gates(3, batch, steps, input_size, hidden_size) + Cost::steps([11, batch, steps, hidden_size])
}

#[inline]
fn gates(gates: usize, batch: usize, steps: usize, input_size: usize, hidden_size: usize) -> Cost {
    Cost::multiply_adds([gates, batch, steps, hidden_size, input_size])
        + Cost::multiply_adds([gates, batch, steps, hidden_size, hidden_size])
}
