"""Downloads whisper-tiny and writes it in the format of whisper.cpp.

pip install huggingface_hub numpy; python whisper_to_ggml.py whisper.bin
"""

import json
import struct
import sys

import numpy as np
from weights import fetch, tensors

MODEL = "openai/whisper-tiny"
MAGIC = 0x67676D6C
SIZES = [
    "vocab_size",
    "max_source_positions",
    "d_model",
    "encoder_attention_heads",
    "encoder_layers",
    "max_target_positions",
    "d_model",
    "decoder_attention_heads",
    "decoder_layers",
    "num_mel_bins",
]
# Applied in this order, they turn a tensor's name into that of the original model.
RENAMES = {
    "model.": "",
    "layers.": "blocks.",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
}


def numbers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def vocabulary() -> list[bytes]:
    """The file spells each byte as a printable character."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable}
    byte_of |= {chr(256 + place): byte for place, byte in enumerate(others)}
    ids: dict[str, int] = json.loads(fetch(MODEL, "vocab.json"))
    tokens = sorted(ids, key=ids.__getitem__)
    return [bytes(byte_of[character] for character in token) for token in tokens]


def main(target: str) -> None:
    config = json.loads(fetch(MODEL, "config.json"))
    processor = json.loads(fetch(MODEL, "preprocessor_config.json"))
    filters = np.array(processor["mel_filters"], np.float32)
    tokens = vocabulary()
    with open(target, "wb") as file:
        file.write(numbers(MAGIC, *(config[size] for size in SIZES), 1))
        file.write(numbers(*filters.shape) + filters.tobytes())
        file.write(numbers(len(tokens)))
        file.writelines(numbers(len(token)) + token for token in tokens)
        for name, weights in tensors(MODEL):
            for old, new in RENAMES.items():
                name = name.replace(old, new)
            is_half = weights.ndim > 1 and "positional" not in name
            if "conv" in name and weights.ndim == 1:
                weights = weights.reshape(-1, 1)
            file.write(numbers(weights.ndim, len(name), is_half, *weights.shape[::-1]))
            file.write(name.encode())
            file.write((weights.astype(np.float16) if is_half else weights).tobytes())


if __name__ == "__main__":
    main(sys.argv[1])
