"""Downloads SmolVLM-256M-Instruct and writes its two GGUF files for llama-server.

pip install gguf huggingface_hub numpy
python smolvlm_to_gguf.py smolvlm.gguf mmproj.gguf
"""

import json
import sys

import gguf
import numpy as np
from to_gguf import finish, write_language_model
from weights import fetch, tensors

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def write_projector(target: str) -> None:
    config = json.loads(fetch(MODEL, "config.json"))
    vision = config["vision_config"]
    writer = gguf.GGUFWriter(target, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(vision["image_size"])
    # The original cuts an image into 17 tiles, which takes 17 times as long.
    writer.add_vision_preproc_image_size(vision["image_size"])
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(vision["intermediate_size"])
    writer.add_vision_block_count(vision["num_hidden_layers"])
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    processor = json.loads(fetch(MODEL, "preprocessor_config.json"))
    writer.add_vision_image_mean(processor["image_mean"])
    writer.add_vision_image_std(processor["image_std"])

    layers = vision["num_hidden_layers"]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, layers)
    for name, weights in tensors(MODEL):
        if name.startswith(("model.vision_model.", "model.connector.")):
            is_matrix = weights.ndim == 2 and ".embeddings." not in name
            stored = weights.astype(np.float16) if is_matrix else weights
            writer.add_tensor(names.get_name(name, (".weight", ".bias")), stored)
    finish(writer)


if __name__ == "__main__":
    write_language_model(MODEL, sys.argv[1])
    write_projector(sys.argv[2])
