"""Figures, targets, and the rows of the Markdown table."""

from dataclasses import dataclass
from typing import Literal

HEADER = "| case | measured | beside | ratio | target | verdict |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    """A measurement. Two are compared by `speed`, so they must be of one kind."""

    value: float
    speed: float
    text: str


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> Figure:
    """The time that one piece of work takes."""
    scale, unit = (1e6, "µs") if seconds < 1e-2 else (1e3, "ms") if seconds < 10 else (1, "s")
    return Figure(seconds, 1 / seconds, f"{_digits(seconds * scale)} {unit}")


def rate(count: float, seconds: float, unit: str = "frames/s") -> Figure:
    """Things done in a second."""
    return Figure(count / seconds, count / seconds, f"{_digits(count / seconds)} {unit}")


def bandwidth(size: float, seconds: float) -> Figure:
    """GB/s, where `size` is the bytes read plus the bytes written in `seconds`."""
    figure = rate(size / 1e9, seconds, "GB/s")
    return Figure(figure.value, figure.speed, f"{figure.text} ({duration(seconds).text})")


@dataclass(frozen=True)
class Target:
    """A bound on a row's ratio, or on its own figure."""

    kind: Literal["share", "times", "least", "most"]
    bound: float
    text: str


def share(fraction: float) -> Target:
    """At least this fraction of a ceiling's speed."""
    return Target("share", fraction, f"≥ {fraction:.0%}")


def times(factor: float) -> Target:
    """At least this many times a peer's speed."""
    return Target("times", factor, f"≥ {factor:g}×")


def at_least(figure: Figure) -> Target:
    """A least rate: `at_least(rate(25_000, 1))`."""
    return Target("least", figure.value, f"≥ {figure.text}")


def at_most(figure: Figure) -> Target:
    """A greatest time or size: `at_most(duration(100e-6))`."""
    return Target("most", figure.value, f"≤ {figure.text}")


@dataclass(frozen=True)
class Row:
    """A figure beside a ceiling or a peer. `reference` is None where the peer is not installed."""

    measured: Figure
    beside: str = ""
    reference: Figure | None = None
    target: Target | None = None
    detail: str = ""  # tells the rows of one case apart

    @property
    def ratio(self) -> float | None:
        """Our speed over the reference's."""
        return self.measured.speed / self.reference.speed if self.reference else None

    @property
    def verdict(self) -> str:
        """Whether the target was met; empty without one."""
        if self.target is None:
            return ""
        value = self.ratio if self.target.kind in ("share", "times") else self.measured.value
        if value is None:
            return "not judged"
        bound = self.target.bound
        met = value <= bound if self.target.kind == "most" else value >= bound
        return "met" if met else "MISSED"

    def line(self, case: str) -> str:
        """The row in Markdown."""
        beside, ratio = self.beside and f"{self.beside}: not installed", ""
        if self.reference and self.ratio is not None:
            beside = f"{self.beside}: {self.reference.text}"
            as_share = self.target.kind == "share" if self.target else self.ratio < 1.1
            ratio = f"{self.ratio:.1%}" if as_share else f"{_digits(self.ratio)}×"
        name = f"{case}, {self.detail}" if self.detail else case
        target = self.target.text if self.target else ""
        return line(name, self.measured.text, beside, ratio, target, self.verdict)


def line(*cells: str) -> str:
    """One line of the table."""
    return "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in cells) + " |"
