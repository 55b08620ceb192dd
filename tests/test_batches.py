import gc
import itertools
import weakref
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from pictures import assert_same, picture, pillow_decode, pillow_encode, random_case

import dctcodec as dc
from dctcodec.backends import choose
from dctcodec.codec import batches, entropy_decode


@pytest.fixture(params=[1 << 24, 3000], ids=["one slice", "many slices"])
def slices(request, monkeypatch):
    monkeypatch.setattr(batches, "SLICE_PIXELS", request.param)


def mixed_files(count):
    return [pillow_encode(pixels, **options) for pixels, options in map(random_case, range(count))]


def test_mixed_files_decode_together(backend, slices):
    files = mixed_files(70)
    output = "cuda" if backend == "cuda" else "numpy"
    results = dc.decode_batch(files, output=output, backend=backend)
    for data, result in zip(files, results, strict=True):
        assert_same(result, pillow_decode(data))


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}], ids=str)
def test_mixed_pictures_encode_together(backend, to_backend, slices, options):
    pictures = [random_case(seed)[0] for seed in range(40)]
    images = [to_backend(pixels) if n % 2 else pixels for n, pixels in enumerate(pictures)]
    results = dc.encode_batch(images, backend=backend, **options)
    assert results == [pillow_encode(pixels, **options) for pixels in pictures]


def test_the_gpu_takes_large_batches_of_progressive_files(cuda, monkeypatch):
    monkeypatch.setattr(entropy_decode, "worth_a_warp_each", lambda sizes: True)
    monkeypatch.delattr(entropy_decode, "decode_on_host")
    cases = map(random_case, range(60))
    files = [pillow_encode(pixels, **options | {"progressive": True}) for pixels, options in cases]
    for data, result in zip(files, dc.decode_batch(files, backend="cuda"), strict=True):
        assert_same(result, pillow_decode(data))


def test_launches_do_not_grow_with_the_batch(backend, monkeypatch):
    with choose(backend).queue() as queue:
        kind, launches = type(queue), []
    run = kind.run
    monkeypatch.setattr(kind, "run", lambda *arguments: launches.append(run(*arguments)))
    pictures = [picture("photo", 9 + n, 50 - n) for n in range(40)]
    dc.decode_batch(dc.encode_batch(pictures, backend=backend), backend=backend)
    many = len(launches)
    dc.decode(dc.encode(pictures[0], backend=backend), backend=backend)
    assert len(launches) == 2 * many


def test_a_bad_file_costs_only_its_slot(backend, slices, tmp_path):
    good = pillow_encode(picture())
    sources = [good, good[:-200], b"", good, tmp_path / "absent.jpg", 5, good]
    results = dc.decode_batch(sources, on_error="return", backend=backend)
    errors = [dc.DecodeError, dc.DecodeError, FileNotFoundError, TypeError]
    assert [type(results[i]) for i in (1, 2, 4, 5)] == errors
    for index in 0, 3, 6:
        assert_same(results[index], pillow_decode(good))
    with pytest.raises(dc.DecodeError, match=r"item 1: scan 1 ends"):
        dc.decode_batch(sources, backend=backend)
    with pytest.raises(FileNotFoundError, match=r"item 1: .*absent"):
        dc.decode_batch(sources[3:], backend=backend)


def test_a_bad_image_costs_only_its_slot(backend):
    images = [picture(), np.zeros((4, 4), float), picture(channels=1)]
    first, second, third = dc.encode_batch(images, on_error="return", backend=backend)
    assert (first, third) == (pillow_encode(images[0]), pillow_encode(images[2]))
    assert isinstance(second, TypeError)
    with pytest.raises(TypeError, match="item 1"):
        dc.encode_batch(images, backend=backend)


def test_calls_that_are_not_batches():
    assert dc.decode_batch([]) == dc.encode_batch([]) == []
    with pytest.raises(TypeError, match="not one bytes"):
        dc.decode_batch(pillow_encode(picture()))
    with pytest.raises(TypeError, match="not one image"):
        dc.encode_batch(picture())
    with pytest.raises(ValueError, match="on_error"):
        dc.decode_batch([], on_error="skip")
    with pytest.raises(ValueError, match="quality"):
        dc.encode_batch([picture()], on_error="return", quality=0)


