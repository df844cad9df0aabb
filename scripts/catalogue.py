"""Cuts LiteLLM's catalogue down to the table of models that is built into teamgate.

    python3 scripts/catalogue.py            # downloads the newest `litellm` wheel with pip
    python3 scripts/catalogue.py FILE.whl   # uses that wheel

Then run `cargo test catalogue`, which fails if a provider's default model has been retired.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
# By our provider id and the model's name.
Models = dict[tuple[str, str], Entry]

FOLDER = Path(__file__).resolve().parent.parent / "src/model/catalogue"
CATALOGUE = "litellm/model_prices_and_context_window_backup.json"
COLUMNS = (
    "provider model context output_limit input output cached_input cache_write inputs tools protocol retires"
)

# LiteLLM's provider names, and ours. Where two have the same model, the later one wins.
PROVIDERS = {
    "openai": "openai",
    "anthropic": "anthropic",
    "deepseek": "deepseek",
    "gemini": "gemini",
    "openrouter": "openrouter",
    "dashscope": "qwen",
    "moonshot": "moonshot",
    "zai": "zhipu",
    "bigmodel": "zhipu",
    "minimax": "minimax",
    "volcengine": "doubao",
    "groq": "groq",
    "mistral": "mistral",
    "cohere_chat": "cohere",
    "together_ai": "together_ai",
    "tencent": "hunyuan",
}

# LiteLLM's price classes and regional copies, which are no names that a provider takes.
NOT_A_MODEL = re.compile(r"ft:|together-ai-|ap-guangzhou/")

# From 5.4 on, OpenAI's models take tools together with reasoning only over Responses. LiteLLM says "chat".
FIRST_GPT_THAT_NEEDS_RESPONSES = (5, 4)

# Models that LiteLLM lacks, and the model whose figures they get until it has them.
STAND_INS = {("anthropic", "claude-sonnet-5-6"): ("anthropic", "claude-sonnet-5-5")}

# Retirements that LiteLLM lacks. Groq's is from github.com/karthink/gptel/issues/1478.
RETIREMENTS = {("groq", "llama-3.3-70b-versatile"): "2026-08-16"}


def read_models(catalogue: dict[str, Entry]) -> Models:
    models: Models = {}
    for theirs, ours in PROVIDERS.items():
        for key, entry in catalogue.items():
            if entry.get("litellm_provider") != theirs or entry.get("mode") not in ("chat", "responses"):
                continue
            name = key.removeprefix(f"{theirs}/")
            if not NOT_A_MODEL.match(name):
                models[ours, name] = entry
    return models


def correct(models: Models) -> None:
    for missing, stand_in in STAND_INS.items():
        if missing not in models:
            models[missing] = models[stand_in] | {"deprecation_date": None}
    for model, day in RETIREMENTS.items():
        models.setdefault(model, {}).setdefault("deprecation_date", day)
    for (provider, name), entry in models.items():
        version = re.match(r"gpt-(\d+)(?:\.(\d+))?", name)
        if provider != "openai" or not version:
            continue
        if (int(version[1]), int(version[2] or 0)) >= FIRST_GPT_THAT_NEEDS_RESPONSES:
            entry["mode"] = "responses"


def count(tokens: float | None) -> str:
    return str(int(tokens)) if tokens else ""


def per_million(per_token: float | None) -> str:
    return "" if per_token is None else f"{per_token * 1e6:.6g}"


def row(provider: str, name: str, entry: Entry) -> list[str]:
    # Where the price depends on the prompt's size, this is that of the smallest prompts.
    prices: Entry = entry if "input_cost_per_token" in entry else entry.get("tiered_pricing", [{}])[0]
    # LiteLLM writes two zeros for free models, but also for some whose price it does not know.
    if not prices.get("input_cost_per_token") and not prices.get("output_cost_per_token"):
        prices = {}
    inputs = {"image": "supports_vision", "pdf": "supports_pdf_input", "audio": "supports_audio_input"}
    tools = {True: "yes", False: "no", None: ""}
    return [
        provider,
        name,
        count(entry.get("max_input_tokens")),
        count(entry.get("max_output_tokens")),
        per_million(prices.get("input_cost_per_token")),
        per_million(prices.get("output_cost_per_token")),
        # LiteLLM writes 0 where there is no separate charge, so that the input price holds.
        per_million(prices.get("cache_read_input_token_cost") or None),
        per_million(prices.get("cache_creation_input_token_cost") or None),
        ",".join(kind for kind, key in inputs.items() if entry.get(key)),
        tools[entry.get("supports_function_calling")],
        "responses" if provider == "openai" and entry.get("mode") == "responses" else "",
        entry.get("deprecation_date") or "",
    ]


def cut(wheel: Path) -> None:
    version = wheel.name.split("-")[1]
    with zipfile.ZipFile(wheel) as archive:
        models = read_models(json.loads(archive.read(CATALOGUE)))
        licence = archive.read(f"litellm-{version}.dist-info/licenses/LICENSE")
    correct(models)
    lines = [
        "# Written by scripts/catalogue.py; do not edit. Prices are US dollars per million tokens.",
        f"# source: LiteLLM {version} (MIT licence), with teamgate's corrections",
        f"# date: {datetime.now(UTC).date()}",
        "# " + "\t".join(COLUMNS.split()),
    ]
    for (provider, name), entry in sorted(models.items()):
        lines.append("\t".join(field or "-" for field in row(provider, name, entry)))
    (FOLDER / "models.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
    (FOLDER / "LICENSE-LiteLLM").write_bytes(licence)
    print(f"{len(models)} models from LiteLLM {version}")


def main() -> None:
    if len(sys.argv) > 1:
        cut(Path(sys.argv[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder, "litellm"]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        cut(next(Path(folder).glob("litellm-*.whl")))


if __name__ == "__main__":
    main()
