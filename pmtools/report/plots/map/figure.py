"""`plot map`: stations by class, and the estimates between them."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize, to_hex, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Curve
from matplotlib.patheffects import withStroke

from pmtools.report.colours import text_colour_on
from pmtools.report.maps.markers import DOT_RADIUS, NAME_SIZE, RADIUS, place_markers
from pmtools.report.maps.outline import Border, read_outline
from pmtools.report.maps.view import USUAL_WIDTH, View
from pmtools.report.plots.drawing.layout import Size, new_untitled_figure, set_title, widen
from pmtools.report.plots.drawing.legends import add_band_legend
from pmtools.report.plots.drawing.printing import POINTS_PER_INCH, current_printing
from pmtools.report.plots.drawing.style import BLACK, GREY, LIGHT_GREY, small_font_size, styled
from pmtools.report.plots.map.values import MapValues, map_values
from pmtools.spatial import surface as spatial

# The surface has a cell for every so many of the view's units.
CELL = 2
# Where the stations leave this share of the variance unexplained, the surface has faded away.
FADED_AT = 0.9
FULL_OPACITY = 0.8
MIN_VIEW_WIDTH = 160
_ANCHORS = {"start": "left", "middle": "center", "end": "right"}
_DASHES = (0, (2, 1.2))


@styled
def map(
    rows: pl.DataFrame,
    columns: Sequence[str] = (),
    horizon: Sequence[int] = (),
    issued: datetime | None = None,
    observations: pl.DataFrame | None = None,
    scale: str | None = None,
    surface: bool = False,
    outline: Path | None = None,
) -> Figure:
    """Each station's value at one time, in the colour of its class."""
    borders = read_outline(Path(outline)) if outline else []
    shown = map_values(rows, columns, horizon, issued, observations, scale)
    places = shown.stations.select("lat", "lon").to_numpy()
    # Markers and names are laid out for text of a fixed size, so a narrow figure has a view of fewer units.
    inches_per_unit = small_font_size() / NAME_SIZE / POINTS_PER_INCH
    printing = current_printing()
    width = round(0.9 * printing.width / inches_per_unit) if printing.width else round(1.2 * USUAL_WIDTH)
    view = View.around(places, borders, max(width, MIN_VIEW_WIDTH))

    inches = inches_per_unit / printing.text_scale
    figure, (axes,) = new_untitled_figure(1, Size(view.width * inches, view.height * inches))
    axes.set(xlim=(0, view.width), ylim=(view.height, 0), aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=LIGHT_GREY)
    colours = _colours(shown)
    land = _draw_borders(axes, view, borders)
    if surface:
        _draw_surface(axes, view, shown, colours, land)
    _draw_markers(axes, view, shown, colours)
    _draw_scale_bar(axes, view)
    set_title(figure, f"{shown.quantity}, {shown.when}")
    _add_keys(figure, axes, shown, colours, surface)
    return figure


def _colours(shown: MapValues) -> ScalarMappable:
    if shown.bands is None:
        values = shown.stations["value"].drop_nulls().to_numpy()
        return ScalarMappable(Normalize(min(0, values.min()), max(values.max(), 1)), colormaps["magma_r"])
    classes = ListedColormap([band.colour for band in shown.bands.classes])
    largest = np.finfo(float).max
    return ScalarMappable(BoundaryNorm([-largest, *shown.bands.edges, largest], classes.N), classes)


def _draw_borders(axes: Axes, view: View, borders: Sequence[Border]) -> Curve | None:
    """Gives the land, if the borders enclose any."""
    rings = []
    for border in borders:
        for line in view.lines(border):
            axes.plot(*line.T, color=GREY, linewidth=0.6, zorder=2)
            if border.is_closed:
                rings.append(Curve(line, closed=True))
    return Curve.make_compound_path(*rings) if rings else None


