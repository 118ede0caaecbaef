"""Axes, lines, dots and a legend. It uses no styles, so a strict page can show it as an image."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from exactree.statements.words import number

Point = tuple[float, float]

COLOURS = ("#1f5fa8", "#b34700", "#17693c", "#7b3fa0", "#a8261d", "#0b7285", "#8a6d00", "#c2407f")
GREY, _RULE = "#566173", "#d9dee6"
_WIDTH, _TOP, _RIGHT, _AXIS, _LEGEND_LINE = 380, 10, 18, 40, 18
_LONGEST_NAME = 52  # letters, which is what fits a line of the legend
_MOST_TICKS = 5


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def around(
        cls, title: str, values: Sequence[float], write: Callable[[float], str] = number
    ) -> "Axis":
        """Give an axis that holds the values, with ticks at round numbers."""
        low, high = min(values), max(values)
        span = high - low or abs(high) or 1
        power = 10.0 ** math.floor(math.log10(span / _MOST_TICKS))
        step = next(power * m for m in (1, 2, 5, 10) if span / (power * m) <= _MOST_TICKS)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        ticks = [(at * step, write(at * step)) for at in range(first, last + 1)]
        return cls(title, first * step, last * step, ticks)

    def share_of(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


class Plot:
    """Whatever is drawn with a `name` gets a line in the legend."""

    def __init__(self, x: Axis, y: Axis, height: int = 190, left: int = 62) -> None:
        self._x, self._y, self._height, self._left = x, y, height, left
        self._marks: list[str] = []
        self._legend: list[str] = []

    def line(
        self, points: Sequence[Point], colour: str, name: str = "", is_dashed: bool = False
    ) -> None:
        stroke = f'fill="none" stroke="{colour}" stroke-width="2"'
        stroke += ' stroke-dasharray="5 4"' if is_dashed else ""
        path = "L".join("{:.1f} {:.1f}".format(*self._at(point)) for point in points)
        self._marks.append(f'<path d="M{path}" {stroke}/>')
        self._name(name, f'<path d="M0 0H20" {stroke}/>')

    def dot(self, point: Point, colour: str, name: str = "", is_ring: bool = False) -> None:
        look = f'r="4" fill="{colour}"'
        if is_ring:
            look = f'r="7" fill="none" stroke="{colour}" stroke-width="2"'
        x, y = self._at(point)
        self._marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" {look}/>')
        self._name(name, f'<circle cx="10" {look}/>')

    def svg(self) -> str:
        bottom, right = _TOP + self._height, _WIDTH - _RIGHT
        parts = []
        for value, text in self._y.ticks:
            y = self._at((self._x.low, value))[1]
            parts.append(f'<path d="M{self._left} {y:.1f}H{right}" stroke="{_RULE}"/>')
            parts.append(_text(self._left - 6, y + 4, text, "end"))
        for value, text in self._x.ticks:
            x = self._at((value, self._y.low))[0]
            parts.append(f'<path d="M{x:.1f} {_TOP}V{bottom}" stroke="{_RULE}"/>')
            parts.append(_text(x, bottom + 16, text, "middle"))
        parts.append(_text((self._left + right) / 2, bottom + 33, self._x.title, "middle"))
        upright = _text(-_TOP - self._height / 2, 11, self._y.title, "middle")
        parts.append(f'<g transform="rotate(-90)">{upright}</g>')
        for at, entry in enumerate(self._legend):
            down = bottom + _AXIS + (at + 0.7) * _LEGEND_LINE
            parts.append(f'<g transform="translate(8 {down:.0f})">{entry}</g>')
        height = bottom + _AXIS + 6 + len(self._legend) * _LEGEND_LINE
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
            f'font-family="system-ui, sans-serif" font-size="12" fill="{GREY}">'
            f"{''.join([*parts, *self._marks])}</svg>"
        )

    def _at(self, point: Point) -> Point:
        x = self._left + self._x.share_of(point[0]) * (_WIDTH - _RIGHT - self._left)
        return x, _TOP + (1 - self._y.share_of(point[1])) * self._height

    def _name(self, name: str, sample: str) -> None:
        if name:
            self._legend.append(sample + _text(28, 4, shortened(name, _LONGEST_NAME), "start"))


def shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else f"{text[: letters - 1]}…"


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
