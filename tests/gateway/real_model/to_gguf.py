"""Downloads a SmolLM2 Instruct model and writes it as GGUF for llama-server.

pip install gguf huggingface_hub numpy; python to_gguf.py smollm2.gguf [135M or 1.7B]
"""

import json
import sys

import gguf
import numpy as np
from numpy.typing import NDArray
from weights import fetch, tensors


def interleaved(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """llama.cpp rotates neighbouring rows, where the original rotates two halves."""
    by_half = weights.reshape(heads, 2, -1, weights.shape[1])
    return by_half.swapaxes(1, 2).reshape(weights.shape)


def add_vocabulary(writer: gguf.GGUFWriter, model: str) -> None:
    tokenizer = json.loads(fetch(model, "tokenizer.json"))
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    ids |= {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kind = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kind[token in special] for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    settings = json.loads(fetch(model, "tokenizer_config.json"))
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_language_model(model: str, target: str) -> None:
    """Of a model that also sees, it writes only the part that reads and writes."""
    config = json.loads(fetch(model, "config.json"))
    config = config.get("text_config", config)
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
    add_vocabulary(writer, model)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(model):
        if name.startswith(("model.vision_model.", "model.connector.")):
            continue
        name = name.replace("text_model.", "")
        for letter, count in heads.items():
            if name.endswith(f"{letter}_proj.weight"):
                weights = interleaved(weights, count)
        stored = weights.astype(np.float16) if weights.ndim == 2 else weights
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", stored)
    finish(writer)


if __name__ == "__main__":
    size = sys.argv[2] if len(sys.argv) > 2 else "135M"
    write_language_model(f"HuggingFaceTB/SmolLM2-{size}-Instruct", sys.argv[1])
