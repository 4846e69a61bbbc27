import io
import os
import shutil
import struct
import tarfile
import unicodedata
import zipfile
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.samples import tile, write_image
from texsel.errors import InputError
from texsel.stimuli import sources
from texsel.stimuli.images import read_pixels, read_texture
from texsel.stimuli.pairs import quantize_pair
from texsel.stimuli.sources import open_images

GREY = tile("grass", 0, side=64)[:48]


def upright_by_exif(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_image(path, np.rot90(GREY), exif=exif)


FORMS = {
    "rgb.png": lambda path: Image.fromarray(GREY).convert("RGB").save(path),
    "rgba.png": lambda path: Image.fromarray(GREY).convert("RGBA").save(path),
    "grey-alpha.png": lambda path: Image.fromarray(GREY).convert("LA").save(path),
    "palette.png": lambda path: Image.fromarray(GREY).convert("P").save(path),
    "cmyk.tif": lambda path: Image.fromarray(GREY).convert("CMYK").save(path),
    "16.png": lambda path: write_image(path, GREY.astype(np.uint16) * 257),
    "16.pgm": lambda path: write_image(path, GREY.astype(np.uint16) * 257),
    "16-big-endian.tif": lambda path: tifffile.imwrite(path, GREY * np.uint16(257), byteorder=">"),
    "16-rgb.tif": lambda path: tifffile.imwrite(path, np.dstack([GREY * np.uint16(257)] * 3)),
    "8.pgm": lambda path: write_image(path, GREY),
    "8.bmp": lambda path: write_image(path, GREY),
    "lzw.tif": lambda path: write_image(path, GREY, compression="tiff_lzw"),
    "float-0-1.tif": lambda path: write_image(path, (GREY / 255).astype(np.float32)),
    "float-0-255.tif": lambda path: write_image(path, GREY.astype(np.float32)),
    "float-lzw.tif": lambda path: write_image(path, np.float32(GREY), compression="tiff_lzw"),
    "double.tif": lambda path: tifffile.imwrite(path, GREY / 255),
    "float-rgb.tif": lambda path: tifffile.imwrite(
        path, np.dstack([GREY / 255] * 3), photometric="rgb"
    ),
    "exif.png": upright_by_exif,
    "exif.tif": upright_by_exif,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_grey_image(tmp_path, name):
    FORMS[name](tmp_path / name)
    assert np.array_equal(read_texture(tmp_path / name, name, GREY.shape, "squash"), GREY)


def test_sixteen_bits_keep_their_precision(tmp_path):
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16) + 30_000
    texture = read_texture(write_image(tmp_path / "a.png", ramp), "a", (16, 16), "squash")
    np.testing.assert_allclose(texture, ramp / 257, rtol=1e-6)


def test_crop_keeps_the_centre_and_shrinking_does_not_alias(tmp_path):
    path = write_image(tmp_path / "a.png", GREY)
    assert np.array_equal(read_texture(path, "a", (48, 48), "crop"), GREY[:, 8:56])
    stripes = write_image(tmp_path / "b.png", np.tile(np.uint8([0, 255]), (90, 45)))
    assert read_texture(stripes, "b", (30, 30), "squash")[:, 3:-3].std() < 5


def claiming_size(side):
    file = io.BytesIO()
    Image.fromarray(GREY).save(file, "png")
    data = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def encoded(form, **options):
    file = io.BytesIO()
    Image.fromarray(GREY).save(file, form, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (encoded("png")[:900], "not a readable image"),
        (encoded("jpeg")[:900], "not a readable image"),
        (encoded("tiff")[:900], "not a readable image"),
        (b"<html>404</html>", "not a readable image"),
        (claiming_size(32_000), "more than 100,000,000 pixels"),
        (claiming_size(11_000), "more than 100,000,000 pixels"),
        (encoded("tiff", save_all=True, append_images=[Image.fromarray(GREY)]), "holds 2 images"),
    ],
    ids=range(7),
)
def test_a_bad_image_is_named(data, cause):
    with pytest.raises(InputError, match=f"bad.png.*{cause}"):
        read_pixels(data, "bad.png")


