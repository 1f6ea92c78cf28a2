import base64
import io
import json
from html.parser import HTMLParser
from itertools import islice
from types import SimpleNamespace

import pytest
from data_files import CAPTIONS, coco, evcap, photos, write
from loopback import PhotoServer
from PIL import Image
from pycocotools.coco import COCO

from evcap.cli import evaluate
from evcap.metrics import score

MARKUP = '"><script>alert(1)</script>'
SAID = {
    "dog.jpg": CAPTIONS["dog.jpg"][0],
    "cat.jpg": "A cat on a mat.",
    "bus.jpg": "A bus.",
    "pie.jpg": MARKUP,
}


class FakeCaptioner:
    def caption_many(self, paths, beams=None):
        while batch := list(islice(paths, 3)):
            for path in batch:
                error = None if path.stat().st_size else "the file is empty"
                text = SAID.get(path.name, "A photo.")
                yield SimpleNamespace(text=text, names=[], retrieved=["frisbee", MARKUP], error=error)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(autouse=True)
def fake_captioner(monkeypatch):
    monkeypatch.setattr(evaluate, "load_captioner", lambda *_: FakeCaptioner())


@pytest.fixture
def nocaps(tmp_path):
    document = coco(domain=["out-domain", "out-domain", "in-domain", "in-domain"])
    return write(photos(tmp_path) / "nocaps_val.json", document)


def test_scores_by_domain_with_intervals(nocaps, capsys):
    status, out, _ = evcap(capsys, "eval", "--data", nocaps, "--json")
    found = json.loads(out)
    assert (status, found["images"], list(found["domains"])) == (0, 4, ["in-domain", "out-domain"])
    assert found["cider"] == pytest.approx(score(SAID, CAPTIONS).cider)
    pets = {name: SAID[name] for name in ("dog.jpg", "cat.jpg")}
    assert found["domains"]["out-domain"]["cider"] == pytest.approx(score(pets, CAPTIONS).cider)
    assert found["intervals"]["cider"][0] < found["cider"] < found["intervals"]["cider"][1]


def test_results_load_in_the_coco_api_and_score_the_same(nocaps, tmp_path, capsys):
    results = tmp_path / "out" / "results.json"
    printed = evcap(capsys, "eval", "--data", nocaps, "--results", results, "--bootstrap", 0)[1]
    assert evcap(capsys, "score", results, nocaps)[1] == printed
    server = COCO()
    server.dataset = coco() | {"info": {}}
    server.imgs = {image["id"]: image for image in server.dataset["images"]}
    assert server.loadRes(str(results)).imgToAnns[2][0]["caption"] == SAID["cat.jpg"]


def test_the_report_stands_alone_and_keeps_text_as_text(nocaps, tmp_path, capsys):
    evcap(capsys, "eval", "--data", nocaps, "--report", tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not {tag for tag, _ in page.tags} & {"script", "link", "a"}
    pictures = [attributes for tag, attributes in page.tags if tag == "img"]
    assert (len(pictures), pictures[0]["alt"], pictures[2]["alt"]) == (4, SAID["dog.jpg"], MARKUP)
    assert Image.open(io.BytesIO(base64.b64decode(pictures[0]["src"].split(",")[1]))).size == (16, 64)
    assert {MARKUP, f"Retrieved: frisbee, {MARKUP}", CAPTIONS["pie.jpg"][0], "in-domain"} <= set(page.texts)


def test_a_bad_photo_is_reported_and_the_rest_scored(nocaps, tmp_path, capsys):
    write(tmp_path / "cat.jpg", b"")
    status, out, err = evcap(capsys, "eval", "--data", nocaps, "--json")
    rest = {name: text for name, text in SAID.items() if name != "cat.jpg"}
    assert (status, json.loads(out)["cider"]) == (1, pytest.approx(score(rest, CAPTIONS).cider))
    assert "the file is empty" in err


def test_a_test_set_without_captions_gives_results_by_url(tmp_path, capsys):
    with PhotoServer() as server:
        images = [{"id": n, "file_name": f"{n}.jpg", "coco_url": server.url(f"/photo/{n}")} for n in (7, 8)]
        call = ["eval", "--data", write(tmp_path / "nocaps_test.json", {"images": images}), "--allow-private"]
        assert evcap(capsys, *call)[0] == 2
        assert evcap(capsys, *call, "--results", tmp_path / "out.json")[0] == 0
    assert json.loads((tmp_path / "out.json").read_text()) == [
        {"image_id": n, "caption": "A photo."} for n in (7, 8)
    ]


def test_never_writes_over_its_data(nocaps, capsys):
    before = nocaps.read_bytes()
    assert evcap(capsys, "eval", "--data", nocaps, "--results", nocaps)[0] == 2
    assert nocaps.read_bytes() == before
