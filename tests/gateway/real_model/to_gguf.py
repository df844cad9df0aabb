"""Downloads a SmolLM2 Instruct model and writes it as GGUF for llama-server.

pip install gguf huggingface_hub numpy; python to_gguf.py smollm2.gguf [135M or 1.7B]
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

SIZE = sys.argv[2] if len(sys.argv) > 2 else "135M"
MODEL = f"HuggingFaceTB/SmolLM2-{SIZE}-Instruct"


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def tensors() -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Reads safetensors by hand, as its numpy loader has no bfloat16."""
    file = fetch("model.safetensors")
    start = 8 + int.from_bytes(file[:8], "little")
    for name, entry in json.loads(file[8:start]).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            halves = np.frombuffer(file[start + first : start + last], np.uint16)
            whole = (halves.astype(np.uint32) << 16).view(np.float32)
            yield name, whole.reshape(entry["shape"])


def interleaved(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """llama.cpp rotates neighbouring rows, where the original rotates two halves."""
    by_half = weights.reshape(heads, 2, -1, weights.shape[1])
    return by_half.swapaxes(1, 2).reshape(weights.shape)


def add_vocabulary(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(fetch("tokenizer.json"))
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kind = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kind[token in special] for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    settings = json.loads(fetch("tokenizer_config.json"))
    writer.add_chat_template(settings["chat_template"])


def main(target: str) -> None:
    config = json.loads(fetch("config.json"))
    heads = {"q": config["num_attention_heads"], "k": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q"])
    writer.add_head_count_kv(heads["k"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_vocabulary(writer, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors():
        for letter, count in heads.items():
            if name.endswith(f"{letter}_proj.weight"):
                weights = interleaved(weights, count)
        stored = weights.astype(np.float16) if weights.ndim == 2 else weights
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])
