"""Plots: what is drawn, on odd data too, and how large the files are."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from documents import HOSTILE, boundary, everywhere, series
from matplotlib.image import imread

from duality.paper.typeset.document import Axis, Plot, Surface
from duality.report.output.plots import COLOURS, draw

pytestmark = pytest.mark.filterwarnings("error")
ODD = {
    "nothing": (),
    "one point": (3,),
    "zeros": (0, 0, 0),
    "negative": (-1, -20, -300),
    "not finite": (np.nan, np.inf, -np.inf),
    "mixed": (-1e5, -1e-3, 0, np.nan, 1e-12, 1, np.inf, 1e9),
    "extreme": (5e-324, 1e-99, 1e99, -1.7e308, 1.7e308),
}


def plot_of(*all_series, scale="linear", surface=None):
    return Plot("A plot.", Axis("across", scale), Axis("up", scale, 1e-9), all_series, surface)


def found(plot, tag):
    return ElementTree.fromstring(draw(plot, "svg", in_page=True)).findall(f".//{{*}}{tag}")


def texts(plot):
    return [element.text for element in found(plot, "text")]


@pytest.mark.parametrize("kind", ["points", "line", "steps"])
def test_a_series_is_drawn_where_its_data_is(kind):
    image = imread(io.BytesIO(draw(plot_of(series("", kind, (0, 1, 2), (0, 1, 2))), "png")))
    rows, columns = np.nonzero(image[..., 2] - image[..., 0] > 0.4)
    assert np.ptp(columns) > 0.7 * image.shape[1]
    assert np.corrcoef(rows, columns)[0, 1] < (-0.7 if kind == "steps" else -0.99)


def test_compacting_keeps_every_point_in_its_place():
    x, y = np.random.default_rng(0).random((2, 50))
    (line,) = found(plot_of(series("a", "points", x, y)), "polyline")
    across, down = np.array([p.split(",") for p in line.get("points").split()], float).T
    assert np.corrcoef(x, across)[0, 1] > 0.99999 and np.corrcoef(y, down)[0, 1] < -0.99999


def test_the_legend_names_what_is_there():
    assert {"class 0", "support vectors", "boundary", "margins"} <= set(texts(boundary(20)))
    inside = Surface((0, 1), (0, 1), ((-0.5, 0.5), (-0.5, 0.5)))
    shown = texts(
        plot_of(
            series("none", "line", (), ()), series("g", "guide", (0, 1), (0, 1)), surface=inside
        )
    )
    assert {"g", "boundary"} <= set(shown) and not {"none", "margins"} & set(shown)


def test_labels_stay_text():
    assert set(HOSTILE) <= set(texts(everywhere(HOSTILE).sections[-1].parts[0]))


def test_ten_series_all_look_different():
    lines = (series("", "steps", range(30), np.arange(30) + i) for i in range(10))
    styles = [path.get("style", "") for path in found(plot_of(*lines), "path")]
    assert len({style for style in styles if any(colour in style for colour in COLOURS)}) == 10


@pytest.mark.parametrize("scale", ["linear", "log", "symlog"])
@pytest.mark.parametrize("name", ODD)
def test_odd_data(name, scale):
    every = (series(kind, kind, ODD[name], ODD[name]) for kind in ("points", "rings", "steps"))
    shown = texts(plot_of(*every, scale=scale))
    assert {"across", "up"} <= set(shown) and not any("$" in text for text in shown)
    assert ("points" in shown) == (name not in ("nothing", "not finite"))


def test_points_that_a_log_scale_cannot_show_are_counted():
    plot = plot_of(series("a", "points", (1, 2, 3, 4), (0, -1, 1e-9, 1)), scale="log")
    assert "2 points are off the scale" in texts(plot)


@pytest.mark.parametrize("values", [(), ((1.0,),), ((np.nan,) * 2,) * 2, ((5.0,) * 2,) * 2])
def test_a_surface_with_no_boundary(values):
    side = tuple(range(len(values)))
    assert "boundary" not in texts(plot_of(surface=Surface(side, side, values)))


@pytest.mark.parametrize("format", ["svg", "png", "pdf"])
def test_files_are_small_and_ignore_the_users_settings(format):
    plot = boundary(2000)
    first = draw(plot, format)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = dict(matplotlib.rcParams.copy())
        assert draw(plot, format) == first
        assert dict(matplotlib.rcParams.copy()) == before
    assert len(first) < (300_000 if format == "png" else 120_000)


def test_matplotlib_is_imported_only_to_draw():
    code = "import sys, duality.report.output.saving; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
