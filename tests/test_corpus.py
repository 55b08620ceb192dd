"""Public files, against the results that the corpus records for Pillow."""

import csv
import hashlib

import pytest
from pictures import assert_same, pillow_decode

import dctcodec as dc

NEEDS_PARTIAL = "jpeg-decoder/partial_progressive.jpg"
WHOLE_BUT_REFUSED_BY_PILLOW = "pillow/truncated_jpeg.jpg"


@pytest.fixture
def files(corpus):
    with open(corpus / "jpeg/manifest.tsv", encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    return [(row, (corpus / "jpeg" / row["path"]).read_bytes()) for row in rows]


def test_each_file_gives_pillows_pixels_or_a_clear_error(backend, files):
    for row, data in files:
        if row["pillow"] == "ok":
            partial = row["path"] == NEEDS_PARTIAL
            pixels = dc.decode(data, row["pillow_mode"], False, partial=partial, backend=backend)
            assert hashlib.sha256(pixels).hexdigest() == row["pixels_sha256"], row["path"]
        elif row["path"] == WHOLE_BUT_REFUSED_BY_PILLOW:
            assert_same(dc.decode(data, backend=backend), pillow_decode(data + b"\xff\xd9"))
        else:
            with pytest.raises(dc.DecodeError, match=r"not supported|truncated|JPEG-LS|lossless"):
                dc.decode(data, backend=backend)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("scale", [1, 2, 4, 8])
def test_one_batch_of_every_kind(backend, files, scale):
    usable = [
        data
        for row, data in files
        if row["pillow"] == "ok"
        and "lossless" not in row["process"]
        and min(int(row["width"]), int(row["height"])) >= scale
    ]
    results = dc.decode_batch(usable, scale=scale, partial=True, backend=backend)
    for data, result in zip(usable, results, strict=True):
        assert_same(result, pillow_decode(data, scale=scale))


def test_coefficients_are_written_back_whole(backend, files):
    for row, data in files:
        if row["pillow"] == "ok" and dc.info(data).decoder == "dctcodec":
            copy = dc.write_coefficients(
                dc.read_coefficients(data, backend=backend), backend=backend
            )
            assert_same(dc.decode(copy, backend=backend), dc.decode(data, backend=backend))
            for name in "exif", "icc_profile", "xmp", "comments", "sampling", "qtables":
                assert getattr(dc.info(copy), name) == getattr(dc.info(data), name), row["path"]
