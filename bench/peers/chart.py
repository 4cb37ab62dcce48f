"""Draws saved results as SVG: a bar for each workload, from the fastest exact peer, on a logarithmic axis."""

import math
from html import escape

from peers.results import OURS, BenchError, Results

_WIDTH, _LEFT, _RIGHT, _TOP, _PITCH = 760, 160, 130, 66, 26
_FASTER, _SLOWER = "#2b6cb0", "#c53030"


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(words)}</text>'


def draw(results: Results) -> str:
    bars = [(case, speedup) for case in results.cases if (speedup := case.speedup()) is not None]
    if not bars:
        raise BenchError("the results hold no exact peer to compare with")
    low = min(0, *(math.floor(math.log2(speedup)) for _, speedup in bars))
    high = max(1, *(math.ceil(math.log2(speedup)) for _, speedup in bars))

    def position(speedup: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * (math.log2(speedup) - low) / (high - low)

    bottom = _TOP + _PITCH * len(bars)
    setup = results.setup
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{bottom + 50}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(16, 26, results.title, 'font-size="16" font-weight="bold"'),
        _text(
            16,
            46,
            f"{setup['CPU'].split(' (family')[0]}, {setup['threads']} threads, nearkit {setup[OURS]}",
            'fill="#555"',
        ),
        _text(_LEFT, bottom + 40, "The fastest exact peer's time over nearkit's (in brackets)", 'fill="#555"'),
    ]
    for power in range(low, high + 1):
        x = position(2.0**power)
        parts.append(f'<path d="M{x:.1f} {_TOP - 4}V{bottom}" stroke="{"#555" if power == 0 else "#ddd"}"/>')
        parts.append(_text(x, bottom + 18, f"{2.0**power:g}x", 'text-anchor="middle"'))
    for index, (case, speedup) in enumerate(bars):
        y = _TOP + _PITCH * index
        left, right = sorted((position(1), position(speedup)))
        colour = _FASTER if speedup >= 1 else _SLOWER
        parts.append(f'<rect x="{left:.1f}" y="{y}" width="{right - left:.1f}" height="18" fill="{colour}"/>')
        parts.append(_text(_LEFT - 8, y + 14, case.name, 'text-anchor="end"'))
        parts.append(_text(right + 6, y + 14, f"{speedup:.3g}x ({case.runs[OURS].seconds:.2g} s)"))
    return "\n".join([*parts, "</svg>\n"])
