"""EXIF's eight orientations, which are all the ways to turn and mirror a rectangle."""

# To show the stored picture: (swap the axes, having mirrored x, and mirrored y).
ORIENTATIONS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
_NUMBERS = {steps: number for number, steps in ORIENTATIONS.items()}


def combine(*orientations: int) -> int:
    """The orientation that does all of these, in order."""
    swapped = mirror_x = mirror_y = False
    for swap, x, y in map(ORIENTATIONS.__getitem__, orientations):
        x, y = (y, x) if swapped else (x, y)
        swapped, mirror_x, mirror_y = swapped ^ swap, mirror_x ^ x, mirror_y ^ y
    return _NUMBERS[swapped, mirror_x, mirror_y]


def inverse(orientation: int) -> int:
    return combine(orientation, orientation, orientation)  # four of any make no change
