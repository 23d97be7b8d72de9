"""Make the GGUF that the heavy tests serve: python .ci/tiny_model.py FILE

The model is ibm-granite/granite-4.0-350m (Apache-2.0), which is trained to call tools. It is kept
at Q8_0, because at Q4_K_M it writes gibberish. llama.cpp's own converter needs PyTorch, which is
far larger than the model, so this writes the file with its `gguf` library.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy
from safetensors.numpy import load_file

from helpers.commands.learner.model.download import fetch

FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "model.safetensors",
)


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "granite")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    add_tokenizer(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    for name, tensor in tensors(folder, config["hidden_size"] // config["num_attention_heads"]):
        kind = gguf.GGMLQuantizationType["Q8_0" if tensor.ndim == 2 else "F32"]
        packed = gguf.quantize(tensor.astype("float32"), kind)
        writer.add_tensor(names.get_name(name, [".weight"]), packed, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def tensors(folder: Path, head_size: int) -> Iterator[tuple[str, numpy.ndarray]]:
    """The weights, named and laid out as a Llama's, which is how llama.cpp reads them."""
    for name, tensor in load_file(folder / "model.safetensors").items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows, where the original pairs a head's two halves.
            halves = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1])
            yield name, halves.swapaxes(1, 2).reshape(tensor.shape)
        elif "shared_mlp.input_linear" in name:
            for part, half in zip(("gate", "up"), numpy.split(tensor, 2), strict=True):
                yield name.replace("shared_mlp.input_linear", f"mlp.{part}_proj"), half
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), tensor


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    added = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(tokens)
    kinds = dict.fromkeys(added, "USER_DEFINED") | dict.fromkeys(special, "CONTROL")
    writer.add_token_types([gguf.TokenType[kinds.get(token, "NORMAL")] for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as downloads:
        os.environ["COURSE_MODEL_CACHE"] = downloads
        for file in FILES:
            fetch("ibm-granite/granite-4.0-350m", file)
        convert(Path(downloads), Path(sys.argv[1]))
