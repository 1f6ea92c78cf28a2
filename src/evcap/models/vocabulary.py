"""NIC's vocabulary: the words of its training captions."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

END, UNKNOWN = ".", "<unk>"  # the end token also starts a caption
_WORD = r"\w+(?:['-]\w+)*|\.$"


def word_tokenizer(vocabulary: Sequence[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(vocabulary)}, UNKNOWN))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_WORD), "removed", invert=True)
    tokenizer.add_special_tokens([UNKNOWN])
    return tokenizer


def build_vocabulary(captions: Iterable[str], min_count: int) -> tuple[str, ...]:
    split = word_tokenizer([END, UNKNOWN]).pre_tokenizer.pre_tokenize_str
    counts = Counter(word for caption in captions for word, _ in split(caption.lower()) if word != END)
    return (END, UNKNOWN, *sorted(word for word, count in counts.items() if count >= min_count))
