import numpy as np
import pytest
from PIL import Image, JpegImagePlugin
from placement import noise
from stage_arrays import VIEWED_SHAPE, as_blocks, assert_equal, every_type, every_view, padded

import dctcodec as dc

# Pillow's table says where in the sequence each position of a block is.
RANKS = np.array(JpegImagePlugin.zigzag_index)


@every_type
@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (9, 15), (3, 301), (2, 3, 17, 32)])
def test_tile_repeats_the_edges_and_untile_crops_them(place, shape, dtype):
    x = noise(shape, dtype)
    blocks = dc.tile(place(x))
    assert_equal(blocks, as_blocks(padded(x)))
    assert_equal(dc.untile(blocks), padded(x))
    assert_equal(dc.untile(blocks, shape), x)
    assert_equal(dc.untile(blocks, shape[-2:]), x)


@every_view
def test_tile_and_untile_take_views(place, view):
    x = view(noise(VIEWED_SHAPE, np.int16))
    assert_equal(dc.tile(place(x)), as_blocks(x))
    assert_equal(dc.untile(place(as_blocks(x))), x)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "uint32", "int64", ">f4"])
def test_moving_samples_keeps_every_bit_of_any_type(place, dtype):
    x = noise((11, 13 * np.dtype(dtype).itemsize)).view(dtype)
    blocks = dc.unzigzag(dc.zigzag(dc.tile(place(x))))
    result = np.asarray(dc.untile(blocks, x.shape))
    assert (result.dtype, result.tobytes()) == (x.dtype, x.tobytes())


@every_type
@pytest.mark.parametrize("leading", [(), (37,), (2, 3, 5)])
def test_zigzag_is_pillows_order(place, leading, dtype):
    sequences = noise((*leading, 64), dtype)
    blocks = sequences[..., RANKS].reshape(*leading, 8, 8)
    assert_equal(dc.unzigzag(place(sequences)), blocks)
    assert_equal(dc.zigzag(place(blocks)), sequences)


@every_view
def test_zigzag_takes_views(place, view):
    blocks = as_blocks(view(noise(VIEWED_SHAPE)))
    sequences = blocks.reshape(*blocks.shape[:-2], 64)[..., np.argsort(RANKS)]
    assert_equal(dc.zigzag(place(blocks)), sequences)


def test_unzigzag_takes_views(place):
    sequences = noise((128, 5))[::-2].T
    assert_equal(dc.unzigzag(place(sequences)), sequences[:, RANKS].reshape(5, 8, 8))


def test_the_result_lives_where_the_input_does(place, backend):
    x = noise((9, 9))
    assert isinstance(dc.tile(place(x)), dc.DeviceArray if backend == "cuda" else np.ndarray)
    result = dc.tile(x, backend=backend)
    assert isinstance(result, np.ndarray)
    assert_equal(result, as_blocks(padded(x)))


def test_tile_takes_a_pillow_image():
    x = noise((9, 20))
    assert_equal(dc.tile(Image.fromarray(x)), as_blocks(padded(x)))


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        (dc.tile, [np.zeros(8)], ValueError, "height, width"),
        (dc.tile, [np.zeros((8, 8), complex)], TypeError, "complex128"),
        (dc.tile, ["photo.png"], TypeError, "not files"),
        (dc.tile, [b"\xff\xd8"], TypeError, "not files"),
        (dc.tile, [Image.new("P", (8, 8))], TypeError, "palette"),
        (dc.tile, [np.zeros((1,) * 9)], dc.LimitError, "6 leading axes"),
        (dc.untile, [np.zeros((4, 8, 8))], ValueError, "rows, columns, 8, 8"),
        (dc.untile, [np.zeros((2, 3, 8, 8)), (17, 24)], ValueError, "not the tiles"),
        (dc.untile, [np.zeros((2, 3, 8, 8)), (8, 24)], ValueError, "not the tiles"),
        (dc.untile, [np.zeros((2, 3, 8, 8)), (5, 16, 24)], ValueError, "not the tiles"),
        (dc.zigzag, [np.zeros((8, 16))], ValueError, "8, 8"),
        (dc.unzigzag, [np.zeros((8, 8))], ValueError, "64"),
    ],
)
def test_bad_input_is_explained(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(*arguments)


@pytest.mark.parametrize("stage", [dc.tile, dc.downsample, dc.upsample])
def test_a_pillow_image_is_a_plane_only_if_it_has_one_band(stage):
    grey = Image.linear_gradient("L")
    assert_equal(stage(grey), stage(np.asarray(grey)))
    for mode in "LA", "RGB":
        with pytest.raises(TypeError, match=f"one band.*{mode}"):
            stage(grey.convert(mode))


@pytest.mark.parametrize("stage", [dc.tile, dc.downsample, dc.upsample])
@pytest.mark.parametrize("channels", [2, 3, 4])
def test_a_colour_array_is_not_taken_for_narrow_planes(stage, channels):
    image = np.arange(9 * 12 * channels).astype(np.uint8).reshape(9, 12, channels)
    with pytest.raises(ValueError, match=r"channels last.*batch\[None\]"):
        stage(image)
    assert_equal(stage(image[None])[0], np.stack([stage(plane) for plane in image]))


@pytest.mark.parametrize("stage", [dc.tile, dc.downsample, dc.upsample])
def test_a_grey_image_with_a_channel_axis_is_not_taken_for_narrow_planes(stage):
    with pytest.raises(ValueError, match=r"channels last.*image\[\.\.\., 0\]"):
        stage(np.zeros((9, 12, 1), np.uint8))
