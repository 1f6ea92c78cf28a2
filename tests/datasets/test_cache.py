import pytest
from data_files import write
from loopback import PhotoServer, jpeg

from evcap.datasets import load, local_photos
from evcap.datasets.cache import NOT_FETCHED, photo_cache


@pytest.fixture
def server():
    with PhotoServer() as server:
        yield server


def data(tmp_path, server, paths):
    return [write(tmp_path / "train.tsv", "".join(f"a photo\t{server.url(path)}\n" for path in paths))]


def test_photos_come_in_order_and_only_photos_are_cached(tmp_path, server, capsys):
    paths = ["/photo/1.jpg", "/html", "/half", "/redirect/photo/2.jpg", "/dead", "/empty", "/photo/3.jpg"]
    dataset = load(data(tmp_path, server, paths))
    assert [path.read_bytes() for _, path in local_photos(dataset, True)] == [jpeg(1), jpeg(2), jpeg(3)]
    assert [drop.line for drop in dataset.dropped.reasons[NOT_FETCHED]] == [2, 3, 5, 6]
    assert sum(path.is_file() for path in photo_cache().rglob("*")) == 3
    assert f"Left out 4, {NOT_FETCHED}" in capsys.readouterr().err


def test_a_second_run_fetches_only_what_failed(tmp_path, server):
    paths = data(tmp_path, server, ["/photo/1.jpg", "/photo/2.jpg"])
    server.broken.add("/photo/2.jpg")
    assert len(list(local_photos(load(paths), True))) == len(load(paths, on_disk=True)) == 1
    server.broken.clear()
    assert len(list(local_photos(load(paths), True))) == 2
    assert server.requests == {"/photo/1.jpg": 1, "/photo/2.jpg": 2}


def test_fetches_concurrently(tmp_path, server):
    dataset = load(data(tmp_path, server, [f"/together/{n}" for n in range(4)]))
    assert len(list(local_photos(dataset, True))) == 4


def test_fetches_on_demand(tmp_path, server):
    photos = local_photos(
        load(data(tmp_path, server, [f"/photo/1.{n}" for n in range(500)])), True, workers=1
    )
    next(photos)
    photos.close()
    assert 1 <= len(server.requests) <= 65


def test_private_addresses_are_refused_by_default(tmp_path, server, capsys):
    assert list(local_photos(load(data(tmp_path, server, ["/photo/1.jpg"])))) == []
    assert not server.requests
    assert "--allow-private" in capsys.readouterr().err