@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_constant_image_is_named(tmp_path, level):
    path = write_image(tmp_path / "a.png", np.full((50, 70), level, np.uint8))
    with pytest.raises(InputError, match=r"flat\.png is a constant image"):
        read_texture(path, "flat.png", (32, 32), "squash")


def test_a_pair_shares_one_gain_and_is_not_clipped():
    cm, sm = 100 + np.random.default_rng(0).normal(size=(2, 32, 32)) * [[[20]], [[60]]]
    for bits in 8, 16:
        levels = np.array(quantize_pair(cm, sm, bits))
        gains = [
            np.polyfit(a.ravel(), b.ravel(), 1)[0] for a, b in zip((cm, sm), levels, strict=True)
        ]
        assert gains[0] == pytest.approx(gains[1], rel=2e-3)
        assert (levels == 0).sum() + (levels == 2**bits - 1).sum() == 1


def families(path):
    with open_images(path) as images:
        return {name: {f.sha256 for f in files} for name, files in images.by_folder().items()}


@pytest.fixture
def cluttered(folder):
    """The clean textures, under an extra top folder and among what file managers leave."""
    top = folder / "my téxtures"
    shutil.copytree(folder / "textures", top / "export (1)")
    brick = top / "export (1)" / "brick"
    (brick / "brick0.png").rename(brick / "bríck 0.PNG")
    for junk in ".DS_Store", "._brick1.png", "Thumbs.db", "../README.txt", "../../notes.md":
        (brick / junk).write_bytes(b"junk")
    for junk in "__MACOSX/brick/._a.png", "export (1)/brick/.ipynb_checkpoints/a.png":
        write_image(top / junk, GREY)
    return top


@pytest.mark.parametrize("form", [None, "zip", "tar", "gztar"])
def test_clutter_and_archives_give_the_clean_set(folder, cluttered, form):
    source = folder / shutil.make_archive("packed", form, cluttered) if form else cluttered
    clean = families(folder / "textures")
    assert families(source) == clean and list(clean) == ["brick", "grass", "gravel"]


def test_names_from_windows_and_macos(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("set\\bark\\", "")
        archive.writestr("set\\bark\\a.png", encoded("png"))
        archive.writestr(unicodedata.normalize("NFD", "set/écorce/b.jpg"), encoded("jpeg"))
    assert list(families(tmp_path / "a.zip")) == ["bark", "écorce"]


def test_a_flat_folder_is_one_family_or_one_for_each_file(folder):
    assert list(families(folder / "textures" / "brick")) == ["brick"]
    with open_images(folder / "textures" / "brick") as images:
        assert list(images.by_file()) == ["brick0", "brick1", "brick2"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda top: (top / "fur").mkdir(), "fur is an empty family"),
        (lambda top: (top / "brick/x.png").touch(), r"x\.png is empty"),
        (lambda top: (top / "brick/x.HEIC").write_text("x"), r"x\.HEIC is in a format"),
        (lambda top: write_image(top / "x.png", GREY), r"x\.png lies beside the family folders"),
        (lambda top: (top / "brick/up").symlink_to(top), "links back"),
        (lambda top: (top / "brick/x.png").symlink_to("gone"), r"x\.png"),
    ],
)
def test_a_doubtful_folder_is_refused(folder, spoil, message):
    spoil(folder / "textures")
    with pytest.raises(InputError, match=message):
        families(folder / "textures")


@pytest.mark.parametrize("name", ["../x.png", "/tmp/x.png", "a\\..\\..\\x.png"])
def test_an_archive_member_outside_the_archive_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, encoded("png"))
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    for path in tmp_path / "a.zip", tmp_path / "a.tar":
        with pytest.raises(InputError, match="outside itself"):
            families(path)


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_a_truncated_archive_is_named(folder, form):
    path = folder / shutil.make_archive("packed", form, folder / "textures")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match="packed"):
        families(path)


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_ARCHIVE_BYTES"])
def test_a_set_past_a_limit_is_refused(folder, monkeypatch, limit):
    monkeypatch.setattr(sources, limit, 5)
    with pytest.raises(InputError, match="too large"):
        families(folder / shutil.make_archive("packed", "zip", folder / "textures"))
