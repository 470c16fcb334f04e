"""Fetching a model's files, and checking them."""

import os
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path

from lorelog.eventlog.errors import LorelogError
from lorelog.tools.home.config import DEFAULT_MODEL

RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_NEEDED = ("config.json", "tokenizer.json", "model.safetensors")
_OPTIONAL = ("sentence_bert_config.json", "1_Pooling/config.json")
KNOWN_HASHES = {
    DEFAULT_MODEL: {
        "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    },
    RERANKER: {
        "config.json": "cc2cfe51aa3fd759d21d21acf5dfd6994aa67a3c9210636d22e143699d336c77",
        "tokenizer.json": "62c24cdc13d4c9952d63718d6c9fa4c287974249e16b7ade6d5a85e7bbb75626",
        "model.safetensors": "5daeca2481a76b5976a2bdc32f0a78532b6716da4f8cd3ff59460ef8d2f359b4",
    },
}


def download(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        paths = [Path(hf_hub_download(name, file)) for file in _NEEDED]
    except Exception as error:  # the hub's client raises the errors of several HTTP libraries
        cause = str(error).strip().partition("\n")[0]
        step = "Try again, or use `lorelog model install --from DIR`."
        raise LorelogError(f"{name} could not be downloaded ({cause}). {step}") from None
    for file in _OPTIONAL:
        with suppress(Exception):  # many models lack them
            hf_hub_download(name, file)
    return paths[0].parent


def hashes(folder: Path) -> dict[str, str]:
    found = {}
    for name in _NEEDED:
        if not (folder / name).is_file():
            raise LorelogError(f"{folder} has no {name}. Name the folder of a sentence-transformers model.")
        with (folder / name).open("rb") as file:
            found[name] = file_digest(file, "sha256").hexdigest()
    return found


def fetch(name: str, folder: Path | None) -> tuple[Path, dict[str, str]]:
    """The model's folder and hashes. Only a download is held to the known ones."""
    source = folder or download(name)
    found = hashes(source)
    if not folder and found != KNOWN_HASHES.get(name, found):
        cause = f"The files of {name} do not have the known hashes, so they were not installed."
        raise LorelogError(f"{cause} Remove {source} and try again.")
    return source, found
