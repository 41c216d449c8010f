"""--size, --dpi and --font-size are checked in the files themselves."""

import io
import re
import zlib
from itertools import combinations
from pathlib import Path

import pytest
from commands import error, sh
from matplotlib.text import Text
from PIL import Image

from pmtools.errors import UsageError
from pmtools.report.plots.command import PlotOptions, plot
from pmtools.report.plots.drawing.export import render

COLUMN = {"stations": ["synthetic-01"], "size": "85x60mm"}


def page_in_mm(pdf):
    box = re.search(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+) \]", pdf)
    return [float(points) * 25.4 / 72 for points in box.groups()]


def font_sizes(pdf):
    streams = re.findall(rb"stream\n(x.*?)\nendstream", pdf, re.DOTALL)
    drawing = b"".join(zlib.decompress(stream) for stream in streams)
    return {float(size) for size in re.findall(rb"/F\d+ ([\d.]+) Tf", drawing)}


def test_the_file_has_the_size_and_its_text_the_points_that_were_asked_for(forecasts):
    forecasts.write_parquet("f.parquet")
    command = "pmtools plot scatter f.parquet --horizon 1"
    sh(f"{command} --size 85x60mm --font-size 6.5 -o a.pdf; {command} --size 8.5x7cm --dpi 600 -o a.png")
    pdf = Path("a.pdf").read_bytes()
    assert page_in_mm(pdf) == pytest.approx([85, 60])
    assert font_sizes(pdf) == {6.5}
    with Image.open("a.png") as picture:
        # 2007.9 by 1653.5, to the nearest.
        assert picture.size == (2008, 1654)
        assert picture.info["dpi"] == pytest.approx((600, 600), abs=0.01)


@pytest.mark.parametrize(("size", "inches"), [("3.3x2.5in", [3.3, 2.5]), ("254 mm × 5 in", [10, 5]), ("360PT", [5])])
def test_sizes_are_written_as_journals_write_them(size, inches, observations):
    figure = plot("histogram", observations, PlotOptions(size=size))
    assert figure.get_size_inches()[: len(inches)] == pytest.approx(inches)


def test_a_figure_saved_from_python_embeds_truetype_fonts(observations):
    file = io.BytesIO()
    plot("series", observations, PlotOptions(**COLUMN)).savefig(file, format="pdf")
    assert b"/FontFile2" in file.getvalue()
    assert b"/Type3" not in file.getvalue()
    assert font_sizes(file.getvalue()) == {8}


def test_without_a_size_the_figure_grows_with_its_text(observations):
    usual, large = (plot("histogram", observations, PlotOptions(font_size=points)) for points in (None, 18))
    assert large.get_size_inches() == pytest.approx(2 * usual.get_size_inches())
    assert {text.get_fontsize() for text in large.findobj(Text)} == {18}


@pytest.mark.parametrize("size", [None, "85mm"])
def test_title_labels_legends_and_panels_keep_clear_of_each_other(size, forecasts):
    options = PlotOptions(size=size, scale="us-2024", title="A long title " * 12)
    figure = plot("forecast", forecasts, options)
    render(figure)
    parts = [figure.heading, figure.x_label, figure.y_label, *figure.legends, *figure.axes]
    boxes = [part.get_tightbbox().padded(-1) for part in parts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize(
    "flags",
    [
        "--size 85x60",
        "--size 85x60in",
        "--size 0x60mm",
        "--size nanmm",
        "--dpi 100000",
        "--dpi 0",
        "--font-size nan",
        "--font-size 500",
        "--size 100x100cm --dpi 2400",
    ],
)
def test_absurd_values_are_refused_before_the_table_is_read(flags):
    assert flags.split()[0] in error(f"pmtools plot series absent.csv {flags} -o a.png", code=2)


def test_a_size_that_is_too_small_is_refused_or_warned_of(observations, caplog):
    with pytest.raises(UsageError, match="no room for the data"):
        plot("series", observations, PlotOptions(size="30x20mm"))
    plot("coverage", observations, PlotOptions(size="120mm"))
    assert not caplog.text
    many = observations.vstack(observations.with_columns(station="b" + observations["station"]))
    plot("coverage", many, PlotOptions(size="120x45mm"))
    assert "labels overlap" in caplog.text


@pytest.mark.parametrize("kind", ["polar", "pairs"])
def test_a_note_stays_below_a_figure_with_a_colour_bar(kind, observations):
    assert plot(kind, observations, PlotOptions(size="160mm")).get_supxlabel()
