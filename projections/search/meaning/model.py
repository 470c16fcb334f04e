"""A sentence model. It gives full vectors, and cheap ones from a table of its tokens."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from lorelog.projections.search.meaning.encoder import Matrix, normalised, shared
from lorelog.projections.search.meaning.vocabulary import Vocabulary


class About(msgspec.Struct):
    name: str
    id: str
    dimension: int
    max_tokens: int
    first_token: int
    last_token: int
    pools_first: bool = False


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.encoder = shared(folder)
        self.vocabulary = Vocabulary(self.encoder)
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

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return self.encoder.tokenize(texts)

    def full(self, texts: Sequence[Sequence[int]]) -> Matrix:
        about = self.about
        inputs = [[about.first_token, *tokens[: about.max_tokens - 2], about.last_token] for tokens in texts]
        vectors = np.zeros((len(inputs), about.dimension), np.float32)
        for n, states in self.encoder.states(inputs):
            vectors[n] = states[0] if about.pools_first else states.mean(axis=0)
        return normalised(vectors)

    def unknown_tokens(self, texts: Sequence[Sequence[int]]) -> list[int]:
        tokens = np.unique(np.fromiter(chain.from_iterable(texts), np.int64))
        return [int(token) for token in tokens[~self.in_table[tokens]]]

    def learn(self, tokens: list[int]) -> None:
        if tokens:
            self.table[tokens] = self.full([[token] for token in tokens]) - self.centre
            self.in_table[tokens] = True

    def cheap(self, texts: Sequence[Sequence[int]]) -> Matrix:
        """The sum of a text's tokens, the rare ones counting most. It needs no inference for tokens seen before."""
        self.learn(self.unknown_tokens(texts))
        vectors = np.zeros((len(texts), self.about.dimension), np.float32)
        for n, tokens in enumerate(texts):
            ids = np.asarray(tokens, np.int64)
            vectors[n] = self.weights[ids] @ self.table[ids].astype(np.float32)
        return normalised(vectors)
