"""Turning models of the BERT family into the int8 form that lorelog runs. No torch is needed."""

import json
import shutil
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from lorelog.eventlog.errors import LorelogError
from lorelog.projections.search.meaning.encoder import Matrix
from lorelog.projections.search.meaning.model import About, Model

_CENTRE_TOKENS = 2000
# Tokens about this likely count half as much as rare ones.
_HALF_WEIGHT_AT = 3e-4


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _spec(config: dict[str, Any], tensors: dict[str, Any]) -> Any:
    def fill(target: Any, fields: tuple[str, str], *names: str) -> None:
        for field, suffix in zip(fields, ("weight", "bias"), strict=True):
            setattr(target, field, np.concatenate([tensors[f"{name}.{suffix}"] for name in names]))

    linear, norm = ("weight", "bias"), ("gamma", "beta")
    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = tensors["embeddings.word_embeddings.weight"]
    # Every token is of type 0, so that embedding can be added to the positions once.
    positions, types = (tensors[f"embeddings.{name}_embeddings.weight"] for name in ("position", "token_type"))
    encoder.position_encodings.encodings = positions + types[0]
    fill(encoder.layernorm_embedding, norm, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        fused = [f"{at}.attention.self.{name}" for name in ("query", "key", "value")]
        fill(layer.self_attention.linear[0], linear, *fused)
        fill(layer.self_attention.linear[1], linear, f"{at}.attention.output.dense")
        fill(layer.self_attention.layer_norm, norm, f"{at}.attention.output.LayerNorm")
        fill(layer.ffn.linear_0, linear, f"{at}.intermediate.dense")
        fill(layer.ffn.linear_1, linear, f"{at}.output.dense")
        fill(layer.ffn.layer_norm, norm, f"{at}.output.LayerNorm")
    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.config.unk_token = "0"
    spec.register_vocabulary([str(token) for token in range(config["vocab_size"])])  # lorelog passes ids
    return spec


def _likelihoods(tokenizer: dict[str, Any], size: int) -> Matrix:
    """From a unigram tokenizer's own scores; other vocabularies are roughly in order of frequency."""
    likelihoods = 0.1 / (np.arange(size, dtype=np.float32) + 1)
    if isinstance(vocabulary := tokenizer["model"]["vocab"], list):
        likelihoods[: len(vocabulary)] = np.exp([score for _, score in vocabulary])
    return likelihoods.astype(np.float32)


def _tensors(source: Path, prefix: str) -> dict[str, Any]:
    stored = load_file(source / "model.safetensors")
    return {name.removeprefix(prefix): value.astype(np.float32, copy=False) for name, value in stored.items()}


def _save_encoder(source: Path, target: Path, config: dict[str, Any], tensors: dict[str, Any]) -> None:
    spec = _spec(config, tensors)
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def convert_reranker(source: Path, target: Path) -> None:
    config = _json(source / "config.json")
    if config.get("architectures") != ["XLMRobertaForSequenceClassification"] or len(config.get("id2label", ())) != 1:
        raise LorelogError(f"{source} holds no XLM-RoBERTa cross-encoder, and lorelog reranks with no other kind.")
    tensors = _tensors(source, "roberta.")
    # RoBERTa counts positions from after its padding token.
    positions = "embeddings.position_embeddings.weight"
    tensors[positions] = tensors[positions][config["pad_token_id"] + 1 :]
    _save_encoder(source, target, config, tensors)
    head = {name.removeprefix("classifier."): value for name, value in tensors.items() if "classifier." in name}
    np.savez(target / "head.npz", **head)


def convert(source: Path, target: Path, name: str, model_id: str) -> None:
    config = _json(source / "config.json")
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise LorelogError(f"{name} is not a BERT model, and lorelog runs no other kind. Choose another.")
    _save_encoder(source, target, config, _tensors(source, "bert."))
    tokenizer = Tokenizer.from_file(str(target / "tokenizer.json"))
    tokenizer.padding = None
    first, *_, last = tokenizer.compile().encode("a").ids
    longest = min(_json(source / "sentence_bert_config.json").get("max_seq_length", 128), 256)
    pools_first = bool(_json(source / "1_Pooling" / "config.json").get("pooling_mode_cls_token"))
    about = About(name, model_id, config["hidden_size"], longest, first, last, pools_first)
    (target / "about.json").write_bytes(msgspec.json.encode(about))
    likelihoods = _likelihoods(_json(target / "tokenizer.json"), config["vocab_size"])
    np.save(target / "weights.npy", _HALF_WEIGHT_AT / (_HALF_WEIGHT_AT + likelihoods))
    common = np.argsort(-likelihoods, kind="stable")[: _CENTRE_TOKENS * 10 : 10]
    np.save(target / "centre.npy", Model(target).full([[int(token)] for token in common]).mean(axis=0))
