"""The pipeline of stages gives Pillow's file and Pillow's picture."""

import numpy as np
import pytest
from pictures import IMAGES, assert_same, picture, pillow_decode, pillow_encode, random_case
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import dctcodec as dc


def assert_as_pillow(trip, pixels, **options):
    data = pillow_encode(pixels, **options)
    assert trip.data == data
    assert trip.bits_per_pixel == 8 * len(data) / (pixels.shape[0] * pixels.shape[1])
    assert_same(trip.image, pillow_decode(data))


@pytest.mark.parametrize("seed", range(40))
def test_any_picture(place, seed):
    pixels, options = random_case(seed, longest=90)
    names = ["quality", "optimize", *["subsampling"] * (pixels.ndim == 3)]
    options = {name: options[name] for name in names}
    assert_as_pillow(dc.roundtrip(place(pixels), **options), pixels, **options)


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_every_way_to_end_inside_an_mcu(place, subsampling):
    for width in range(1, 19):
        pixels = picture("noise", width, 19 - width, seed=width)
        trip = dc.roundtrip(place(pixels), 100, subsampling)
        assert_as_pillow(trip, pixels, quality=100, subsampling=subsampling)


@pytest.mark.parametrize("subsampling", [None, -1, 0, 1, 2])
def test_subsampling_may_be_spelled_as_for_encode(subsampling):
    options = {} if subsampling is None else {"subsampling": subsampling}
    assert_as_pillow(dc.roundtrip(picture(), subsampling=subsampling), picture(), **options)


def test_the_defaults_and_the_steps_between(place):
    pixels = picture()[::-1, ::2]
    trip = dc.roundtrip(place(pixels))
    assert_as_pillow(trip, pixels)
    assert_same(trip.original, pixels)
    assert trip.psnr == pytest.approx(peak_signal_noise_ratio(pixels, np.asarray(trip.image)))
    stored = dc.read_coefficients(trip.data)
    for ours, expected in zip(trip.coefficients.planes, stored.planes, strict=True):
        assert_same(ours, expected)
    assert_same(np.asarray(trip.planes[0])[:61, :42], pillow_decode(trip.data, "L"))
    assert_same(trip.blocks[0], np.int16(dc.tile(dc.rgb_to_ycbcr(pixels)[..., 0])) - 128)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_gpu_picture_stays_there(to_device, monkeypatch, channels):
    monkeypatch.setattr(dc.DeviceArray, "get", lambda self: pytest.fail("copied to the host"))
    trip = dc.roundtrip(to_device(picture(channels=channels)), keep=10)
    for array in trip.original, trip.image, *trip.blocks, *trip.planes, *trip.coefficients.planes:
        assert isinstance(array, dc.DeviceArray)


def test_a_host_picture_comes_back_to_the_host(backend):
    trip = dc.roundtrip(picture(), backend=backend)
    assert isinstance(trip.image, np.ndarray)
    assert_as_pillow(trip, picture())


@pytest.mark.parametrize("quality", [{}, {"quality": 30}])
def test_custom_tables(place, quality):
    tables = np.random.default_rng(0).integers(1, 400, (2, 64)).tolist()
    pixels = picture()
    for given, meant in (tables, tables), (tables[:1], [tables[0]] * 2):
        trip = dc.roundtrip(place(pixels), qtables=given, **quality)
        assert_as_pillow(trip, pixels, qtables=meant, **quality)


@pytest.mark.parametrize(
    ("keep", "positions"),
    [(0, []), (4, [0, 1, 8, 16]), (64, range(64)), (np.eye(8), range(0, 64, 9))],
)
def test_keep_drops_the_other_frequencies(place, keep, positions):
    pixels = picture("noise")
    mask = np.isin(np.arange(64), positions).reshape(8, 8)
    trip = dc.roundtrip(place(pixels), 100, keep=keep)
    whole = dc.read_coefficients(pillow_encode(pixels, quality=100))
    for kept, plane in zip(dc.read_coefficients(trip.data).planes, whole.planes, strict=True):
        assert_same(kept, plane * mask)
    assert_same(trip.image, pillow_decode(trip.data))


@pytest.mark.parametrize("name", ["astronaut.png", "camera.png"])
def test_paths_and_pillow_images(name):
    with Image.open(IMAGES / name) as image:
        assert dc.roundtrip(image).data == dc.roundtrip(IMAGES / name).data == dc.encode(image)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": 65}, "keep is"),
        ({"keep": -1}, "keep is"),
        ({"keep": True}, "keep is"),
        ({"keep": "all"}, "keep is"),
        ({"keep": np.full((8, 8), 0.5)}, "keep is"),
        ({"quality": 0}, "quality"),
        ({"subsampling": "4:1:1"}, 'ask for "4:2:0"'),
        ({"qtables": [[1] * 64, [2] * 64, [3] * 64]}, "one for chroma"),
        ({"image": Image.new("CMYK", (8, 8))}, "grey or RGB"),
        ({"image": np.zeros((0, 8), np.uint8)}, "8x0"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        dc.roundtrip(**{"image": picture(), **options})


def test_it_takes_the_tables_of_a_colour_file():
    image = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)
    file = dc.encode(image, quality=30)
    assert dc.roundtrip(image, qtables=dc.read_coefficients(file).qtables).data == file


def test_text_does_not_pass_for_a_flag():
    with pytest.raises(ValueError, match="chroma must be True or False, not 'luma'"):
        dc.quant_table(50, "luma")
    with pytest.raises(ValueError, match=r"optimize must be True or False, not 'out\.jpg'"):
        dc.write_coefficients(dc.roundtrip(np.zeros((8, 8), np.uint8)).coefficients, "out.jpg")


def test_none_passes_for_false():
    trip = dc.roundtrip(np.zeros((8, 8), np.uint8))
    assert dc.write_coefficients(trip.coefficients, progressive=None) == trip.data


def test_tables_may_be_floats_that_are_whole():
    table = np.round(dc.quant_table(50) * 1.5)
    trip = dc.roundtrip(picture(), qtables=[np.ones((8, 8)), table])
    assert_as_pillow(trip, picture(), qtables=[[1] * 64, table.astype(int).ravel().tolist()])
    for step in 1.5, np.nan, np.inf:
        with pytest.raises(ValueError, match=f"steps in qtables .* not {step}"):
            dc.roundtrip(picture(), qtables=[np.full((8, 8), step)])
