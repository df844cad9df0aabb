"""Reads a model's files from the Hugging Face hub."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray


def fetch(model: str, name: str) -> bytes:
    return Path(hf_hub_download(model, name)).read_bytes()


def tensors(model: str) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Reads safetensors by hand, as its numpy loader has no bfloat16."""
    file = fetch(model, "model.safetensors")
    start = 8 + int.from_bytes(file[:8], "little")
    for name, entry in json.loads(file[8:start]).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            data = file[start + first : start + last]
            if entry["dtype"] == "BF16":
                halves = np.frombuffer(data, np.uint16)
                data = (halves.astype(np.uint32) << 16).tobytes()
            yield name, np.frombuffer(data, np.float32).reshape(entry["shape"])
