"""Two tools' stacks on one time line, from CloudFormation's own events."""

from dataclasses import dataclass
from xml.sax.saxutils import escape

from tests.support.sandbox import Account

_LEFT, _WIDTH, _ROW = 250, 560, 18
_COLOURS = ("#2563eb", "#9a6700")


@dataclass(frozen=True)
class Bar:
    name: str
    start: float
    end: float


def stacks(account: Account, origin: float) -> list[Bar]:
    cloudformation, bars = account.client("cloudformation"), []
    for page in cloudformation.get_paginator("describe_stacks").paginate():
        for stack in page["Stacks"]:
            last = cloudformation.describe_stack_events(StackName=stack["StackId"])["StackEvents"][0]
            times = (stack["CreationTime"].timestamp() - origin, last["Timestamp"].timestamp() - origin)
            bars.append(Bar(stack["StackName"].split("-", 2)[2], *times))
    return sorted(bars, key=lambda bar: bar.start)


def _label(name: str) -> str:
    short = (
        name.replace("addon-iamserviceaccount-", "role: ")
        .replace("addon-", "role: ")
        .replace("nodegroup-", "nodes: ")
    )
    return short if len(short) < 36 else f"{short[:34]}…"


def svg(runs: dict[str, tuple[float, list[Bar]]]) -> str:
    scale = _WIDTH / max(seconds for seconds, _ in runs.values())
    height = sum(len(bars) + 2 for _, bars in runs.values()) * _ROW + 50
    parts = ['<rect width="100%" height="100%" rx="6" fill="#fff"/>']
    for minute in range(0, int(_WIDTH / scale / 60) + 1, 2):
        x = _LEFT + minute * 60 * scale
        parts.append(f'<path d="M{x:.0f} 12V{height - 30}" stroke="#e5e7eb"/>')
        parts.append(f'<text x="{x:.0f}" y="{height - 14}" text-anchor="middle">{minute}</text>')
    parts.append(f'<text x="16" y="{height - 14}">minutes, simulated</text>')
    y = 16
    for (tool, (seconds, bars)), colour in zip(runs.items(), _COLOURS, strict=True):
        rows = [(f"{tool}: {seconds // 60:.0f} min {seconds % 60:.0f} s", 0.0, seconds)]
        for index, (name, start, end) in enumerate(
            [*rows, *((_label(b.name), b.start, b.end) for b in bars)]
        ):
            style = ' opacity=".55"' if index else ""
            weight = "" if index else ' font-weight="bold"'
            parts.append(f'<text x="{28 if index else 16}" y="{y + 10}"{weight}>{escape(name)}</text>')
            shape = f'x="{_LEFT + start * scale:.1f}" y="{y}" width="{max((end - start) * scale, 2):.1f}"'
            parts.append(f'<rect {shape} height="12" rx="2" fill="{colour}"{style}/>')
            y += _ROW
        y += _ROW
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{_LEFT + _WIDTH + 24}" height="{height}"'
    return "\n".join([f'{head} font-family="sans-serif" font-size="12" fill="#1f2937">', *parts, "</svg>\n"])
