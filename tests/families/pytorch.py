#!/usr/bin/env python3
"""Writes pytorch.json: each family's configuration, and its parameters and FLOPs in PyTorch.

    pip install torch transformers timm
    tests/families/pytorch.py

Each function makes the calls that its namesake in src/ makes. Attention is eager, so that its products
are counted. Where candle computes something else than PyTorch, the function says what and why.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

Config = dict[str, Any]

SENTENCES = torch.arange(2, 14).reshape(2, 6)
IMAGE = torch.ones(1, 3, 32, 32)


@dataclass
class Figures:
    params: int
    loaded_params: int
    flops: int


def build(kind: str, config: Config, **options: Any) -> Any:
    model_class = getattr(transformers, kind)
    settings = model_class.config_class(**config, attn_implementation="eager", experts_implementation="eager")
    return model_class(settings, **options).eval()


def size(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


@contextmanager
def counting(model: nn.Module, *, apart_from: str | None = None) -> Iterator[Figures]:
    """Counts the calls in its block, less those in the modules whose path ends in `apart_from`."""
    figures = Figures(params=size(model), loaded_params=size(model), flops=0)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        yield figures
    figures.flops = counter.get_total_flops()
    for path, by_operation in counter.get_flop_counts().items():
        if apart_from and path.endswith(apart_from):
            figures.flops -= sum(by_operation.values())


def decoder(kind: str, config: Config, passes: tuple[int, ...] = (5, 1)) -> Figures:
    """candle makes its rotary table while it loads, and gives the logits of the last position only."""
    model = build(kind, config)
    cache = None
    with counting(model, apart_from=".rotary_emb") as figures:
        for tokens in passes:
            ids = torch.ones(1, tokens, dtype=torch.long)
            cache = model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1).past_key_values
    return figures


def mixture(kind: str, config: Config) -> Figures:
    """One token, which leaves all experts but `num_experts_per_tok` of each layer idle."""
    figures = decoder(kind, config, passes=(1,))
    for layer in build(kind, config).model.layers:
        experts = layer.mlp.experts
        figures.params -= size(experts) // experts.num_experts * (experts.num_experts - config["num_experts_per_tok"])
    return figures


def mamba(config: Config) -> Figures:
    """candle takes a token at a time, and writes the depthwise convolution as element-wise products."""
    model = build("MambaForCausalLM", config)
    with counting(model) as figures, FlopCounterMode(display=False) as by_operation:
        model(SENTENCES[:1, :3], use_cache=False)
    figures.flops -= by_operation.get_flop_counts()["Global"][torch.ops.aten.convolution]
    return figures


def encoder(kind: str, config: Config, **options: Any) -> Figures:
    model = build(kind, config, **options)
    with counting(model) as figures:
        model(SENTENCES)
    return figures


def t5(config: Config) -> Figures:
    """candle gives the logits of the last position only."""
    model = build("T5ForConditionalGeneration", config)
    with counting(model) as figures:
        encoded = model.encoder(SENTENCES).last_hidden_state
        for length in (1, 2):
            states = model.decoder(SENTENCES[:, :length], encoder_hidden_states=encoded).last_hidden_state
            model.lm_head(states[:, -1])
    return figures


def whisper(config: Config) -> Figures:
    """candle computes the encoder's sinusoids, which transformers keeps as a frozen parameter."""
    model = build("WhisperForConditionalGeneration", config)
    with counting(model) as figures:
        mel = torch.ones(2, config["num_mel_bins"], 2 * config["max_source_positions"])
        encoded = model.model.encoder(mel).last_hidden_state
        for length in (1, 2):
            decoded = model.model.decoder(SENTENCES[:, :length], encoder_hidden_states=encoded, use_cache=False)
            model.proj_out(decoded.last_hidden_state)
    figures.params = figures.loaded_params = size(model) - size(model.model.encoder.embed_positions)
    return figures


def encodec(config: Config) -> Figures:
    """candle does not trim the output of a transposed convolution."""
    model = build("EncodecModel", config)
    for module in list(model.modules()):
        if type(module).__name__ == "EncodecConvTranspose1d":
            module.forward = module.conv.forward
    # The counter cannot see into oneDNN's LSTM.
    with torch.backends.mkldnn.flags(enabled=False), counting(model) as figures:
        encoded = model.encode(torch.ones(1, 1, 32))
        model.decode(encoded.audio_codes, encoded.audio_scales)
    # A weight norm's parameters are in a module of their own.
    figures.params = figures.loaded_params = size(model)
    return figures


def classifier(model: nn.Module) -> Figures:
    with counting(model.eval()) as figures:
        model(IMAGE)
    return figures


def clip(config: Config) -> Figures:
    model = build("CLIPModel", config)
    with counting(model) as figures:
        model(input_ids=SENTENCES, pixel_values=IMAGE)
    return figures


