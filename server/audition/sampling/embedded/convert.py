"""Turn SmolLM2's safetensors into the GGUF file that llama.cpp loads, with no need of torch."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

_QUANTIZED = gguf.GGMLQuantizationType.Q8_0
_ROWS_AT_ONCE = 4096  # the embedding table would otherwise take over a gigabyte of working memory


def convert(source: Path, target: Path, on_progress: Callable[[float], None]) -> None:
    config = _read_json(source / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _add_architecture(writer, config)
    _add_tokenizer(writer, config, source)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = {
        str(names.get_name(name, try_suffixes=(".weight",))): tensor
        for name, tensor in _tensors(source / "model.safetensors")
    }
    for name, tensor in tensors.items():
        kind = _QUANTIZED if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (name, tensor) in enumerate(tensors.items()):
            on_progress(done / len(tensors))
            if ".attn_q." in name:
                tensor = _interleaved(tensor, config["num_attention_heads"])
            elif ".attn_k." in name:
                tensor = _interleaved(tensor, config["num_key_value_heads"])
            writer.write_tensor_data(_quantized(tensor) if tensor.ndim == 2 else _widened(tensor))
    finally:
        writer.close()


def _read_json(file: Path) -> Any:
    return json.loads(file.read_bytes())


def _tensors(file: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each tensor as raw BF16 bits, mapped rather than read."""
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        table = json.loads(stream.read(min(length, 1 << 24)))
    table.pop("__metadata__", None)
    for name, entry in table.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, not BF16")
        yield name, np.memmap(file, "<u2", "r", 8 + length + entry["data_offsets"][0], tuple(entry["shape"]))


def _widened(bits: NDArray[Any]) -> NDArray[np.float32]:
    """BF16 is the upper half of a float32."""
    return (np.asarray(bits, np.uint32) << 16).view(np.float32)


def _quantized(bits: NDArray[Any]) -> NDArray[Any]:
    pieces = (bits[row : row + _ROWS_AT_ONCE] for row in range(0, len(bits), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(_widened(piece), _QUANTIZED) for piece in pieces])


def _interleaved(tensor: NDArray[Any], heads: int) -> NDArray[Any]:
    """Rotary embeddings pair a row with its neighbour in llama.cpp, but with the row half a head away in the source."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], source: Path) -> None:
    tokenizer = _read_json(source / "tokenizer.json")
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_json(source / "tokenizer_config.json")["chat_template"])
