"""A chart with its words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chart:
    """`description` gives the figures in words, for those who cannot see the `svg`."""

    title: str
    caption: str
    description: str
    svg: str
