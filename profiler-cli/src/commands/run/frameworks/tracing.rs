//! The hooks by which candle's tensors are traced from a checkpoint, and its products are seen.

use super::hooks::Hooks;
use crate::commands::run::annotate::SourceFile;

const READ: &str = "@Traced::origin(self).read();";

/// Every result is given a `BackpropOp`, by a function that sees its operands.
pub fn operations(file: &mut SourceFile, syntax: &syn::File) {
    Hooks::on(file, syntax, "BackpropOp")
        .field("@Origin")
        .after(&["none"], "|op: &Self| op.1.made(@Making::Given)")
        .after(&["new1"], "|op: &Self| @computed(&op.1, &[$1])")
        .after(&["new2"], "|op: &Self| @computed(&op.1, &[$1, $2])")
        .after(&["new3"], "|op: &Self| @computed(&op.1, &[$1, $2, $3])")
        .after(&["new"], "|op: &Self| @computed(&op.1, $1)");
}

pub fn tensors(file: &mut SourceFile, syntax: &syn::File) {
    Hooks::on(file, syntax, "Tensor")
        .after(&["ones_impl", "zeros_impl", "full"], "|result| @made(result, @Making::Constant)")
        .after(&["new_impl", "from_vec_impl", "make_var"], "|result| @made(result, @Making::Given)")
        .after(
            &["rand_impl", "rand_f64_impl", "randn_impl", "randn_f64_impl"],
            "|result| @made(result, @Making::Trainable)",
        )
        .after(&["copy"], "|result: &Result<Self>| @copied(result, self)")
        .after(&["detach"], "|result: &Self| @copied([result], self)")
        .after(&["matmul"], "@product(&@MATMUL, self, $1)")
        .before(&["storage"], READ)
        .before(&["to_vec1", "to_vec2", "to_vec3"], "@Traced::origin(self).copied_out();");
}

pub fn convolutions(file: &mut SourceFile, syntax: &syn::File) {
    Hooks::on(file, syntax, "Tensor")
        .after(&["conv1d", "conv1d_with_algo"], "@product(&@CONV1D, self, $1)")
        .after(&["conv2d", "conv2d_with_algo"], "@product(&@CONV2D, self, $1)")
        .after(&["conv_transpose1d"], "@product(&@CONV_TRANSPOSE1D, self, $1)")
        .after(&["conv_transpose2d"], "@product(&@CONV_TRANSPOSE2D, self, $1)");
}

/// A tensor that is read without a `VarBuilder` may be a weight or an input, so it counts only in a layer.
pub fn files(file: &mut SourceFile, syntax: &syn::File) {
    let hook = "|result| @made(result, @Making::Trainable)";
    Hooks::on(file, syntax, "TensorView").after(&["load"], hook);
    Hooks::on(file, syntax, "Tensor").after(&["from_reader"], hook);
}

pub fn autograd(file: &mut SourceFile, syntax: &syn::File) {
    Hooks::on(file, syntax, "Tensor").before(&["backward"], "let _backward = @Backward::begin();");
}

pub fn quantized(file: &mut SourceFile, syntax: &syn::File) {
    let quantizers = ["quantize", "quantize_onto", "quantize_imatrix", "quantize_imatrix_onto"];
    let kernels =
        ["cpu_fwd", "cuda_fwd", "metal_fwd", "embedding", "indexed_moe_forward", "indexed_gemv", "data"];
    Hooks::on(file, syntax, "QTensor")
        .field("@Origin")
        .after(
            &["new"],
            "|result: &Result<Self>| result.iter().for_each(|new| @Traced::origin(new).made(@Making::Given))",
        )
        .after(&quantizers, "|result: &Result<Self>| @copied(result, $1)")
        .after(&["dequantize", "dequantize_f16"], "|result: &Result<Tensor>| @copied(result, self)")
        .before(&kernels, READ);
}

/// The entry of a tensor's name stays where it is while the file's `Content` moves.
pub fn gguf(file: &mut SourceFile, syntax: &syn::File) {
    let entry = "self.tensor_infos.get($2).map_or(0, |entry| entry as *const _ as u64)";
    Hooks::on(file, syntax, "Content")
        .after(&["tensor"], &format!("|result: &Result<QTensor>| @loaded(result, {entry}, $2)"));
}

pub fn var_builder(file: &mut SourceFile, syntax: &syn::File) {
    let hook = |name| {
        format!("|result: &Result<Tensor>| @loaded(result, self.data.__profiler.0, &self.path({name}))")
    };
    Hooks::on(file, syntax, "TensorData").field("@Loader");
    Hooks::on(file, syntax, "VarBuilderArgs")
        .after(&["get_with_hints", "get_with_hints_dtype"], &hook("$2"))
        .after(&["get_unchecked_dtype"], &hook("$1"));
}
