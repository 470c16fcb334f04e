"""What the model knows of single words. Its first layer is a thesaurus across languages, which keeps every sense.

The whole model settles on one sense: to it `holiday` is праздник, and no longer отпуск.
"""

import mmap
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lorelog.projections.search.meaning.encoder import Encoder, Matrix, normalised
from lorelog.projections.text import words

# Below this cosine, two words have nothing to do with each other.
AKIN = 0.38
_ROUGHLY_NEAREST, _NEAREST, _MOST_KIN = 2000, 12, 100
_LETTERS_PER_TOKEN = 2.6
_ENDINGS = ("", *"aeisyаеийоуыья")
_ROWS_AT_ONCE = 512


class _Layer:
    """Mapped from CTranslate2's file, where a tensor is its name, rank, shape, type, size and bytes."""

    def __init__(self, folder: Path) -> None:
        with (folder / "model.bin").open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        name, header = b"encoder/embeddings_0/weight\0", struct.Struct("<BIIBI")
        start = mapped.find(name) + len(name)
        _, tokens, dimension, _, size = header.unpack_from(mapped, start)
        self._rows = np.frombuffer(mapped, np.int8, size, start + header.size).reshape(tokens, dimension)
        self._centre = normalised(self._rows[::200].astype(np.float32)).mean(axis=0)

    def _vectors(self, tokens: Sequence[int]) -> Matrix:
        return normalised(normalised(self._rows[list(tokens)].astype(np.float32)) - self._centre)

    def nearest(self, tokens: Sequence[int]) -> Iterator[dict[int, float]]:
        asked, rows = self._vectors(tokens), self._rows
        runs = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
        roughly = np.concatenate([run.astype(np.float32) @ asked.T for run in runs]).T
        for one, rough in zip(asked, roughly, strict=True):
            near = np.argpartition(-rough, min(_ROUGHLY_NEAREST, len(rough) - 1))[:_ROUGHLY_NEAREST].tolist()
            vectors = self._vectors(near)
            # The nearest are the word's translations. Their mean keeps what it means, and loses how it is spelled.
            cosines = vectors @ normalised(vectors[np.argsort(-vectors @ one)[:_NEAREST]].mean(axis=0))
            yield {near[n]: float(cosines[n]) for n in np.argsort(-cosines)[:_MOST_KIN] if cosines[n] >= AKIN}


class Vocabulary:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def _text(self, token: int) -> str:
        return str(self.encoder.tokenizer.decode([token])).strip()

    def whole_form(self, word: str) -> str | None:
        """A form of the word that is one token: `ипотека` falls into pieces that mean nothing, and `ипотеки` not."""
        stem = words.stem(words.fold(word))
        others = (form for ending in _ENDINGS if words.stem(form := stem + ending) == stem)
        forms = [word, word.lower(), *others]
        for form, tokens in zip(forms, self.encoder.tokenize(forms), strict=True):
            if len(tokens) == 1 and self._text(tokens[0]).isalpha():  # and so not the token for what is unknown
                return form
        return None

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
        tokens = [token for (token,) in self.encoder.tokenize([*forms.values()])]
        # Mapped for this call alone, so that it takes no memory later and the file can be replaced.
        found = dict(zip(forms, _Layer(self.encoder.folder).nearest(tokens), strict=True))
        return [self._words(found.get(word, {})) for word in wanted]

    def _words(self, cosines: dict[int, float]) -> dict[str, float]:
        """A token that only goes on with a word is another token when it is read alone."""
        texts = [self._text(token) for token in cosines]
        again = zip(cosines, texts, self.encoder.tokenize(texts), strict=True)
        return {text: cosines[token] for token, text, read in again if read == [token] and text.isalpha()}
