import pytest
from data_files import CAPTIONS, coco, photos, write

from evcap.datasets import load, read
from evcap.errors import EvcapError


def urls(path, numbers):
    return write(path, "".join(f"photo {n}\thttp://photos.invalid/{n}.jpg\n" for n in numbers))


def ids(dataset):
    return [example.id for example in dataset]


@pytest.mark.parametrize("size", [3, 10, 1000])
def test_a_set_without_splits_is_cut_the_same_whatever_the_seed(tmp_path, size):
    path = urls(tmp_path / "web.tsv", range(size))
    train, val = ids(load([path], seed=1)), ids(load([path], default_split="val", seed=2))
    assert sorted(train + val) == sorted(ids(load([path], split="all")))
    assert len(val) == pytest.approx(max(2, size / 10), rel=0.25)


def test_added_and_reordered_rows_move_no_photo_across(tmp_path):
    before = read([urls(tmp_path / "a.tsv", range(200))])
    train = set(ids(load([tmp_path / "a.tsv"])))
    later = set(ids(load([urls(tmp_path / "b.tsv", range(400, -1, -1))])))
    assert later & set(ids(before)) == train


def test_karpathy_restval_is_train_and_flat_photos_are_found(tmp_path):
    images = [
        {"cocoid": n, "filepath": "val2014", "filename": name, "split": split, "sentences": [{"raw": "a"}]}
        for n, (name, split) in enumerate(zip(CAPTIONS, ["train", "restval", "val", "test"], strict=True))
    ]
    path, folder = write(tmp_path / "a" / "dataset_coco.json", {"images": images}), photos(tmp_path / "b")
    found = [ids(load([path], images=folder, split=split)) for split in (None, "Dev", "test")]
    assert found == [[0, 1], [2], [3]]


def test_flickr_split_lists(tmp_path):
    path = write(photos(tmp_path) / "Flickr8k.token.txt", "".join(f"{name}#0\ta\n" for name in CAPTIONS))
    write(tmp_path / "Flickr_8k.trainImages.txt", "dog.jpg\r\ncat.jpg\r\n")
    write(tmp_path / "test.txt", "bus\n")
    assert ids(load([path])) == ["dog.jpg", "cat.jpg"]
    scored = load([path], default_split="val")
    assert ids(scored) == ["bus.jpg"]
    assert [drop.line for drop in scored.dropped.reasons["a photo is in no split"]] == [4]
    with pytest.raises(EvcapError, match="no val split; pass --split with one of: test, train, all"):
        load([path], split="val")


def test_a_photo_of_another_split_never_stands_in(tmp_path):
    for split in ("train", "val"):
        write(tmp_path / f"captions_{split}.json", coco())
    photos(tmp_path / "train")
    photos(tmp_path / "val", ["dog.jpg"])
    assert [example.path for example in load([tmp_path], split="val")] == [tmp_path / "val" / "dog.jpg"]
    assert len(set(ids(load([tmp_path], split="all")))) == 5


def test_training_on_val_takes_a_choice(tmp_path, capsys):
    path = write(photos(tmp_path) / "captions_val.json", coco())
    with pytest.raises(EvcapError, match="no train split"):
        load([tmp_path])
    assert len(load([path])) == 4
    assert "is the val split" in capsys.readouterr().err


def test_a_folder_with_only_train_holds_some_out(tmp_path):
    write(photos(tmp_path) / "captions_train.json", coco())
    assert sorted(ids(load([tmp_path])) + ids(load([tmp_path], default_split="val"))) == [1, 2, 3, 4]


def test_limit_is_a_seeded_sample_in_order(tmp_path):
    path = urls(tmp_path / "train.tsv", range(100))
    first, again, other = ([e.line for e in load([path], limit=10, seed=seed)] for seed in (0, 0, 1))
    assert first == again == sorted(set(first)) != other
    assert len(first) == 10


def test_on_disk_leaves_out_what_needs_fetching(tmp_path, capsys):
    path = write(tmp_path / "train.json", coco(coco_url=[f"http://photos.invalid/{n}" for n in range(4)]))
    photos(tmp_path / "images", ["cat.jpg"])
    assert len(load([path])) == 4
    assert ids(load([path], on_disk=True, limit=1)) == [2]
    assert "Left out 3, a photo is not on disk" in capsys.readouterr().err
    with pytest.raises(EvcapError, match="holds none of the photos"):
        load([path], images=photos(tmp_path / "wrong", ["other.jpg"]))


def test_photos_in_two_places_are_not_guessed(tmp_path):
    path = write(tmp_path / "train.json", coco())
    photos(tmp_path / "large"), photos(tmp_path / "small")
    with pytest.raises(EvcapError, match="choose with --images"):
        load([path])
    assert load([path], images=tmp_path / "small")[0].path == tmp_path / "small" / "dog.jpg"


def test_several_sets_keep_their_photos_apart(tmp_path):
    paths = [write(photos(tmp_path / name) / "train.json", coco()) for name in "ab"]
    dataset = load([*paths, paths[0]])
    assert len(dataset) == len(set(ids(dataset))) == len({example.path for example in dataset}) == 8


@pytest.mark.parametrize(
    ("data", "default", "size"),
    [
        ("coco", "train", 2000),
        ("coco", "val", 253),
        ("coco/captions_val.json", "val", 253),
        ("flickr8k", "train", 6000),
        ("flickr8k", "val", 1000),
    ],
)
def test_real_data(shared, data, default, size):
    dataset = load([shared / data], default_split=default, on_disk=True)
    assert len(dataset) == size
    assert min(len(example.captions) for example in dataset) == 5


def test_real_conceptual_captions(shared):
    dataset = read([shared / "conceptual_captions"])
    assert sum(len(example.captions) for example in dataset if example.url) == 200
