"""EVCap's inputs as tokens: the prompt, and the retrieved names that the fusion reads."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from evcap.arrays import Array
from evcap.models import hub
from evcap.models.config import EvcapConfig
from evcap.models.wording import encode

SOFT = -1  # stands for a soft token among token ids
_TOKENS_A_NAME = 5  # on average, with its separator; the last names are cut beyond that


class Prompt:
    def __init__(self, config: EvcapConfig, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        before, self._after = config.prompt.split("{image}")
        self._before = tokenizer.encode(before).ids
        self._bert = hub.tokenizer(config.fusion_source) if config.fusion and config.fusion_source else None
        self._room = _TOKENS_A_NAME * config.top_k + 2

    def tokens(self, soft: int, introduction: str = "") -> list[int]:
        after = encode(self.tokenizer, self._after.replace("{names}", introduction))
        return [*self._before, *[SOFT] * soft, *after]

    def hints(self, retrieved: Sequence[Sequence[str]]) -> tuple[Array, Array]:
        """Each photo's names as one sequence, and which tokens are real: [B, S] each."""
        tokens = np.zeros((len(retrieved), self._room), np.int64)
        real = np.zeros(tokens.shape, bool)
        for row, names in enumerate(retrieved):
            if self._bert:
                ids = self._bert.encode(" [SEP] ".join(names)).ids
            else:
                ids = encode(self.tokenizer, "".join(f" {name};" for name in names) or ";")
            ids = ids[: self._room]
            tokens[row, : len(ids)], real[row, : len(ids)] = ids, True
        return tokens, real
