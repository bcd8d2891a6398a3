"""Curves by message size, as SVG."""

import html
import math

from model import Spread, size_name

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM, LEGEND = 720, 380, 70, 36, 64, 34, 160
COLOURS = ["#2f7ed8", "#e8710a", "#1a9e6e", "#c74fa0", "#8b6fe0"]

Curves = dict[str, list[tuple[int, Spread]]]


def svg(title: str, curves: Curves, base: int = 10, level: float | None = None) -> str:
    """Logarithmic axes, each curve in a band from low to high, and a dark line at `level`."""
    curves = {name: points for name, points in curves.items() if points}
    sizes = [size for points in curves.values() for size, _ in points]
    values = [
        v for points in curves.values() for _, at in points for v in (at.low, at.high)
    ]
    if len(set(sizes)) < 2 or min(values) <= 0:
        return ""
    values += [level] if level else []
    left, right = math.floor(math.log2(min(sizes))), math.ceil(math.log2(max(sizes)))
    bottom = math.floor(math.log(min(values), base))
    top = math.floor(math.log(max(values), base)) + 1

    def x(size: float) -> float:
        share = (math.log2(size) - left) / (right - left)
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    def y(value: float) -> float:
        share = (top - math.log(value, base)) / (top - bottom)
        return round(TOP + share * (HEIGHT - TOP - BOTTOM), 1)

    def text(at_x: float, at_y: float, words: str, style: str) -> str:
        return f'<text x="{at_x}" y="{at_y}" {style}>{html.escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"',
        ' font-family="sans-serif" font-size="13" fill="#444">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 24, title, 'font-size="16"'),
    ]
    for value in (base**power for power in range(bottom, top + 1)):
        colour = "#444" if value == level else "#ddd"
        parts.append(
            f'<path d="M{LEFT} {y(value)}H{WIDTH - RIGHT}" stroke="{colour}"/>'
        )
        parts.append(
            text(LEFT - 8, y(value) + 4, f"{value:,.10g}", 'text-anchor="end"')
        )
    for size in (
        1 << shift for shift in range(left, right + 1, (right - left) // 8 + 1)
    ):
        parts.append(f'<path d="M{x(size)} {TOP}V{HEIGHT - BOTTOM}" stroke="#ddd"/>')
        parts.append(
            text(x(size), HEIGHT - 14, size_name(size), 'text-anchor="middle"')
        )
    for index, (name, points) in enumerate(curves.items()):
        colour = COLOURS[index % len(COLOURS)]
        band = [f"{x(size)},{y(at.high)}" for size, at in points]
        band += [f"{x(size)},{y(at.low)}" for size, at in reversed(points)]
        line = [f"{x(size)},{y(at.median)}" for size, at in points]
        stroke = f'fill="none" stroke="{colour}" stroke-width="2"'
        parts += [
            f'<polygon points="{" ".join(band)}" fill="{colour}" opacity=".2"/>',
            f'<polyline points="{" ".join(line)}" {stroke}/>',
            f'<path d="M{LEFT + LEGEND * index} 45h20" {stroke}/>',
            text(LEFT + LEGEND * index + 26, 49, name, ""),
        ]
    return "\n".join([*parts, "</svg>\n"])
