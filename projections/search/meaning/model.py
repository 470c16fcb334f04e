"""A sentence model, run by CTranslate2. It gives full vectors, and cheap ones from a table of its tokens."""

import os
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
_BATCH_TOKENS = 1024


class About(msgspec.Struct):
    name: str
    id: str
    dimension: int
    max_tokens: int
    first_token: int
    last_token: int
    pools_first: bool = False


def normalised(vectors: Matrix) -> Matrix:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.about = msgspec.json.decode((folder / "about.json").read_bytes(), type=About)
        self.weights: Matrix = np.load(folder / "weights.npy")
        # Untouched pages of these take no memory.
        self.table = np.zeros((len(self.weights), self.about.dimension), np.float16)
        self.in_table = np.zeros(len(self.weights), bool)

    @cached_property
    def centre(self) -> Matrix:
        """Where the model puts what means nothing in particular."""
        centre: Matrix = np.load(self.folder / "centre.npy")
        return centre

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.truncation = tokenizer.padding = None
        return tokenizer.compile()

    @cached_property
    def _encoder(self) -> Any:
        import ctranslate2

        return ctranslate2.Encoder(str(self.folder), compute_type="auto", intra_threads=min(os.cpu_count() or 1, 4))

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [found.ids for found in self._tokenizer.encode_batch(list(texts), add_special_tokens=False)]

    def full(self, texts: Sequence[Sequence[int]]) -> Matrix:
        about = self.about
        inputs = [[about.first_token, *tokens[: about.max_tokens - 2], about.last_token] for tokens in texts]
        vectors = np.zeros((len(inputs), about.dimension), np.float32)
        waiting = sorted(range(len(inputs)), key=lambda n: len(inputs[n]))
        while waiting:
            longest = len(inputs[waiting[-1]])
            batch = [n for n in waiting[-max(_BATCH_TOKENS // longest, 1) :] if len(inputs[n]) >= longest * 0.7]
            del waiting[-len(batch) :]
            states = np.array(self._encoder.forward_batch([inputs[n] for n in batch]).last_hidden_state)
            for n, state in zip(batch, states, strict=True):
                vectors[n] = state[0] if about.pools_first else state[: len(inputs[n])].mean(axis=0)
        return normalised(vectors)

    def unknown_tokens(self, texts: Sequence[Sequence[int]]) -> list[int]:
        tokens = np.unique(np.fromiter(chain.from_iterable(texts), np.int64))
        return [int(token) for token in tokens[~self.in_table[tokens]]]

    def learn(self, tokens: list[int]) -> None:
        if tokens:
            self.table[tokens] = self.full([[token] for token in tokens]) - self.centre
            self.in_table[tokens] = True

    def cheap(self, texts: Sequence[Sequence[int]], emphasis: Sequence[float] | None = None) -> Matrix:
        """The sum of a text's tokens, the rare ones counting most. It needs no inference for tokens seen before."""
        self.learn(self.unknown_tokens(texts))
        vectors = np.zeros((len(texts), self.about.dimension), np.float32)
        for n, tokens in enumerate(texts):
            ids = np.asarray(tokens, np.int64)
            weights = self.weights[ids] if emphasis is None else self.weights[ids] * np.asarray(emphasis, np.float32)
            vectors[n] = weights @ self.table[ids].astype(np.float32)
        return normalised(vectors)
