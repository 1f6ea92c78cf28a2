"""From a photo's features and names to its caption."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from evcap.arrays import Array
from evcap.models import naming
from evcap.models.beam import Stepper, beam_search
from evcap.models.checkpoint import ENCODERS
from evcap.models.config import EvcapConfig
from evcap.models.naming import Mention
from evcap.models.prompt import Prompt
from evcap.models.wording import Wording, encode
from evcap.runtime import Runtime
from evcap.runtime.steppers import LstmStepper, TreeStepper


class Subject(NamedTuple):
    features: Array  # [N, D], from the frozen encoder
    hints: Sequence[str] = ()
    mentions: Sequence[Mention] = ()


class Writer:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.config = runtime, runtime.checkpoint.config
        self.tokenizer = runtime.checkpoint.tokenizer
        self.prompt = Prompt(self.config, self.tokenizer) if isinstance(self.config, EvcapConfig) else None

    def write(
        self, subjects: Sequence[Subject], beams: int | None = None, sample: np.random.Generator | None = None
    ) -> list[str]:
        lanes = (
            1 if sample else min(self.runtime.lanes, len(subjects))
        )  # a seed's draws must keep their order
        if lanes == 1:
            return self._write(subjects, beams, sample)
        self.runtime.prepare(*(part for part in self.runtime.checkpoint.parts if part not in ENCODERS))
        share = -(-len(subjects) // lanes)
        shares = [subjects[start : start + share] for start in range(0, len(subjects), share)]
        with ThreadPoolExecutor(lanes) as pool:
            return [
                text
                for texts in pool.map(lambda own: self._write(own, beams, None), shares)
                for text in texts
            ]

    def _write(
        self, subjects: Sequence[Subject], beams: int | None, sample: np.random.Generator | None
    ) -> list[str]:
        groups = [naming.group(subject.mentions) for subject in subjects]
        rules = [Wording(self.tokenizer, len(placeholders)) for placeholders in groups]
        features = np.stack([subject.features for subject in subjects])
        stepper: Stepper
        if self.prompt is None:
            stepper = LstmStepper(self.runtime, features, rules[0].ending)
        else:
            visual = self.runtime.run("queries", features)[0]
            prefixes = self.runtime.run("bridge", visual, *self.prompt.hints([s.hints for s in subjects]))[0]
            said = [
                naming.introduce([(g[0].kind, len(g) > 1) for g in placeholders]) for placeholders in groups
            ]
            prompts = [self.prompt.tokens(prefixes.shape[1], introduction) for introduction in said]
            stepper = TreeStepper(self.runtime, prompts, prefixes)
        width = 1 if sample else beams or self.config.beams
        found = beam_search(
            stepper, rules, width, self.config.max_tokens, self.config.length_power, sample=sample
        )
        return [
            naming.spell(r.sentence(tokens), g) for r, tokens, g in zip(rules, found, groups, strict=True)
        ]

    def attention(self, features: Array, caption: str) -> list[tuple[str, Array]]:
        """Each word of a NIC caption, with where the model looked as it chose that word [N]."""
        *tokens, end = encode(self.tokenizer, caption)
        stepper = LstmStepper(self.runtime, features[None], end)
        stepper.start()
        for token in tokens:
            stepper.step(np.array([0]), np.array([[0]]), np.array([[token]]))
        return [
            (self.tokenizer.decode([t]), seen[0, 0])
            for t, seen in zip(tokens, stepper.attention, strict=False)
        ]