def test_a_stacked_gpu_array_is_a_batch(to_device):
    stack = to_device(pictures := np.stack([picture(seed=seed) for seed in range(3)]))
    foreign = SimpleNamespace(__cuda_array_interface__=stack.__cuda_array_interface__)
    assert dc.encode_batch(foreign) == list(map(pillow_encode, pictures))


def test_endless_input(backend):
    pictures = (picture(seed=seed) for seed in itertools.count())
    files = dc.encode_iter(pictures, batch_size=3, backend=backend)
    results = dc.decode_iter(files, batch_size=4, backend=backend)
    for seed, result in zip(range(10), results, strict=False):
        assert_same(result, pillow_decode(pillow_encode(picture(seed=seed))))
    with pytest.raises(dc.DecodeError, match="item 5"):
        list(dc.decode_iter([*mixed_files(5), b""], batch_size=2, backend=backend))


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_a_batch_fills_one_array(backend, to_backend, slices, layout):
    files, options = mixed_files(9), {"size": (24, 16), "layout": layout}
    shape = (11, 16, 24, 3) if layout == "HWC" else (11, 3, 16, 24)
    memory = to_backend(np.full(shape, 7, np.uint8))
    dc.decode_batch(files, out=memory[1:-1], backend=backend, **options)
    expected = [dc.decode(data, "RGB", backend="cpu", **options) for data in files]
    guard = np.full(shape[1:], 7, np.uint8)
    assert_same(memory, np.stack([guard, *expected, guard]))
    with pytest.raises(ValueError, match="room for only 8"):
        dc.decode_batch(files, out=memory[:8], backend=backend, **options)
    with pytest.raises(ValueError, match="shape"):
        dc.decode_batch(files, out=memory, size=(5, 5), layout=layout)


def test_a_generator_may_refill_one_buffer(backend, to_backend):
    buffer = to_backend(picture())

    def frames():
        for seed in range(3):
            dc.ops.elementwise("convert", to_backend(picture(seed=seed)), out=buffer)
            yield buffer

    expected = [pillow_encode(picture(seed=seed)) for seed in range(3)]
    assert list(dc.encode_iter(frames())) == dc.encode_batch(frames()) == expected


@pytest.mark.parametrize(("name", "value"), [("quality", [50, 60]), ("batch_size", 2.0)])
def test_a_wrong_keyword_is_named(name, value):
    with pytest.raises(TypeError, match=f"{name} must be a whole number"):
        dc.encode_iter([], **{name: value})


@pytest.mark.parametrize("on_error", ["raise", "return"])
def test_the_error_of_a_refused_image_does_not_keep_its_pixels(on_error):
    seen, held = [], []

    def transparent_images():
        for _ in range(8):
            seen.append(weakref.ref(image := np.zeros((8, 8, 4), np.uint8)))
            yield image
        gc.collect()
        held.extend(image for image in seen[:-1] if image() is not None)

    with suppress(ValueError):
        dc.encode_batch(transparent_images(), on_error)
    assert len(seen) == 8 and not held


def test_the_error_of_a_missed_target_does_not_keep_the_search():
    images = [picture().copy()]
    seen = weakref.ref(images[0])
    (error,) = dc.encode_batch(images, "return", target_bytes=10)
    images.clear()
    gc.collect()
    assert isinstance(error, dc.TargetError) and seen() is None


@pytest.mark.parametrize("count", [0, 4, 6])
def test_a_source_that_fails_loses_nothing_that_it_gave(count):
    def frames():
        yield from (picture(seed=seed) for seed in range(count))
        raise ConnectionError("the camera is gone")

    files = dc.encode_iter(frames(), "return", batch_size=4)
    for seed in range(count):
        assert next(files) == pillow_encode(picture(seed=seed))
    with pytest.raises(ConnectionError, match=r"^the camera is gone"):
        next(files)


@pytest.mark.parametrize(
    ("shape", "layout"), [((20, 30), "HWC"), ((20, 30, 1), "HWC"), ((3, 20, 30), "CHW")]
)
def test_one_image_is_not_cut_into_a_batch(shape, layout):
    image = np.zeros(shape, np.uint8)
    with pytest.raises(TypeError, match="not one image"):
        dc.encode_batch(image, "return", layout=layout)
    assert dc.encode_batch([image], layout=layout) == [dc.encode(image, layout=layout)]


def test_one_hwc_image_is_not_cut_into_rows_under_the_wrong_layout():
    with pytest.raises(TypeError, match="not one image"):
        dc.encode_batch(np.zeros((20, 30, 3), np.uint8), layout="CHW")
