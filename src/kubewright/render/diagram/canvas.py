"""SVG's shapes and text. The picture brings its own background, so it reads on any page."""

from __future__ import annotations

from html import escape
from typing import Literal

# For each class, its fill and its line on a light page, and then on a dark one.
_PALETTE = {
    "page": ("#ffffff", "#d0d7de", "#0d1117", "#30363d"),
    "card": ("#ffffff", "#8c959f", "#161b22", "#6e7681"),
    "plane": ("#fff7ed", "#ea8a1f", "#2a1c0c", "#d98a2b"),
    "vpc": ("#fbfaff", "#8250df", "#12121f", "#a371f7"),
    "gateway": ("#f3edff", "#8250df", "#251c42", "#a371f7"),
    "zone": ("none", "#9aa4af", "none", "#57606a"),
    "public": ("#e9f7ec", "#a5d6b0", "#11261a", "#27553a"),
    "private": ("#e8f2fd", "#a9cbf0", "#0f2238", "#274d78"),
    "link": ("none", "#6e7781", "none", "#8b949e"),
    "tip": ("#6e7781", "none", "#8b949e", "none"),
    "ink": ("#1f2328", "none", "#e6edf3", "none"),
    "soft": ("#57606a", "none", "#a3adb8", "none"),
    "managed": ("#c2570c", "none", "#f0a04b", "none"),
    "self-managed": ("#8a6500", "none", "#e3c35a", "none"),
    "karpenter": ("#3f51d5", "none", "#93a1ff", "none"),
    "fargate": ("#0b7a75", "none", "#4fd1c5", "none"),
    "auto": ("#b52a7d", "none", "#f78cc6", "none"),
}
_FONTS = "-apple-system,'Segoe UI',Helvetica,Arial,'DejaVu Sans',sans-serif"


def width_of(text: str, size: float, bold: bool = False) -> int:
    """A generous guess, since the reader's machine picks the font."""
    ems = sum(
        0.34 if c in " .,:iljtfr-/()'" else 0.64 if c.isascii() and c not in "mwMW@%" else 1 for c in text
    )
    return round(ems * size * (1.12 if bold else 1))


def shown(text: str) -> str:
    """On one line, and without the characters that XML forbids."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def wrapped(text: str, size: float, room: int) -> list[str]:
    lines: list[str] = []
    for word in text.split(" "):
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


class Canvas:
    def __init__(self) -> None:
        self._layers: dict[int, list[str]] = {}

    def _draw(self, layer: int, element: str) -> None:
        self._layers.setdefault(layer, []).append(element)

    def box(
        self, style: str, x: int, y: int, width: int, height: int, *, layer: int, radius: int = 8
    ) -> None:
        self._draw(
            layer, f'<rect class="{style}" x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}"/>'
        )

    def path(self, style: str, steps: str) -> None:
        self._draw(3, f'<path class="{style}" d="{steps}"/>')

    def text(
        self,
        words: str,
        x: int,
        y: int,
        room: int,
        *,
        style: str = "ink",
        size: int = 13,
        bold: bool = False,
        anchor: Literal["start", "middle", "end"] = "start",
    ) -> None:
        """What does not fit `room` is cut, and shows whole as a tooltip."""
        whole = cut = shown(words)
        if width_of(whole, size, bold) > room:
            cut = whole[: max(room // 3, 1)]
            while cut and width_of(f"{cut}…", size, bold) > room:
                cut = cut[:-1]
            cut += "…"
        more = ' font-weight="600"' * bold + f' text-anchor="{anchor}"' * (anchor != "start")
        element = f'<text class="{style}" x="{x}" y="{y}" font-size="{size}"{more}>{escape(cut)}</text>'
        self._draw(9, element if cut == whole else f"<g><title>{escape(whole)}</title>{element}</g>")

    def document(self, title: str, width: int, height: int) -> str:
        light, dark = (
            "".join(f".{name}{{fill:{each[at]};stroke:{each[at + 1]}}}" for name, each in _PALETTE.items())
            for at in (0, 2)
        )
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" font-family="{_FONTS}">',
            f"<title>{escape(shown(title))}</title>",
            f"<style>{light}",
            ".zone{stroke-dasharray:5 4}.vpc,.plane,.link{stroke-width:1.5}",
            f"@media (prefers-color-scheme:dark){{{dark}}}</style>",
            f'<rect class="page" x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="12"/>',
            *(element for layer in sorted(self._layers) for element in self._layers[layer]),
            "</svg>",
        ]
        return "\n".join(lines) + "\n"
