import json
from pathlib import Path

import pytest
from library.fakes import fake_captioner, photos  # noqa: F401

CAPTIONS = {
    "plate": ("A biscuit on a plate by the beach.", []),
    "beach": ("Biscuit running along two sandy beaches with a ball.", ["Biscuit"]),
    "sofa": ("Biscuit on a sofa.", ["Biscuit"]),
    "cafe": ("Chloé in a café.\x1b[2J", ["Chloé"]),
    **{f"other{i}": ("A bus on a road.", []) for i in range(6)},
}


@pytest.fixture
def found(evcap, tmp_path):
    rows = [
        {"file": f"{file}.jpg", "caption": text, "names": [{"name": name} for name in names]}
        for file, (text, names) in CAPTIONS.items()
    ]
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, [*rows, {"file": "x", "error": "bad"}])))

    def search(*arguments):
        ran = evcap("search", *arguments, tmp_path / "r.jsonl")
        assert ran.status == 0 and "\x1b" not in ran.out
        return [Path(line.split("\t")[0]).stem for line in ran.out.splitlines()], ran.err

    return search


def test_every_word_must_match_and_a_name_ranks_first(found):
    assert found("Biscuit on a beach") == (["beach", "plate"], "")
    assert found("Biscuit on a beach", "--limit", 1) == (["beach"], "")


def test_case_accents_endings_and_query_syntax_do_not_matter(found):
    assert found("CHLOE's cafes")[0] == found('"chloé* (café:')[0] == ["cafe"]


def test_partial_matches_are_marked_and_none_is_said(found):
    assert found("sofa giraffe") == (["sofa"], "No photo has all those words. These have some:\n")
    assert found("giraffe") == ([], "No photo matches.\n")


@pytest.mark.parametrize("written", ["r.jsonl", "r.csv", "r.json", "metadata.jsonl", "txt", "xmp"])
def test_reads_all_that_caption_writes(fake, evcap, written):
    made = photos("a.jpg", "b.jpg")
    fake.teach("Biscuit", "green")
    evcap("caption", "p", "-o" if "." in written else "--write", written)
    hit = json.loads(evcap("search", "green Biscuit", written if "." in written else "p", "--json").out)
    assert made[1].samefile(hit["file"]) and hit["caption"] == "A green thing with Biscuit."


def test_reads_redirected_json_of_any_name(fake, evcap):
    photos("a.jpg", "b.jpg")
    Path("r.json").write_text(evcap("caption", "p", "--json").out)
    assert evcap("search", "green", "r.json").out.endswith("p/b.jpg\tA green thing.\n")


def test_wrong_calls(evcap, tmp_path):
    assert "no such file" in evcap("search", "dog", tmp_path / "r.csv").err
    assert evcap("search", "?!", tmp_path).status == 2
