"""What the model knows of single words. Its first layer is a thesaurus across languages, which keeps every sense.

The whole model settles on one sense: to it `holiday` is праздник, and no longer отпуск.
"""

import mmap
import re
import struct
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lorelog.projections.search.meaning.encoder import Encoder, Matrix, normalised
from lorelog.projections.text import words

# Below this cosine, two words have nothing to do with each other.
AKIN = 0.38
_ROUGHLY_NEAREST, _NEAREST, _MOST_KIN = 2000, 12, 100
_LETTERS_PER_TOKEN = 2.6
_ENDINGS = ("", *"aeisyаеийоуыья")
_ROWS_AT_ONCE = 512


class Vocabulary:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    @cached_property
    def _rows(self) -> NDArray[np.int8]:
        """Mapped from CTranslate2's file, where a tensor is its name, rank, shape, type, size and bytes."""
        with (self.encoder.folder / "model.bin").open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        name, header = b"encoder/embeddings_0/weight\0", struct.Struct("<BIIBI")
        start = mapped.find(name) + len(name)
        _, tokens, dimension, _, size = header.unpack_from(mapped, start)
        return np.frombuffer(mapped, np.int8, size, start + header.size).reshape(tokens, dimension)

    @cached_property
    def _centre(self) -> Matrix:
        return np.asarray(normalised(self._rows[::200].astype(np.float32)).mean(axis=0))

    def _vectors(self, tokens: NDArray[np.intp] | list[int]) -> Matrix:
        return normalised(normalised(self._rows[tokens].astype(np.float32)) - self._centre)

    def whole_form(self, word: str) -> str | None:
        """A form of the word that is one token: `ипотека` falls into pieces that mean nothing, and `ипотеки` not."""
        stem = words.stem(words.fold(word))
        others = (form for ending in _ENDINGS if words.stem(form := stem + ending) == stem)
        forms = [word, word.lower(), *others]
        return next(
            (form for form, tokens in zip(forms, self.encoder.tokenize(forms), strict=True) if len(tokens) == 1), None
        )

    def knows(self, word: str) -> bool:
        """The model places any string somewhere, but a real word takes few of its tokens."""
        if re.search(f"[{words.UNSPACED}]", word):
            return True
        count = len(self.encoder.tokenize([word.lower()])[0])
        return len(word) >= _LETTERS_PER_TOKEN * count + (0.5 if count > 2 else 0) or bool(self.whole_form(word))

    def kin(self, wanted: Sequence[str]) -> list[dict[str, float]]:
        """For each word, those of like meaning in any language, with their cosines, nearest first."""
        forms = {word: form for word in wanted if (form := self.whole_form(word))}
        if not forms:
            return [{} for _ in wanted]
        asked, rows = self._vectors([token for (token,) in self.encoder.tokenize([*forms.values()])]), self._rows
        runs = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
        rough = np.concatenate([run.astype(np.float32) @ asked.T for run in runs]).T
        found = {word: self._nearest(one, near) for word, one, near in zip(forms, asked, rough, strict=True)}
        return [found.get(word, {}) for word in wanted]

    def _nearest(self, asked: Matrix, rough: Matrix) -> dict[str, float]:
        tokens = np.argpartition(-rough, min(_ROUGHLY_NEAREST, len(rough) - 1))[:_ROUGHLY_NEAREST]
        vectors = self._vectors(tokens)
        # The nearest are the word's translations. Their mean keeps what it means, and loses how it is spelled.
        cosines = vectors @ normalised(vectors[np.argsort(-vectors @ asked)[:_NEAREST]].mean(axis=0))
        best = [n for n in np.argsort(-cosines)[:_MOST_KIN] if cosines[n] >= AKIN]
        texts = [self.encoder.tokenizer.decode([int(tokens[n])]).strip() for n in best]
        # A token that only goes on with a word is not itself again when it is read alone.
        again = zip(best, texts, self.encoder.tokenize(texts), strict=True)
        return {text: float(cosines[n]) for n, text, read in again if read == [tokens[n]] and text.isalpha()}
