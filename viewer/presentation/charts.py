"""Plotly chart templates. The browser fills their traces with the displayed case's data."""

from typing import Any

import plotly.graph_objects as go

from viewer.presentation.text import WORDING

TEXT_COLOUR = "#dde4ec"
AXIS_COLOUR = "#8b98a8"
GRID_COLOUR = "#232c38"
PRIMARY_COLOUR = "#7fb2ff"
SECONDARY_COLOUR = "#f6a73b"


def _build_chart(traces: list[Any], **layout: Any) -> dict[str, Any]:
    figure = go.Figure(traces, {"template": "none", **layout})
    figure.update_layout(
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        font={"color": TEXT_COLOUR, "size": 12, "family": "Inter, system-ui, sans-serif"},
        hoverlabel={
            "bgcolor": "#0b0f14",
            "bordercolor": GRID_COLOUR,
            "font": {"color": TEXT_COLOUR},
        },
        dragmode=False,
    )
    figure.update_xaxes(fixedrange=True, gridcolor=GRID_COLOUR, zeroline=False, color=AXIS_COLOUR)
    figure.update_yaxes(fixedrange=True, gridcolor=GRID_COLOUR, zeroline=False)
    return dict(figure.to_dict())


def build_layer_share_chart() -> dict[str, Any]:
    """Two traces: each structure's share of the relevance map, then of the image area."""
    relevance_bars = go.Bar(
        orientation="h",
        width=0.56,
        offset=-0.4,
        texttemplate="%{text}",
        textposition="outside",
        constraintext="none",
        cliponaxis=False,
    )
    area_bars = go.Bar(orientation="h", marker_color="#5b6878", width=0.14, offset=0.22)
    return _build_chart(
        [relevance_bars, area_bars],
        barmode="overlay",
        showlegend=False,
        hovermode=False,
        margin={"l": 78, "r": 34, "t": 0, "b": 0},
        xaxis={"visible": False, "rangemode": "tozero"},
        yaxis={"type": "category", "dtick": 1, "showgrid": False, "ticklabelstandoff": 8},
    )


def build_faithfulness_chart() -> dict[str, Any]:
    """Four traces: deletion and insertion for the relevance map, then for a random map."""
    traces = [
        go.Scatter(name=f"{name}{suffix}", mode="lines", line={"color": colour, "dash": dash})
        for suffix, dash in (("", "solid"), (", smooth random", "dot"))
        for name, colour in (("Deletion", PRIMARY_COLOUR), ("Insertion", SECONDARY_COLOUR))
    ]
    return _build_chart(
        traces,
        margin={"l": 52, "r": 10, "t": 4, "b": 40},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "font": {"size": 11}},
        xaxis={"title": "Share of pixels blurred or restored", "tickformat": ".0%"},
        yaxis={"title": "Probability", "tickformat": ".0%", "range": [-0.03, 1.03]},
    )


def build_thickness_profile_chart() -> dict[str, Any]:
    """One trace, with gaps where the segmentation is uncertain."""
    line = go.Scatter(
        mode="lines",
        line={"color": PRIMARY_COLOUR, "width": 1.5},
        hovertemplate="%{y:.0f}<extra></extra>",
    )
    return _build_chart(
        [line],
        margin={"l": 58, "r": 14, "t": 6, "b": 24},
        hovermode="x",
        yaxis={"rangemode": "tozero", "nticks": 5, "ticklabelstandoff": 4},
        xaxis={"nticks": 5, "ticklabelstandoff": 6},
    )


def _build_slot_bars(**options: Any) -> go.Bar:
    return go.Bar(orientation="h", width=0.6, textposition="outside", cliponaxis=False, **options)


def _build_slot_chart(traces: list[Any], **layout: Any) -> dict[str, Any]:
    """Lay out one row per slot. The browser hit-tests rows using these margins."""
    row_axis = {"autorange": "reversed", "showgrid": False, "ticks": "", "ticklabelstandoff": 6}
    margin = {"l": 112, "r": 8, "t": 24, "b": 36} | layout.pop("margin", {})
    return _build_chart(
        traces, margin=margin, yaxis=row_axis, showlegend=False, hovermode=False, **layout
    )


def build_slot_evidence_chart() -> dict[str, Any]:
    """Two traces, side by side on one scale: OD's slots, then OS's."""
    axis_style = {"title": {"text": "against · for", "font": {"size": 11}}, "showticklabels": False}
    zero_line = {"type": "line", "x0": 0, "x1": 0, "yref": "paper", "y0": 0, "y1": 1}
    eyes_by_axis = {"x": "OD", "x2": "OS"}
    return _build_slot_chart(
        [
            _build_slot_bars(xaxis=x, texttemplate="%{x:+.1f}", textfont={"size": 11})
            for x in eyes_by_axis
        ],
        xaxis={**axis_style, "domain": [0, 0.48], "showgrid": False},
        xaxis2={**axis_style, "domain": [0.52, 1], "showgrid": False},
        shapes=[
            {**zero_line, "xref": x, "line": {"color": AXIS_COLOUR, "width": 1}}
            for x in eyes_by_axis
        ],
        annotations=[
            {"text": WORDING["eyes"][eye], "xref": f"{x} domain", "x": 0.5, "showarrow": False}
            | {"yref": "paper", "y": 1, "yanchor": "bottom"}
            for x, eye in eyes_by_axis.items()
        ],
    )


def build_slot_attention_chart() -> dict[str, Any]:
    """One trace: rows are the query eye's slots, and columns are the fellow eye's."""
    heatmap = go.Heatmap(
        zmin=0,
        zmax=1,
        colorscale=[[0, "#18212c"], [1, "#a9ceff"]],
        showscale=False,
        xgap=2,
        ygap=2,
        texttemplate="%{text}",
        textfont={"size": 10},
    )
    return _build_slot_chart(
        [heatmap],
        margin={"t": 2, "b": 96},
        xaxis={"showgrid": False, "tickangle": -50, "ticks": ""},
    )


def build_slot_asymmetry_chart() -> dict[str, Any]:
    return _build_slot_chart(
        [_build_slot_bars(texttemplate="%{text}")],
        margin={"t": 2, "r": 40, "b": 24},
        xaxis={"range": [0, 1], "tickformat": ".0%", "dtick": 0.5},
    )
