"""pycocoevalcap's BLEU, ROUGE-L and CIDEr, for tests and benchmarks to compare with.

As a program it takes COCO results and references, and prints the scores as `evcap score --json` does.
"""

import contextlib
import json
import sys
from collections import defaultdict
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer


def tokenize(captions):
    return PTBTokenizer().tokenize(
        {id: [{"caption": text} for text in group] for id, group in captions.items()}
    )


def score_tokens(candidates, references):
    with contextlib.redirect_stdout(sys.stderr):
        bleu = Bleu(4).compute_score(references, candidates)[0]
    scores = {f"bleu_{order}": value for order, value in enumerate(bleu, 1)}
    scores["rouge_l"] = Rouge().compute_score(references, candidates)[0]
    scores["cider"] = Cider().compute_score(references, candidates)[0]
    return {name: 100 * float(value) for name, value in scores.items()}


def score_files(results, references):
    candidates = {row["image_id"]: [row["caption"]] for row in json.loads(Path(results).read_bytes())}
    captions = defaultdict(list)
    for row in json.loads(Path(references).read_bytes())["annotations"]:
        captions[row["image_id"]].append(row["caption"])
    return score_tokens(tokenize(candidates), tokenize({id: captions[id] for id in candidates}))


if __name__ == "__main__":
    print(json.dumps(score_files(*sys.argv[1:])))
