"""Strategies that damage good output, as a failing or unfamiliar program might."""

from hypothesis import strategies as st

_INSERTS = st.text(max_size=6) | st.sampled_from(
    [
        "\n",
        "\t",
        " ",
        ":",
        ",",
        ".",
        "-",
        "0",
        "9" * 30,
        "9" * 5000,
        "٣",
        "²",
        "\0",
        "\x1b[2J",
        "nan",
        "%",
        "/",
    ]
)
_VALUES = st.sampled_from([None, True, -1, 0, 1, 2, 1 << 63, 1 << 70, 1.5, "", "x", [], [None], {}, {"x": 1}])


@st.composite
def damaged_text(draw, *texts):
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 6))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(_INSERTS) + text[start + draw(st.sampled_from([0, 1, 3, 40])) :]
    return text


@st.composite
def damaged_json(draw, value):
    for _ in range(draw(st.integers(1, 5))):
        value = _replaced(value, draw(st.sampled_from(list(_paths(value)) or [()])), draw(_VALUES))
    return value


def _paths(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield (key,)
        yield from ((key, *rest) for rest in _paths(item))


def _replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = _replaced(value[path[0]], path[1:], new)
    return copy
