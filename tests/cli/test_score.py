import json
import shutil
import subprocess
import sys

import coco_scorer
import pytest
from data_files import CAPTIONS, coco, evcap, write


@pytest.fixture
def files(tmp_path):
    results = [{"image_id": id, "caption": group[0]} for id, group in enumerate(CAPTIONS.values(), 1)]
    return write(tmp_path / "results.json", results), write(tmp_path / "references.json", coco())


@pytest.mark.skipif(shutil.which("java") is None, reason="pycocoevalcap needs Java")
def test_a_published_system_scores_as_with_pycocoevalcap(shared, capsys):
    files = shared / "metrics" / "results.json", shared / "metrics" / "references.json"
    found = json.loads(evcap(capsys, "score", *files, "--json")[1])
    assert found == pytest.approx({"images": 1000, **coco_scorer.score_files(*files)}, abs=0.02)


def test_error_lines_are_reported_and_the_rest_scored(tmp_path, files, capsys):
    rows = [{"file": f"photos/{name}", "caption": CAPTIONS[name][0]} for name in ("dog.jpg", "cat.jpg")]
    write(
        tmp_path / "out.jsonl", "\n".join(map(json.dumps, [*rows, {"file": "bus.jpg", "error": "cut short"}]))
    )
    status, out, err = evcap(capsys, "score", tmp_path / "out.jsonl", files[1], "--json")
    assert (status, json.loads(out)["images"], json.loads(out)["rouge_l"]) == (1, 2, pytest.approx(100))
    assert "out.jsonl:3: bus.jpg" in err
    assert "2 of 4 photos" in err


def test_without_java_the_rest_is_printed_with_its_scale(files, capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, out, err = evcap(capsys, "score", *files, "--meteor")
    assert (status, err) == (0, "No METEOR: there is no `java` on the PATH: install a Java runtime\n")
    assert "BLEU-4    100.00" in out
    assert "x100 scale" in out


def test_imports_no_model_library(files):
    command = [sys.executable, "-X", "importtime", "-m", "evcap", "score", *files]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}
    assert imported & {"numpy", "torch", "transformers", "openvino", "faiss", "httpx"} == {"numpy"}
