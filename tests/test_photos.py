import io
import struct
import zlib

import numpy as np
import pytest
from loopback import jpeg
from PIL import Image, ImageOps

from evcap.errors import PhotoError
from evcap.photos import is_photo_name, read_photo


def corners(size=(64, 48)):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    pixels[: size[1] // 2, : size[0] // 2] = (250, 0, 0)
    pixels[: size[1] // 2, size[0] // 2 :] = (0, 250, 0)
    pixels[size[1] // 2 :, : size[0] // 2] = (0, 0, 250)
    return Image.fromarray(pixels)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_upright(format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = saved(corners(), format, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    photo = read_photo(data)
    assert photo.size == expected.size == ((48, 64) if orientation > 4 else (64, 48))
    assert difference(photo.image, expected) == 0


@pytest.mark.parametrize("format", ["HEIF", "AVIF", "WEBP", "JPEG2000", "GIF", "BMP"])
def test_formats_are_read_by_content_not_by_name(format, tmp_path):
    (tmp_path / "a.jpg").write_bytes(saved(corners(), format))
    assert difference(read_photo(tmp_path / "a.jpg").image, corners()) < 12


def test_cmyk_and_the_first_of_several_pages():
    assert difference(read_photo(saved(corners().convert("CMYK"), "JPEG")).image, corners()) < 8
    pages = saved(corners(), "TIFF", save_all=True, append_images=[Image.new("RGB", (9, 9))])
    assert difference(read_photo(pages).image, corners()) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_flattened_onto_white(mode):
    hidden = Image.new("RGBA", (8, 8), (0, 90, 0, 0)).convert(mode)
    assert read_photo(saved(hidden, "PNG")).image.getpixel((3, 3)) == (255, 255, 255)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("peak", [4095, 65535])
def test_deep_grey_is_scaled(format, peak):
    ramp = Image.fromarray(np.linspace(0, peak, 256).astype(np.uint16)[None].repeat(4, 0))
    assert difference(np.asarray(read_photo(saved(ramp, format)).image)[0, :, 0], np.arange(256)) < 1


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_large_photo_is_shrunk_but_boxes_stay_in_its_own_pixels(format):
    photo = read_photo(saved(corners((4000, 3000)), format))
    assert photo.size == (4000, 3000) and 640 <= photo.image.height < 1280
    assert np.asarray(photo.crop((2100, 100, 1800, 1300))).mean((0, 1)) == pytest.approx((0, 250, 0), abs=3)
    with pytest.raises(PhotoError, match="holds nothing"):
        photo.crop((4000, 0, 10, 10))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "not a photo"), (b"PK\3\4zip", "not a photo"), (jpeg(400)[:-300], "damaged or incomplete")],
)
def test_bad_files_name_their_cause(data, cause):
    with pytest.raises(PhotoError, match=cause):
        read_photo(data)


def png_claiming(width, height):
    data = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [17_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(PhotoError, match="260 megapixels"):
        read_photo(png_claiming(side, side))


def test_a_200_megapixel_phone_photo_is_read():
    assert read_photo(saved(Image.new("L", (16_320, 12_240), 90), "JPEG")).size == (16_320, 12_240)


def test_the_callers_image_is_left_as_it_was():
    image = corners()
    image.info["note"] = "mine"
    read_photo(image)
    assert image.info == {"note": "mine"}


def test_which_names_are_photos():
    assert all(map(is_photo_name, ["a.JPG", "Chloé (1).jpeg", "b.hif", "photo.png.crop.png", "c.jp2"]))
    assert not any(map(is_photo_name, ["._a.jpg", ".DS_Store", "a.zip", "a.mp4", "jpg", "a.jpg.xmp"]))


def test_every_real_form_is_read(shared):
    forms = sorted((shared / "photo-forms").iterdir())
    assert len(forms) > 10
    for path in forms:
        image = read_photo(path).image
        assert is_photo_name(path.name) and image.mode == "RGB" and np.asarray(image).min() < 250, path
    upright = read_photo(shared / "photo-forms" / "Landscape_1.jpg").image
    for turned in (3, 6, 7):
        assert difference(read_photo(shared / "photo-forms" / f"Landscape_{turned}.jpg").image, upright) < 20
