"""Uses the teaching page in Chromium, and checks what it shows against Pillow's files."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import picture, pillow_decode, pillow_encode
from reference_scan import ZIGZAG, read_blocks
from scipy.fft import dctn, idctn
from skimage.metrics import peak_signal_noise_ratio

import dctcodec as dc
from dctcodec.explain.numbers import QUALITIES

PHOTO = picture(width=83, height=53, seed=3)
GREY = picture(width=64, height=48, channels=1, seed=3)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def tab(browser):
    """It must end with no errors, and have asked for nothing but its own file."""
    with browser.new_context(viewport={"width": 1280, "height": 800}, offline=True) as context:
        tab, problems, requests = context.new_page(), [], []
        tab.on("console", lambda message: problems.append(message.text))
        tab.on("pageerror", problems.append)
        tab.on("request", lambda request: requests.append(request.url))
        yield tab
    assert problems == []
    assert [Path(url).name for url in requests] == ["page.html"]


@pytest.fixture
def visit(tab, tmp_path):
    def visit(*arguments, **options):
        dc.explain(*arguments, backend="cpu", **options).save(tmp_path / "page.html")
        tab.goto((tmp_path / "page.html").as_uri())
        tab.wait_for_selector("#bits span")
        return tab

    return visit


def set_quality(tab, quality):
    tab.get_by_label("Quality", exact=True).fill(str(QUALITIES.index(quality)))


def click_pixel(tab, x, y, shape, canvas="#after"):
    box = tab.locator(canvas).bounding_box()
    at = {"x": (x + 0.5) * box["width"] / shape[1], "y": (y + 0.5) * box["height"] / shape[0]}
    tab.click(canvas, position=at)


def grid(tab, name):
    cells = tab.locator(f"#{name} td").all_text_contents()
    return np.reshape([int(cell.replace("\N{MINUS SIGN}", "-")) for cell in cells], (8, 8))


def canvas_pixels(tab, name, shape=None):
    """What a canvas shows at the centre of each of the picture's pixels."""
    script = """(canvas, [height, width]) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const scale = canvas.width / width, at = (i) => Math.floor((i + 0.5) * scale);
        return Array.from({ length: height * width }, (_, i) => {
            const start = 4 * (at(Math.floor(i / width)) * canvas.width + at(i % width));
            return [...data.subarray(start, start + 3)];
        });
    }"""
    shape = shape or (8, 8)
    return np.reshape(tab.locator(f"#{name}").evaluate(script, list(shape[:2])), (*shape[:2], 3))


def assert_shows(tab, block):
    assert tab.locator("#bits > span").all_text_contents() == block.symbols
    byte, bit = divmod(block.start, 8)
    assert f"byte {byte:,} of the file, bit {bit}," in tab.inner_text("#offset")
    np.testing.assert_array_equal(grid(tab, "levels"), block.levels)


