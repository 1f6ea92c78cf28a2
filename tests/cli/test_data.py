import json

from data_files import CAPTIONS, coco, evcap, photos, write
from loopback import PhotoServer


def test_info_counts_and_says_what_is_missing(tmp_path, capsys):
    write(tmp_path / "captions_val.json", coco(coco_url=[None, None, "http://photos.invalid/a", None]))
    photos(tmp_path / "val", list(CAPTIONS)[:2])
    status, out, _ = evcap(capsys, "data", "info", tmp_path, "--json")
    found = json.loads(out)
    assert status == 0
    assert [found[key] for key in ("images", "captions", "on_disk", "to_fetch", "missing")] == [4, 8, 2, 1, 1]
    assert (found["caption_words"]["min"], found["caption_words"]["max"]) == (5, 8)
    assert [drop["detail"] for drop in found["dropped"]] == ["pie.jpg"]

    _, out, err = evcap(capsys, "data", "info", tmp_path)
    assert "4: 2 on disk, 1 to fetch, 1 missing" in out
    assert "pie.jpg" in err


def test_fetch_resumes_and_fails_while_a_photo_does(tmp_path, capsys):
    with PhotoServer() as server:
        path = write(tmp_path / "web.tsv", "".join(f"a\t{server.url(f'/photo/{n}')}\n" for n in range(3)))
        server.broken.add("/photo/1")
        status, out, err = evcap(capsys, "data", "fetch", path, "--allow-private")
        assert (status, out) == (1, "2 fetched, 0 already on disk, 1 failed\n")
        assert "web.tsv:2" in err
        server.broken.clear()
        status, out, _ = evcap(capsys, "data", "fetch", path, "--allow-private")
        assert (status, out) == (0, "1 fetched, 2 already on disk, 0 failed\n")


def test_a_missing_file_is_one_line(tmp_path, capsys):
    path = tmp_path / "none.json"
    assert evcap(capsys, "data", "info", path) == (1, "", f"evcap: {path}: no such file or folder\n")
