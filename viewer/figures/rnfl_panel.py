"""The chart of a circle scan's RNFL profile."""

from matplotlib.axes import Axes

from engine.rnfl import SECTOR_ANGLES, RnflProfile, compute_angles
from viewer.figures import primitives
from viewer.figures.layout import FigurePanel
from viewer.figures.render_context import RenderContext
from viewer.presentation.measurement_text import list_rnfl_ticks
from viewer.presentation.text import WORDING


def build_rnfl_panel(profile: RnflProfile) -> FigurePanel:
    def draw_content(context: RenderContext, axes: Axes) -> None:
        colour = WORDING["structures"]["rnfl"]["colour"]
        axes.plot(compute_angles(len(profile.values)), profile.values, color=colour, lw=1)
        ticks = list_rnfl_ticks(profile)
        axes.set_xticks(list(ticks), list(ticks.values()))
        axes.set(xlim=(0, 360), ylim=(0, 1.2 * axes.get_ylim()[1]))
        for name, mean in (profile.sectors or {}).items():
            start, stop = SECTOR_ANGLES[name]
            axes.axvline(stop, color=context.theme.muted, lw=0.3, ls="dotted")
            if mean is not None:
                position = (max(start, 0) + stop) / 720, 0.95
                axes.text(
                    *position, f"{mean:.0f}", transform=axes.transAxes, **primitives.VALUE_STYLE
                )
        primitives.style_chart_axes(axes)

    title = f"RNFL thickness around the disc, {WORDING['units'][profile.unit]}"
    return FigurePanel(
        title, draw_content, left_padding=0.26, right_padding=0.12, bottom_padding=0.14
    )
