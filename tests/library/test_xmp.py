import json
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from library.fakes import photos

from evcap.library.text import one_line
from evcap.library.xmp import DESCRIPTION, Packet

XMP = ("caption", "p", "--write", "xmp")
EDITED = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
   xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:Exposure2012="+0.35"
   xmlns:dc="http://purl.org/dc/elements/1.1/" {}>
  <!-- a note -->
  <crs:ToneCurve><rdf:Seq><rdf:li>0, 0</rdf:li><rdf:li>255, 255</rdf:li></rdf:Seq></crs:ToneCurve>
  <dc:subject><rdf:Bag><rdf:li>holiday</rdf:li><rdf:li>Ann</rdf:li></rdf:Bag></dc:subject>
 </rdf:Description>
</rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""
REGIONS = (
    "-RegionInfo={RegionList=[{Name=Chloé,Type=Face},{Name=Rex,Type=Pet},{Name=Eye,Type=Focus},{Type=Face}]}"
)


def exiftool(*arguments):
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")
    return subprocess.run(["exiftool", "-q", *arguments], check=True, capture_output=True).stdout


def tags(path):
    return json.loads(exiftool("-json", "-XMP:all", "-Warning", "-Error", path))[0]


def test_exiftool_reads_the_description_alt_text_and_keywords_as_text(fake, evcap):
    photos("a.jpg")
    fake.wording = "A <b>&amp; \x00]]>{names}" + " and more" * 30
    evcap(*XMP, "--name", "Chloé & <Co>", "--name", "St. John's 2")
    found = tags("p/a.jpg.xmp")
    assert found["Description"] == "A <b>&amp; ]]> with Chloé & <Co> with St. John's 2" + " and more" * 30
    assert found["Subject"] == ["Chloé & <Co>", "St. John's 2"] and "Warning" not in found
    alt_text = found["AltTextAccessibility"]
    assert 240 < len(alt_text) <= 250 and found["Description"].startswith(alt_text.removesuffix("…"))


def test_a_sidecar_is_merged_and_refresh_takes_back_only_our_keywords(fake, evcap):
    photos("a.jpg")
    Path("p/a.xmp").write_text(EDITED.format(""), encoding="utf-8")
    exiftool("-overwrite_original", "-AltTextAccessibility=Mine", "p/a.xmp")
    before = tags("p/a.xmp")
    fake.teach("Biscuit", "red")
    evcap(*XMP, "--name", "Ann")
    fake.teach("Waffle", "red")
    evcap(*XMP, "--refresh", "--name", "Bo")
    changed = {
        "Description": "A red thing with Waffle with Bo.",
        "Subject": ["holiday", "Ann", "Waffle", "Bo"],
    }
    assert tags("p/a.xmp") == before | changed and before["Rating"] == 4
    assert not Path("p/a.jpg.xmp").exists()


def test_comments_and_the_packet_wrapper_survive(fake, evcap):
    photos("a.jpg")
    Path("p/a.jpg.XMP").write_bytes(("\ufeff" + EDITED.format("").replace("\n", "\r\n")).encode())
    evcap(*XMP)
    text = Path("p/a.jpg.XMP").read_text(encoding="utf-8")
    assert all(part in text for part in ("<!-- a note -->", '<?xpacket end="w"?>', "A red thing.", '"+0.35"'))


def test_a_persons_description_stays_wherever_it_is(fake, evcap):
    photos("a.jpg", "b.jpg", "c.jpg", "d.jpg")
    Path("p/a.jpg.xmp").write_text(EDITED.format('dc:description="Mine"'), encoding="utf-8")
    exiftool("-XMP-dc:Description-de=Meins", "p/b.jpg.xmp")
    exiftool("-overwrite_original", "-XMP-dc:Description=Inside", "p/c.jpg")
    exiftool("-overwrite_original", "-XMP-dc:Description=OLYMPUS DIGITAL CAMERA", "p/d.jpg")
    assert evcap(*XMP).err.startswith("1 done, 3 skipped") and Path("p/d.jpg.xmp").exists()
    assert evcap(*XMP, "--overwrite").err.startswith("4 done")
    assert tags("p/a.jpg.xmp")["Description"] == "A red thing."
    assert tags("p/b.jpg.xmp").items() >= {"Description": "A green thing.", "Description-de": "Meins"}.items()


def test_namings_and_a_raw_files_sidecar(fake, evcap):
    photos("a.jpg", "b.jpg", "b.png")
    Path("p/a.CR2").touch()
    Path("p/a.xmp").write_text(EDITED.format(""), encoding="utf-8")
    assert evcap(*XMP).status == 0 and "red" not in Path("p/a.xmp").read_text(encoding="utf-8")
    assert evcap(*XMP, "--xmp-naming", "photo.xmp").err.count("wants b.xmp too") == 2
    assert "A red thing." in Path("p/a.xmp").read_text(encoding="utf-8")


@pytest.mark.parametrize("text", ["<x:xmpmeta", "<html/>"])
def test_a_damaged_sidecar_is_reported_and_left(fake, evcap, text):
    photos("a.jpg", "b.jpg")
    Path("p/a.jpg.xmp").write_text(text)
    ran = evcap(*XMP, "--overwrite")
    assert ran.status == 1 and "its sidecar is not XMP" in ran.err and "1 done" in ran.err
    assert Path("p/a.jpg.xmp").read_text() == text


def test_people_come_from_face_regions_and_person_in_image(fake, evcap):
    photos("a.jpg", "b.png", "c.jpg")
    exiftool(
        "-overwrite_original", REGIONS, "-PersonInImage=Ann", "-PersonInImage=Chloé", "p/a.jpg", "p/b.png"
    )
    exiftool("-RegionInfoMP={Regions=[{PersonDisplayName=Bo}]}", "p/c.xmp")
    evcap("caption", "p")
    assert not any(request.names for request in fake.captioned)
    evcap("caption", "p", "--xmp-names")
    given = [(sorted(request.names), request.kind) for request in fake.captioned[3:]]
    assert given == [(["Ann", "Chloé"], "person"), (["Ann", "Chloé"], "person"), (["Bo"], "person")]


def test_regions_written_as_attributes_as_digikam_does():
    regions = """<rs:Regions xmlns:rs="http://www.metadataworkinggroup.com/schemas/regions/"><rs:RegionList>
      <rdf:Bag><rdf:li><rdf:Description rs:Name="Bo" rs:Type="Face"/></rdf:li>
      <rdf:li rs:Name="Rex" rs:Type="Pet"/></rdf:Bag></rs:RegionList></rs:Regions>"""
    assert Packet(EDITED.format("").replace("<!-- a note -->", regions).encode()).people() == ["Bo"]


@given(st.text(st.characters() | st.sampled_from("<>&]\"'")).map(one_line).filter(bool))
def test_any_text_reads_back(text):
    packet = Packet(EDITED.format("").encode())
    packet.set_text(DESCRIPTION, text)
    added = packet.change_keywords([text], remove=[])
    again = Packet(packet.encode())
    assert again.text(DESCRIPTION) == text and again.keywords() == ["holiday", "Ann", *added]
