import json

import pytest
from data_files import coco, write

from evcap.datasets import read
from evcap.errors import EvcapError
from evcap.evaluation.results import read_results

NAMES = ["x/IMG.jpg", "y/IMG.jpg", "dog.jpg"]


@pytest.fixture
def references(tmp_path):
    document = coco({name: ["a"] for name in NAMES}, coco_url=[f"http://photos.invalid/{n}" for n in "abc"])
    return read([write(tmp_path / "references.json", document)])


@pytest.mark.parametrize(
    ("record", "id"),
    [
        ({"image_id": 2}, 2),
        ({"image_id": "2"}, 2),
        ({"image_id": "dog"}, 3),
        ({"image_id": "dog.jpg"}, 3),
        ({"file": "/photos/y/IMG.jpg"}, 2),
        ({"file": "C:\\photos\\x\\IMG.jpg"}, 1),
        ({"file": "http://photos.invalid/b"}, 2),
    ],
)
def test_a_result_finds_its_photo(tmp_path, references, record, id):
    [(example, caption)] = read_results(write(tmp_path / "out.jsonl", record | {"caption": "hi"}), references)
    assert (example.id, caption) == (id, "hi")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no captions"),
        ([], "holds no captions"),
        ([{"image_id": 7, "caption": "a"}], "result 1: the references have no captions for photo 7"),
        ([{"image_id": 1, "caption": "a"}] * 2, "result 2: a second caption"),
        ([{"image_id": 1, "caption": ["a"]}], "one `caption`"),
        ("\n" + json.dumps({"file": "IMG.jpg", "caption": "a"}), ":2: 'IMG.jpg' could be photo 1 or 2"),
        (coco(), "results come first"),
        ("dog.jpg: a dog", "not JSON"),
    ],
)
def test_bad_results_name_the_cause(tmp_path, references, content, message):
    with pytest.raises(EvcapError, match=message):
        read_results(write(tmp_path / "out.txt", content), references)
