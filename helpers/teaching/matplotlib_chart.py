"""A matplotlib bar chart, with a text form read from its bars so that nbval can compare it."""

import io
import logging
from dataclasses import dataclass
from typing import Any


def new_figure(panels: int) -> tuple[Any, Any]:
    """A figure with a row of axes, as from `pyplot.subplots`, that is shown only by `Chart`."""
    # Its note about building a font cache would make the first run differ from every other.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 2.8), dpi=140, layout="constrained", facecolor="white")
    return figure, figure.subplots(1, panels, sharey=True)


@dataclass
class Chart:
    figure: Any

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        png = io.BytesIO()
        self.figure.savefig(png, format="png", metadata={"Software": None})
        text = repr(self)
        return {"image/png": png.getvalue(), "text/plain": text}, {"image/png": {"alt": text}}

    def __repr__(self) -> str:
        names = [label.get_text() for label in self.figure.axes[0].get_yticklabels()]
        lines = ["Bar chart"]
        for axes in self.figure.axes:
            bars = zip(names, axes.patches, strict=True)
            values = ", ".join(f"{name} {bar.get_width():.0f}" for name, bar in bars)
            lines.append(f"{axes.get_title()}: {values}")
        return "\n".join(lines)
