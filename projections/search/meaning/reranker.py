"""A cross-encoder: it reads a question and a text together, which is slow, and says how well the text answers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lorelog.projections.search.meaning.encoder import shared

# XLM-RoBERTa's tokens that open and close a text.
_OPEN, _CLOSE = 0, 2
_QUESTION_TOKENS = 48
_TEXT_TOKENS = 96


class Reranker:
    def __init__(self, folder: Path) -> None:
        self.encoder = shared(folder)
        with np.load(folder / "head.npz") as head:
            self._head = dict(head)

    def scores(self, question: str, texts: Sequence[str], most_tokens: int) -> list[float]:
        """Log odds, for as many of the first texts as fit in so many tokens."""
        asked, *tokenized = self.encoder.tokenize([question, *texts])
        pairs = []
        for tokens in tokenized:
            pair = [_OPEN, *asked[:_QUESTION_TOKENS], _CLOSE, _CLOSE, *tokens[:_TEXT_TOKENS], _CLOSE]
            if (most_tokens := most_tokens - len(pair)) < 0:
                break
            pairs.append(pair)
        head, scores = self._head, [0.0] * len(pairs)
        for n, states in self.encoder.states(pairs):
            pooled = np.tanh(head["dense.weight"] @ states[0] + head["dense.bias"])
            scores[n] = (head["out_proj.weight"] @ pooled + head["out_proj.bias"]).item()
        return scores
