"""Finding a pretrained model's files: in a folder, in the Hugging Face cache, or on the hub.

A model is named `owner/name`, `owner/name@revision`, or by the path of a folder.
"""

import hashlib
import json
import os
from pathlib import Path

from tokenizers import Tokenizer

from evcap.errors import EvcapError


def find(model: str, name: str) -> Path | None:
    """One of a model's files, downloaded if need be, or None if it has no such file."""
    repo, _, revision = model.partition("@")
    folders = [Path(model)]
    if own := os.environ.get("EVCAP_MODELS"):
        folders += [Path(own, repo), Path(own, repo.rpartition("/")[2])]
    for folder in folders:
        if folder.is_dir():
            return folder / name if (folder / name).is_file() else None
    if Path(model).is_absolute():
        raise EvcapError(f"{model}: no such folder: put the pretrained model back there")
    return _from_hub(repo, revision or None, name)


def _from_hub(repo: str, revision: str | None, name: str) -> Path | None:
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(repo, name, revision=revision)
        if cached is not None:  # a path, or the hub's mark for a file that it knows to be absent
            return Path(cached) if isinstance(cached, str) else None
        hub.logging.set_verbosity_error()  # else it prints each retry
        return Path(hub.hf_hub_download(repo, name, revision=revision))
    except hub.errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the hub's client passes on whatever its transport raises
        raise EvcapError(
            f"{repo}: {name} is not on this machine and could not be downloaded ({type(error).__name__}): "
            "connect to the network once, or set EVCAP_MODELS to a folder that holds a copy of the model"
        ) from error


def need(model: str, name: str) -> Path:
    if path := find(model, name):
        return path
    raise EvcapError(f"{model}: {name} is missing: name a complete Hugging Face model")


def settings(model: str) -> dict:
    return json.loads(need(model, "config.json").read_bytes())


def weight_files(model: str, prefixes: tuple[str, ...] = ("",)) -> list[Path]:
    """The model's weights: of a sharded model, only the shards that hold a tensor under `prefixes`."""
    if whole := find(model, "model.safetensors"):
        return [whole]
    # Vicuna is published only in PyTorch's format, which transformers reads with `weights_only`.
    for name in ("model.safetensors.index.json", "pytorch_model.bin.index.json"):
        if index := find(model, name):
            shards = json.loads(index.read_bytes())["weight_map"]
            return [need(model, s) for s in sorted({s for k, s in shards.items() if k.startswith(prefixes)})]
    return [need(model, "model.safetensors")]


def fingerprint(files: list[Path]) -> str:
    """Identify weights by 64 samples of each file, wherever they came from, in a few milliseconds."""
    digest = hashlib.sha256()
    for path in files:
        size = path.stat().st_size
        digest.update(str(size).encode())
        with path.open("rb") as file:
            for sample in range(64):
                file.seek(size * sample // 64)
                digest.update(file.read(4096))
    return digest.hexdigest()[:16]


def tokenizer(model: str) -> Tokenizer:
    if path := find(model, "tokenizer.json"):
        found = Tokenizer.from_file(str(path))
    else:  # a SentencePiece model, as Vicuna's is: transformers converts it
        from transformers import AutoTokenizer

        need(model, "tokenizer_config.json")
        found = AutoTokenizer.from_pretrained(need(model, "tokenizer.model").parent).backend_tokenizer
    found.no_padding()
    found.no_truncation()
    return found
