import subprocess
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from commands import sh
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pmtools.report.documents.command import typeset

NAMES = ["[a]--b 50% & c_d", "*x* <b>|\\input{gone} $#^~`", "Medellín µ μ NO₂ m³ 5° ≤", "Dąbrowa"]
FOREIGN_NAMES = ["เชียงใหม่", "北京", "Hà Nội", "Москва"]


def rows_of(markdown):
    """The cells as a Markdown parser reads them, with the headings first."""
    rows = []
    for token in MarkdownIt().enable("table").parse(markdown):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and token.level > 1:
            assert {child.type for child in token.children} <= {"text"}
            rows[-1].append("".join(child.content for child in token.children))
    return rows


def test_scores_have_headings_with_units_and_shared_decimals():
    scores = pl.DataFrame(
        {
            "rmse": [9.876, 12.3],
            "baseline_rmse": [101.74, 20.0],
            "nmb": [-0.00001, 0.0834],
            "limit": [50.0, 75.0],
            "p_holm": [0.0002, 0.04567],
            "baseline": "persistence",
        }
    )
    text = typeset(scores, "markdown")
    assert rows_of(text) == [
        ["RMSE (µg/m³)", "Baseline RMSE (µg/m³)", "NMB", "Limit (µg/m³)", "p (Holm)"],
        ["9.9", "101.7", "0.000", "50", "<0.001"],
        ["12.3", "20.0", "0.083", "75", "0.046"],
    ]
    assert text.endswith("\nBaseline: persistence.\n")


@pytest.mark.parametrize("command", ["evaluate", "compare"])
def test_the_unit_is_the_targets(command):
    days = [datetime(2024, 1, day) for day in range(1, 9)]
    forecasts = pl.DataFrame({"time": days, "forecast": range(8), "observed": 3, "target": "temp"})
    printed = sh(f"pmtools {command} --to markdown", forecasts.write_csv()).stdout.decode()
    assert "RMSE (°C)" in printed and "µg" not in printed


@given(st.lists(st.floats(), min_size=1, max_size=6))
def test_any_numbers_line_up_and_the_largest_keeps_its_value(values):
    cells = [row[0] for row in rows_of(typeset(pl.DataFrame({"x": values}), "markdown"))[1:]]
    finite = {cell: value for cell, value in zip(cells, values, strict=True) if abs(value) < 1e300}
    assert len({len(cell.partition("e")[0].partition(".")[2]) for cell in finite}) <= 1
    if finite:
        largest = max(finite, key=lambda cell: abs(finite[cell]))
        assert float(largest) == pytest.approx(finite[largest], rel=0.05, abs=0)


def test_names_stay_text_in_markdown():
    names = NAMES + FOREIGN_NAMES
    assert rows_of(typeset(pl.DataFrame({"station": names}), "markdown"))[1:] == [[name] for name in names]


@pytest.mark.needs("pdflatex", "pdftotext")
def test_the_latex_compiles_with_any_name():
    every_latin_letter = "".join(map(chr, range(0xA1, 0x250)))
    rows = pl.DataFrame({"station": [*NAMES, *FOREIGN_NAMES, every_latin_letter], "time": "2024-01-01", "temp": -2.5})
    assert "lualatex" in sh("pmtools describe -o table.tex", rows.write_csv()).stderr
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern}\pdfpagewidth=200cm"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, capture_output=True, timeout=60)
    printed = subprocess.run(["pdftotext", "paper.pdf", "-"], check=True, capture_output=True).stdout.decode()
    for expected in ("[a]--b 50% & c_d", r"<b>|\input{gone} $#", "Medellín", "Hà Noi", "Temperature (°C)", "−2.5"):
        assert expected in printed


def test_a_trends_mean_does_not_take_the_decimals_of_its_slope():
    trend = pl.DataFrame({"mean": [24.1743], "slope": [-0.1312], "low": [-1.2912], "high": [1.0234]})
    assert typeset(trend, "markdown").splitlines()[2].replace("|", "").split()[0] == "24.2"
