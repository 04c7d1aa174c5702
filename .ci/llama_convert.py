"""Download SmolLM2-1.7B-Instruct and write it as an 8-bit GGUF file for llama.cpp.

Usage: llama_convert.py DOWNLOAD_DIR OUTPUT
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    """Copy the byte-pair vocabulary, its merges and its special tokens."""
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    control = {
        added["content"] for added in tokenizer["added_tokens"] if added["special"]
    }
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    tokens = [by_id[number] for number in range(len(by_id))]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL
            for token in tokens
        ]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)


def interleave(weights: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Reorder each head's rows: llama.cpp rotates neighbours, where the checkpoint pairs halves."""
    halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(weights.shape)


def convert(folder: Path, output: Path) -> None:
    """Write the checkpoint in `folder` to `output`."""
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    for key, add in {
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "max_position_embeddings": writer.add_context_length,
        "num_attention_heads": writer.add_head_count,
        "num_hidden_layers": writer.add_block_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
    }.items():
        add(config[key])
    add_tokenizer(writer, folder)

    head_size = config["hidden_size"] // config["num_attention_heads"]
    renaming = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in load_file(folder / "model.safetensors").items():
        if stored.dtype != ml_dtypes.bfloat16:
            sys.exit(f"{name} is {stored.dtype}, where bfloat16 was expected")
        weights = stored.astype(np.float32)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = interleave(weights, head_size)
        kinds = gguf.GGMLQuantizationType
        kind = kinds.Q8_0 if weights.ndim > 1 else kinds.F32
        target = f"{renaming[name.removesuffix('.weight')]}.weight"
        writer.add_tensor(target, gguf.quantize(weights, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    download, destination = map(Path, sys.argv[1:])
    for file in FILES:
        hf_hub_download(REPOSITORY, file, local_dir=download)
    convert(download, destination)
