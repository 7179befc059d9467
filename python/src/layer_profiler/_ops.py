"""Which of torch's functions are operations, and under what name and category."""

import functools

_CATEGORIES = {
    "matmul": "matmul mm bmm mv dot addmm addmv baddbmm linear bilinear einsum tensordot scaled_dot_product_attention "
    "multi_head_attention_forward lstm gru lstm_cell gru_cell",
    "convolution": "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
    "elementwise": "add sub mul div neg abs pow square sqrt rsqrt reciprocal exp log log1p sin cos tanh erf sigmoid "
    "relu relu6 leaky_relu prelu elu selu gelu silu mish glu softplus hardswish hardsigmoid hardtanh logsigmoid "
    "clamp clip maximum minimum floor ceil round sign where masked_fill lerp addcmul eq ne lt le gt ge and or invert",
    "normalization": "softmax log_softmax layer_norm rms_norm batch_norm group_norm instance_norm normalize",
    "reduction": "sum mean var std max min amax amin argmax argmin prod cumsum norm logsumexp all any "
    + " ".join(f"{way}{kind}_pool{rank}d" for way in ("", "adaptive_") for kind in ("avg", "max") for rank in "123"),
    "copy": "cat concat stack contiguous clone copy reshape flatten repeat repeat_interleave tile pad roll flip "
    "gather scatter index_select index_copy embedding interpolate tril triu setitem",
    "cast": "to type type_as float double half bfloat16 long int bool",
    "transfer": "cpu cuda",
}
_CATEGORY_OF = {name: category for category, names in _CATEGORIES.items() for name in names.split()}

# They touch no element. Their time stays in the layer's own, as in Rust.
_VIEWS_AND_QUESTIONS = frozenset(
    "get set size dim numel stride len hash iter repr format is_contiguous is_floating_point is_complex element_size "
    "data_ptr view view_as expand expand_as transpose t permute movedim swapaxes squeeze unsqueeze unflatten narrow "
    "select getitem split chunk unbind detach item tolist device set_grad_enabled".split()
)
_OPERATORS = {"truediv": "div", "true_divide": "div", "multiply": "mul", "subtract": "sub"}


@functools.cache
def op_name(function_name: str) -> str | None:
    """One name for `a + b`, `a += b`, `a.add_(b)` and `torch.add(a, b)`. `None` for what is no operation."""
    if function_name in ("__bool__", "__int__", "__float__", "__index__"):
        return None
    name = function_name.partition(".")[0].strip("_")
    if name[:1] in "ri" and name[1:] in ("add", "sub", "mul", "div", "truediv", "pow", "matmul", "and", "or"):
        name = name[1:]
    return None if name in _VIEWS_AND_QUESTIONS else _OPERATORS.get(name, name)


def category(name: str) -> str:
    return _CATEGORY_OF.get(name, "other")