STACK = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = STACK | {
    "vocab_size": 96,
    "max_position_embeddings": 64,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
DECODER = TEXT | {
    "num_key_value_heads": 2,
    "head_dim": 8,
    "hidden_act": "silu",
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e4,
    "attention_bias": False,
    "tie_word_embeddings": False,
}
TIED = DECODER | {"tie_word_embeddings": True}
GEMMA2 = TIED | {"hidden_activation": "gelu_pytorch_tanh", "query_pre_attn_scalar": 8}
MIXTRAL = DECODER | {"num_local_experts": 4, "num_experts_per_tok": 2}
QWEN2_MOE = DECODER | {
    "num_experts": 6,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 16,
    "shared_expert_intermediate_size": 48,
    "decoder_sparse_step": 1,
    "norm_topk_prob": False,
}
MAMBA = {"hidden_size": 32, "num_hidden_layers": 2, "vocab_size": 96}
BERT = TEXT | {
    "hidden_act": "gelu",
    "type_vocab_size": 2,
    "layer_norm_eps": 1e-12,
    "initializer_range": 0.02,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}
DISTILBERT = {
    "vocab_size": 96,
    "dim": 32,
    "hidden_dim": 64,
    "n_layers": 2,
    "n_heads": 4,
    "activation": "gelu",
    "max_position_embeddings": 64,
    "initializer_range": 0.02,
    "pad_token_id": 0,
}
T5 = {
    "vocab_size": 96,
    "d_model": 32,
    "d_kv": 8,
    "d_ff": 64,
    "num_layers": 2,
    "num_heads": 4,
    "relative_attention_num_buckets": 8,
    "dropout_rate": 0.0,
    "layer_norm_epsilon": 1e-6,
    "initializer_factor": 1.0,
    "feed_forward_proj": "relu",
    "is_encoder_decoder": True,
    "use_cache": False,
    "pad_token_id": 0,
    "eos_token_id": 1,
}
WHISPER = {
    "vocab_size": 96,
    "d_model": 32,
    "num_mel_bins": 8,
    "max_source_positions": 10,
    "max_target_positions": 12,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 128,
    "decoder_ffn_dim": 128,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
ENCODEC = {
    "target_bandwidths": [2.0],
    "sampling_rate": 400,
    "audio_channels": 1,
    "normalize": False,
    "hidden_size": 8,
    "num_filters": 4,
    "num_residual_layers": 1,
    "upsampling_ratios": [2, 2],
    "kernel_size": 7,
    "last_kernel_size": 7,
    "residual_kernel_size": 3,
    "dilation_growth_rate": 2,
    "use_causal_conv": True,
    "compress": 2,
    "num_lstm_layers": 2,
    "trim_right_ratio": 1.0,
    "codebook_size": 1024,
    "use_conv_shortcut": True,
}
PATCHES = STACK | {"image_size": 32, "patch_size": 8, "num_channels": 3}
VIT = PATCHES | {"hidden_act": "gelu", "layer_norm_eps": 1e-12, "qkv_bias": True, "num_labels": 10}
CLIP = {"text_config": TEXT, "vision_config": PATCHES, "projection_dim": 16}

FAMILIES: dict[str, tuple[Callable[[Config], Figures], Config]] = {
    "bert": (partial(encoder, "BertModel", add_pooling_layer=False), BERT),
    "clip": (clip, CLIP),
    "convnext": (lambda config: classifier(timm.create_model("convnext_atto", **config)), {"num_classes": 10}),
    "distilbert": (partial(encoder, "DistilBertModel"), DISTILBERT),
    "encodec": (encodec, ENCODEC),
    "gemma": (partial(decoder, "GemmaForCausalLM"), TIED),
    "gemma2": (partial(decoder, "Gemma2ForCausalLM"), GEMMA2),
    "llama": (partial(decoder, "LlamaForCausalLM"), DECODER),
    "mamba": (mamba, MAMBA),
    "mixtral": (partial(mixture, "MixtralForCausalLM"), MIXTRAL),
    "phi3": (partial(decoder, "Phi3ForCausalLM"), DECODER),
    "quantized_llama": (partial(decoder, "LlamaForCausalLM"), TIED),
    "quantized_qwen3": (partial(decoder, "Qwen3ForCausalLM"), TIED),
    "qwen2": (partial(decoder, "Qwen2ForCausalLM"), TIED),
    "qwen2_moe": (partial(mixture, "Qwen2MoeForCausalLM"), QWEN2_MOE),
    "qwen3": (partial(decoder, "Qwen3ForCausalLM"), DECODER),
    "resnet": (lambda config: classifier(timm.create_model("resnet18", **config)), {"num_classes": 10}),
    "t5": (t5, T5),
    "vit": (lambda config: classifier(build("ViTForImageClassification", config)), VIT),
    "whisper": (whisper, WHISPER),
    "xlm_roberta": (partial(encoder, "XLMRobertaModel", add_pooling_layer=False), BERT),
}


def main() -> None:
    tools = {module.__name__: module.__version__ for module in (torch, transformers, timm)}
    lines = [
        f'    "{name}": {json.dumps(asdict(count(config)) | {"config": config})}'
        for name, (count, config) in FAMILIES.items()
    ]
    families = ",\n".join(lines)
    text = f'{{\n  "tools": {json.dumps(tools)},\n  "families": {{\n{families}\n  }}\n}}\n'
    Path(__file__).with_suffix(".json").write_text(text)


if __name__ == "__main__":
    main()
