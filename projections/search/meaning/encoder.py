"""A converted transformer and its tokenizer, run by CTranslate2. Each is loaded when it is first needed."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
_BATCH_TOKENS = 1024


def normalised(vectors: Matrix) -> Matrix:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.truncation = tokenizer.padding = None
        return tokenizer.compile()

    @cached_property
    def _network(self) -> Any:
        import ctranslate2

        return ctranslate2.Encoder(str(self.folder), compute_type="auto", intra_threads=min(os.cpu_count() or 1, 4))

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [found.ids for found in self.tokenizer.encode_batch(list(texts), add_special_tokens=False)]

    def states(self, inputs: Sequence[list[int]]) -> Iterator[tuple[int, Matrix]]:
        """Each input's number, and a vector for each of its tokens. Those of like length run together."""
        waiting = sorted(range(len(inputs)), key=lambda n: len(inputs[n]))
        while waiting:
            longest = len(inputs[waiting[-1]])
            batch = [n for n in waiting[-max(_BATCH_TOKENS // longest, 1) :] if len(inputs[n]) >= longest * 0.7]
            del waiting[-len(batch) :]
            found = np.array(self._network.forward_batch([inputs[n] for n in batch]).last_hidden_state)
            for n, states in zip(batch, found, strict=True):
                yield n, states[: len(inputs[n])]


_open = WeakValueDictionary[tuple[Path, int], Encoder]()


def shared(folder: Path) -> Encoder:
    """One for all the archives of a process: it takes hundreds of megabytes, and threads may use it at once."""
    return _open.setdefault((folder, (folder / "model.bin").stat().st_mtime_ns), Encoder(folder))
