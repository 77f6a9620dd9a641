"""Shares the first screen among the panes: trouble first, then what each has to say, then graphs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from textual.geometry import Region

BORDER_LINES = 2
BORDER_COLUMNS = 4
FOLDED_LINES = 1
"""A pane with no room for a box is one line, with its title and its summary."""
WITH_GRAPHS = 1000
_TWO_COLUMNS_FROM = 72
_LEFT_SHARE = 0.55
_HOME_COLUMNS = {"latency": 0, "throughput": 0, "stress": 0, "events": 0}
"""Any other pane is at home on the right."""
_PINNED = ("latency", "pools")
# What one more line is worth, by what it would hold.
_URGENT_WORTH = 100.0
_BOX_WORTH = 30.0
_SECOND_LINE_WORTH = 4.0
_CONTENT_WORTH = 0.25
_GRAPH_WORTH = 0.01
_AWAY_FROM_HOME_COST = 0.3
_MOVING_COST = 0.2


class Need(NamedTuple):
    """How many lines a pane could use."""

    urgent: int
    """Those that tell of trouble, with what must stand above them."""
    full: int
    """All that it has to say."""
    most: int = 0
    """With history as well; `WITH_GRAPHS` if there is no end to that."""


class Claim(NamedTuple):
    pane: str
    weight: float
    needs: tuple[Need, ...]
    """In each column, since their widths differ."""


def column_areas(area: Region) -> tuple[Region, ...]:
    if area.width < _TWO_COLUMNS_FROM:
        return (area,)
    return area.split_vertical(round(area.width * _LEFT_SHARE))


def arrange(area: Region, claims: Sequence[Claim], before: Mapping[str, Region]) -> dict[str, Region]:
    """Place every pane. They keep their order, and change columns only if more can be read that way."""
    columns, best, best_worth = column_areas(area), {}, float("-inf")
    for sides in _choices_of_column(claims, len(columns)):
        places, worth = {}, 0.0
        for side, column in enumerate(columns):
            members = [claim for claim, chosen in zip(claims, sides) if chosen == side]
            heights, column_worth = _share(column.height, members, side)
            worth, y = worth + column_worth, column.y
            for claim, height in zip(members, heights):
                places[claim.pane], y = Region(column.x, y, column.width, height), y + height
                worth -= _AWAY_FROM_HOME_COST * (side != _HOME_COLUMNS.get(claim.pane, 1))
                worth -= _MOVING_COST * (claim.pane in before and before[claim.pane].x != column.x)
        if worth > best_worth:
            best, best_worth = places, worth
    return best


def _choices_of_column(claims: Sequence[Claim], count: int) -> Iterator[tuple[int, ...]]:
    return product(
        *(
            [min(count - 1, _PINNED.index(claim.pane))] if claim.pane in _PINNED else range(count)
            for claim in claims
        )
    )


def _line_worth(number: int, need: Need, weight: float) -> float:
    """Say what a pane's nth line is worth. It falls as the pane grows, so that no pane takes all."""
    if number <= need.urgent:
        return _URGENT_WORTH * (1 + 1 / number)
    if number == 1:
        return _BOX_WORTH
    if number <= need.full:
        return weight * (_CONTENT_WORTH + (_SECOND_LINE_WORTH if number == 2 else 1 / number))
    return _GRAPH_WORTH * math.sqrt(weight) / (number - need.full + 4) if number <= need.most else 0.0


def _share(height: int, claims: Sequence[Claim], side: int) -> tuple[list[int], float]:
    """Give each line of a column to the pane to which it is worth most. Returns the heights and their worth."""
    claims = claims[:height]
    worths = [_line_worths(claim.needs[side], claim.weight, height) for claim in claims]
    by_rank = sorted(range(len(claims)), key=lambda index: (-worths[index][0], -claims[index].weight))
    best: tuple[list[int], float] = ([FOLDED_LINES] * len(claims), 0.0)
    for count in range(1, len(claims) + 1):
        boxed = by_rank[:count]
        heights = [BORDER_LINES + 1 if index in boxed else FOLDED_LINES for index in range(len(claims))]
        if sum(heights) > height:
            break
        offers = sorted((-worth, index) for index in boxed for worth in worths[index][1:])
        total = sum(worths[index][0] for index in boxed)
        for negated, index in offers[: height - sum(heights)]:
            heights[index] += 1
            total -= negated
        best = max(best, (heights, total), key=lambda result: result[1])
    return best


@lru_cache(maxsize=32)
def _line_worths(need: Need, weight: float, count: int) -> list[float]:
    return [_line_worth(number, need, weight) for number in range(1, count + 1)]
