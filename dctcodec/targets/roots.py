"""Finds where a rising or falling function crosses zero, in few tries, even if it has jumps."""

type Point = tuple[float, float]

_LONGEST_STEP = 3.0
_TELLING_MOVE = 0.3
_CLIFF = 2.0  # a change of value that no slope explains, when it crosses zero


def _newton_step(value: float, slope: float) -> float:
    return min(max(-value / slope, -_LONGEST_STEP), _LONGEST_STEP)


def _secant(a: Point, b: Point, expected: float) -> float:
    """The slope between two points, kept within a factor of three of what was expected."""
    ratio = (b[1] - a[1]) / (b[0] - a[0]) / expected
    return expected * min(max(ratio, 1 / 3), 3)


class Tracker:
    """Follows the root of a function that drifts between tries, so that old points mislead."""

    def __init__(self, x: float, low: float, high: float) -> None:
        self.x, self.is_stuck = min(max(x, low), high), False
        self._low, self._high = low, high
        self._points: list[Point] = []
        self._steepness = 1.0  # over what the caller expects
        self._reach = _LONGEST_STEP

    def see(self, value: float) -> None:
        """Takes the value at x."""
        self._points = [*self._points[-1:], (self.x, value)]

    def move(self, expected_slope: float) -> None:
        before, last = self._points[0], self._points[-1]
        # Over a short move, drift hides the slope, but an overshoot still calls for care.
        if abs(last[0] - before[0]) > _TELLING_MOVE:
            self._steepness = _secant(before, last, expected_slope) / expected_slope
        elif before[1] * last[1] < 0 and abs(last[1]) > abs(before[1]) / 2:
            self._steepness = min(1.5 * self._steepness, 3)
        # Newton's steps would leap to and fro over a cliff for ever.
        if before[1] * last[1] < 0 and abs(last[1] - before[1]) > _CLIFF and last[0] != before[0]:
            self._reach = abs(last[0] - before[0]) / 2
        step = _newton_step(last[1], expected_slope * self._steepness)
        wanted = self.x + min(max(step, -self._reach), self._reach)
        self.x = min(max(wanted, self._low), self._high)
        self.is_stuck = self.x != wanted and self.x == last[0]


class Root:
    """Follows secants until it has a point on each side, and then stays between those."""

    def __init__(self, slope: float, low: float, high: float) -> None:
        self._slope, self._low, self._high = slope, low, high
        self._sides: dict[bool, Point] = {}
        self._last: Point | None = None

    def estimate(self, x: float, value: float) -> float:
        return min(max(x + _newton_step(value, self._slope), self._low), self._high)

    def narrow(self, x: float, value: float) -> float:
        """Takes the value at a new x, and returns the next to try."""
        last, side = self._last, value > 0
        self._last = self._sides[side] = x, value
        if len(self._sides) == 1:
            if last:
                self._slope = _secant(last, (x, value), self._slope)
            return self.estimate(x, value)
        other_x, other_value = self._sides[not side]
        if last and (last[1] > 0) == side:  # the Illinois rule, for an end that never moves
            self._sides[not side] = other_x, (other_value := other_value / 2)
        return x + (other_x - x) * value / (value - other_value)