@pytest.mark.parametrize(
    ("quality", "subsampling", "cell"),
    [(75, "4:2:0", (2, 2)), (5, "4:2:2", (2, 1)), (100, "4:4:4", (1, 1))],
)
def test_the_settings_show_the_files_bits_and_totals(visit, quality, subsampling, cell):
    tab = visit(PHOTO)
    ring = tab.locator("#curve .ring").get_attribute("cx")
    set_quality(tab, quality)
    tab.get_by_label("Subsampling").select_option(subsampling)
    assert (tab.locator("#curve .ring").get_attribute("cx") == ring) == (quality == 75)

    data = pillow_encode(PHOTO, quality=quality, subsampling=subsampling)
    blocks, decoded = read_blocks(data), pillow_decode(data)
    assert tab.inner_text("#bytes") == f"{len(data):,}"
    assert tab.inner_text("#bits-per-pixel") == f"{8 * len(data) / (83 * 53):.2f}"
    assert tab.inner_text("#psnr") == f"{peak_signal_noise_ratio(PHOTO, decoded):.2f} dB"
    for plane, name in enumerate(["Y", "Cb", "Cr"]):
        tab.select_option("#plane", name)
        across, down = cell if plane else (1, 1)
        for x, y in (44, 28), (82, 52), (2, 2):
            click_pixel(tab, x, y, PHOTO.shape)
            assert_shows(tab, blocks[plane, y // (8 * down), x // (8 * across)])
    # Below the outline of the chosen block.
    np.testing.assert_array_equal(canvas_pixels(tab, "after", PHOTO.shape)[20:], decoded[20:])
    with tab.expect_download() as download:
        tab.click("#download")
    assert download.value.path().read_bytes() == data


def test_the_arrow_keys_reach_blocks_with_stuffed_bytes(visit):
    noise = picture("noise", 32, 16, channels=1)
    data = pillow_encode(noise, quality=100)
    assert b"\xff\0" in data
    blocks, tab = read_blocks(data), visit(noise)
    set_quality(tab, 100)
    click_pixel(tab, 4, 4, noise.shape)
    row = column = 0
    steps = {"Left": (0, -1), "Right": (0, 1), "Up": (-1, 0), "Down": (1, 0)}
    for key in ["Up", *["Right"] * 4, "Down", "Down", *["Left"] * 4]:
        tab.keyboard.press(f"Arrow{key}")
        row, column = np.clip(np.add((row, column), steps[key]), 0, (1, 3))
        assert_shows(tab, blocks[0, row, column])


def test_a_block_at_every_stage(visit):
    tab, data = visit(GREY), pillow_encode(GREY)
    click_pixel(tab, 28, 20, GREY.shape)
    before, after = GREY[16:24, 24:32], pillow_decode(data)[16:24, 24:32].astype(int)
    np.testing.assert_array_equal(grid(tab, "pixels"), before)
    spectrum = dctn(before - 128.0, norm="ortho")
    np.testing.assert_allclose(grid(tab, "coefficients"), spectrum, atol=0.7)
    np.testing.assert_array_equal(grid(tab, "steps"), dc.quant_table(75))
    np.testing.assert_array_equal(grid(tab, "decoded"), after)
    np.testing.assert_array_equal(grid(tab, "error"), after - before)
    assert tab.inner_text("#own-bits") == str(len(read_blocks(data)[0, 2, 3].bits))
    assert tab.inner_text("#own-error") == f"{np.sqrt(np.mean((after - before) ** 2)):.1f}"


def test_pointing_lights_up_a_pattern_a_symbol_and_bits(visit):
    tab = visit(GREY)
    (_, row, column), block = next(
        (at, block)
        for at, block in read_blocks(pillow_encode(GREY)).items()
        if block.levels[0, 1] and block.levels[1, 0] and not block.levels[7, 7]
    )
    click_pixel(tab, 8 * column + 4, 8 * row + 4, GREY.shape)

    def assert_lit(position, bits):
        assert tab.get_attribute("#patterns .lit", "id") == f"patterns-{position}"
        assert tab.locator("#bits .lit").all_text_contents() == [bits]
        assert "".join(tab.locator("#symbols .lit span").all_text_contents()) == bits

    tab.hover("#coefficients-63")
    assert_lit(63, block.symbols[-1])
    tab.hover("#coefficients-0")
    assert_lit(0, block.symbols[0])
    tab.press("#coefficients", "ArrowDown")
    assert_lit(8, block.symbols[2])


def test_rebuilding_adds_up_the_chosen_frequencies(visit):
    tab = visit(GREY)
    click_pixel(tab, 4, 4, GREY.shape)
    blocks = read_blocks(pillow_encode(GREY))
    levels = np.array([[blocks[0, y, x].levels for x in range(8)] for y in range(6)])
    mask = np.zeros((8, 8))
    mask[*np.transpose(ZIGZAG[:6])] = 1
    tab.locator("#count").fill("6")
    tab.click("#switches-1")
    tab.keyboard.press("ArrowRight")
    tab.keyboard.press("ArrowRight")
    tab.keyboard.press("Space")
    mask[0, 1], mask[0, 3] = 0, 1

    sums = idctn(levels * dc.quant_table(75) * mask, axes=(2, 3), norm="ortho") + 128
    plane = sums.swapaxes(1, 2).reshape(48, 64).clip(0, 255)
    block, whole = canvas_pixels(tab, "rebuilt-block"), canvas_pixels(tab, "rebuilt", GREY.shape)
    np.testing.assert_allclose(block[..., 0], plane[:8, :8], atol=0.51)
    np.testing.assert_allclose(whole[12:, :, 0], plane[12:], atol=0.51)


def test_zoom_closes_in_on_the_chosen_block(visit):
    tab = visit(GREY)
    click_pixel(tab, 63, 47, GREY.shape)
    tab.get_by_label("Zoom").fill("1")
    shown = canvas_pixels(tab, "before", (24, 32))
    np.testing.assert_array_equal(shown[:12, :, 0], GREY[24:36, 32:])


def test_names_and_comments_stay_text(visit, tmp_path):
    text = "<b id=made>$index & <!--<script>"
    (path := tmp_path / f"{text}.jpg").write_bytes(pillow_encode(GREY, comment=f"</script>{text}"))
    tab = visit(path)
    assert tab.inner_text("#name") == path.name and tab.title().endswith(path.name)
    assert f"</script>{text}" in tab.inner_text("#source")
    assert tab.locator("#made").count() == 0


def test_the_spike_at_a_jpeg_files_own_quality_is_explained(visit):
    assert "spike near the file" in visit(pillow_encode(GREY)).inner_text("#source")


def test_a_large_picture_says_which_region_it_shows(visit):
    tab = visit(picture(width=900, height=600), (16, 32, 80, 96))
    assert "region 16,32,80,96" in tab.inner_text("#note")
    tab.click("#region summary")
    click_pixel(tab, 896, 596, (600, 900), "#overview")
    assert tab.inner_text("#region-option") == "--region 836,536,900,600"


@pytest.mark.parametrize(
    "pixels",
    [PHOTO, picture("noise", 40, 40), picture(width=3, height=256), np.zeros((1, 1), np.uint8)],
    ids=["photo", "noise", "thin", "dot"],
)
def test_any_picture_fits_a_phone(visit, tab, pixels):
    tab.set_viewport_size({"width": 360, "height": 700})
    visit(pixels)
    for quality in 1, 100:
        set_quality(tab, quality)
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert not re.search("NaN|undefined|Infinity", tab.inner_text("body"))


def test_it_works_in_a_notebooks_frame(tab, tmp_path):
    path = tmp_path / "page.html"
    path.write_text('<meta charset="utf-8">' + dc.explain(GREY)._repr_html_(), "utf-8")
    tab.goto(path.as_uri())
    frame = tab.frame_locator("iframe")
    frame.locator("#bits span").first.wait_for()
    assert frame.locator("#bytes").inner_text() == f"{len(pillow_encode(GREY)):,}"