def _draw_surface(axes: Axes, view: View, shown: MapValues, colours: ScalarMappable, land: Curve | None) -> None:
    # An estimate at a place adds nothing to what the stations say.
    monitors = shown.stations.filter(~pl.col("estimated") | pl.col("estimated").all())
    xs, ys = np.meshgrid(np.arange(CELL / 2, view.width, CELL), np.arange(CELL / 2, view.height, CELL))
    cells = view.places(np.column_stack([xs.ravel(), ys.ravel()])).reshape(*xs.shape, 2)
    found = spatial.surface(monitors.select("lat", "lon").to_numpy(), monitors["value"].to_numpy(), cells)
    pixels = np.array(colours.to_rgba(found.estimate))
    pixels[..., 3] = FULL_OPACITY * np.clip(1 - found.doubt / FADED_AT, 0, 1)
    image = axes.imshow(pixels, extent=(0, view.width, view.height, 0), interpolation="bilinear", zorder=1)
    if land is not None:
        image.set_clip_path(PathPatch(land, transform=axes.transData))


def _draw_markers(axes: Axes, view: View, shown: MapValues, colours: ScalarMappable) -> None:
    stations = shown.stations
    worst_first = stations["value"].arg_sort(descending=True, nulls_last=True).to_list()
    markers = place_markers(view, stations.select("lat", "lon").to_numpy(), stations["name"].to_list(), worst_first)
    drawn = stations[[marker.number for marker in markers]]
    has_value = drawn["value"].is_not_null().to_numpy()
    fills = np.where(has_value[:, None], colours.to_rgba(drawn["value"].fill_null(0).to_numpy()), to_rgba(LIGHT_GREY))
    is_full = has_value & ~np.array([marker.is_dot for marker in markers])
    diameters = 2 * np.where(is_full, RADIUS, DOT_RADIUS)
    centres = np.array([(marker.x, marker.y) for marker in markers])
    is_estimated = drawn["estimated"].to_numpy()
    # An estimate's dashes lie on a white rim, or they would not show on a dark colour.
    edges = np.where(is_estimated, "white", BLACK)
    _draw_circles(axes, centres, diameters, facecolor=fills, edgecolor=edges, linewidth=np.where(is_estimated, 2, 0.7))
    if is_estimated.any():
        dashes = {"facecolor": "none", "edgecolor": BLACK, "linewidth": 0.7, "linestyle": _DASHES}
        _draw_circles(axes, centres[is_estimated], diameters[is_estimated], **dashes)

    text: dict[str, Any] = {"fontsize": small_font_size(), "va": "center", "zorder": 4}
    for number in np.flatnonzero(is_full).tolist():
        marker = markers[number]
        ink = text_colour_on(to_hex(fills[number]))
        axes.text(marker.x, marker.y, f"{drawn['value'][number]:.0f}", ha="center", color=ink, in_layout=False, **text)
    halo = [withStroke(linewidth=2, foreground=(1, 1, 1, 0.7))]
    for name in (marker.name for marker in markers if marker.name):
        axes.text(name.x, name.y, name.text, ha=_ANCHORS[name.anchor], path_effects=halo, **text)


def _draw_circles(axes: Axes, centres: np.ndarray, diameters: np.ndarray, **style: Any) -> None:
    # One collection is drawn far faster than a thousand circles.
    circles = EllipseCollection(diameters, diameters, 0, units="xy", offset_transform=axes.transData, zorder=3)
    circles.set(offsets=centres, **style)
    axes.add_collection(circles, autolim=False)


def _draw_scale_bar(axes: Axes, view: View) -> None:
    length, distance = view.scale_bar()
    y = view.height - 10
    axes.plot([10, 10, 10 + length, 10 + length], [y - 4, y, y, y - 4], color=BLACK, linewidth=0.8, zorder=4)
    axes.text(14 + length, y, distance, fontsize=small_font_size(), zorder=4)


def _add_keys(figure: Figure, axes: Axes, shown: MapValues, colours: ScalarMappable, has_surface: bool) -> None:
    if shown.bands is None:
        figure.colorbar(colours, ax=axes, label=shown.quantity, shrink=0.7)
        widen(figure, 0.8)
    else:
        add_band_legend(figure, shown.bands)
    notes = []
    if shown.stations["estimated"].any():
        notes.append("Dashed: a place without a monitor.")
    if shown.stations["value"].has_nulls():
        notes.append("Grey: no value.")
    if has_surface:
        notes.append("The shading is estimated, and fades where it is unsure.")
    axes.set_xlabel("\n".join(notes), fontsize=small_font_size(), loc="left")
