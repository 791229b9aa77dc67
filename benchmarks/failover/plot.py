"""The table's means, as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seatrial.testing.outages import PROFILES, SHAPES
from seatrial.testing.scores import Row

_COLOURS = {"seatrial": "#0b6bcb", "bound": "#30363d"}
_OTHERS = "#b4bcc6"
_AXIS = (10, 900)  # minutes, with room for the labels


def plot(rows: Sequence[Row], path: Path) -> None:
    # Text stays text, and the same rows give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "seatrial", "font.size": 9}):
        figure = Figure(figsize=(9, 4.2), layout="constrained")
        panels = figure.subplots(len(SHAPES), len(PROFILES), sharex=True, sharey=True)
        for shape, line in zip(SHAPES, panels, strict=True):
            for profile, panel in zip(PROFILES, line, strict=True):
                panel.set_title(f"{profile}, {shape}", loc="left", fontsize=9, weight="bold")
                _draw(panel, [r for r in rows if (r["profile"], r["shape"]) == (profile, shape)])
        figure.supxlabel("Simulated mean minutes from push to verdict (log scale)", fontsize=9)
        figure.savefig(path, metadata={"Date": None})


def _draw(panel: Axes, rows: Sequence[Row]) -> None:
    for place, row in enumerate(rows):
        policy, minutes = row["policy"], row["mean_minutes"]
        panel.plot(minutes, place, "o", color=_COLOURS.get(policy, _OTHERS))
        weight = "bold" if policy == "seatrial" else "normal"
        panel.text(minutes * 1.2, place, f"{minutes:.1f}", va="center", weight=weight)
    panel.set(xscale="log", xlim=_AXIS, ylim=(len(rows) - 0.4, -0.6))
    panel.set_yticks(range(len(rows)), [row["policy"] for row in rows])
    panel.set_xticks([10, 30, 100, 300], ["10", "30", "100", "300"])
    panel.minorticks_off()
    panel.tick_params(axis="y", length=0)
    panel.spines[["top", "right"]].set_visible(False)
