import os
import shutil

import numpy as np
import pytest
from helpers import write_movie
from matplotlib import pyplot

import vidgraph as vg
from vidgraph.results.overlay import color_ids

COSTS, CHAIN = [[0, 4], [2, 1], [3, 0]], [(0, 1), (1, 2)]
PLOTS = {
    "graph": lambda g, ax: vg.plot.graph(g, 1, edges="boundary", nodes="flow", ax=ax),
    "by hand": lambda g, ax: vg.plot.graph(vg.VideoGraph.from_edges(CHAIN, distance=[1, 2]), ax=ax),
    "values": lambda g, ax: vg.plot.values(g, "area", ax=ax),
    "field": lambda g, ax: vg.plot.distance_field(g, 3, 100, metric="minimax", ax=ax),
    "histogram": lambda g, ax: vg.plot.geodesic_histogram(g, 50, ax=ax),
    "bin": lambda g, ax: vg.plot.histogram_bin(g, 50, 1, ax=ax),
    "similarity": lambda g, ax: vg.plot.histogram_similarity(g, 50, 5, ax=ax),
    "weibull": lambda g, ax: vg.plot.weibull(vg.fit_weibull(g.edge_values("color")), ax=ax),
    "laplacian": lambda g, ax: vg.plot.laplacian(g.subgraph(0), ax=ax),
    "eigengap": lambda g, ax: vg.plot.eigengap([0, 0.1, 0.9], ax=ax),
    "eigenvectors": lambda g, ax: vg.plot.eigenvectors(vg.segment(g, "spectral"), count=1, axes=ax)[
        0
    ],
    "network": lambda g, ax: vg.plot.cut_network(COSTS, CHAIN, [3, 1], ax=ax),
    "energy": lambda g, ax: vg.plot.energy([3, 2, 1], ax=ax),
    "dendrogram": lambda g, ax: vg.plot.dendrogram(vg.segment(g, n_segments=9), ax=ax),
    "slice": lambda g, ax: vg.plot.time_slice(vg.segment(g), x=40, ax=ax),
    "segments": lambda g, ax: vg.plot.segments(vg.segment(g), ax=ax),
}


@pytest.mark.parametrize("name", PLOTS)
def test_plots_draw_on_the_axes_given(graph, name):
    figure, ax = pyplot.subplots()
    assert PLOTS[name](graph, ax) is ax
    assert ax.has_data()
    figure.canvas.draw()
    pyplot.close(figure)


def test_the_drawn_cut_is_the_optimum():
    ax = vg.plot.cut_network(COSTS, CHAIN, [3, 1])
    gold = {t.get_text() for t in ax.texts if t.get_bbox_patch().get_facecolor()[2] == 0}
    taken = np.flatnonzero(vg.minimize_potts(COSTS, CHAIN, [3, 1]).labels)
    assert gold == {"sink: take label 1", *map(str, taken)}


def test_a_segment_keeps_its_colour_across_levels(graph):
    result = vg.segment(graph)
    coarse, fine = color_ids(result.cut(5)), color_ids(result.cut(20))
    assert set(coarse) == {1, 2, 3, 4, 5}
    assert (coarse == fine)[fine <= 5].all()


def test_notebook_views(own_graph):
    own_graph.set_node_values("<b>", own_graph.frame)
    assert "&lt;b&gt;" in own_graph._repr_html_()
    result = vg.segment(own_graph, n_segments=7)
    assert "7 segments" in result._repr_html_()
    assert vg.play(result)._repr_html_().startswith("<video")


def test_explorer_in_a_browser(frames, tmp_path, cli):
    browser = shutil.which("chromium")
    if not browser and not os.environ.get("VIDGRAPH_TEST_ALL"):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    name = "<img src=x onerror=alert(1)>.mp4"
    movie, output = write_movie(tmp_path / name, frames), tmp_path / "page.html"
    assert cli("explore", movie, "-o", output)[0] == 0
    graph = vg.build_graph(movie)
    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: problems.append(what))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(output.as_uri())
        page.wait_for_selector("body[data-ready]")
        assert page.inner_text("h1") == page.title() == name

        def picture():
            return page.evaluate("document.getElementById('view').toDataURL()")

        def hovered():
            return dict(row.split("\t") for row in page.inner_text("#hover").splitlines())

        pictures = [picture()]
        for act in (
            lambda: page.fill("#level", "3"),
            lambda: page.fill("#frame", "4"),
            lambda: page.select_option("#method", label="spectral"),
            lambda: page.select_option("#edges", label="boundary"),
            lambda: page.click("#view", position={"x": 200, "y": 200}),
            lambda: page.select_option("#paint", label="speed"),
        ):
            act()
            assert picture() not in pictures
            pictures.append(picture())
        source = int(page.inner_text("#selection").split(":")[0].split()[1])
        page.hover("#view", position={"x": 600, "y": 100})
        expected = vg.distances_from(graph, source)[int(hovered()["node"])]
        assert float(hovered()["geodesic distance"]) == pytest.approx(expected, rel=0.01)
        page.click("#play")
        page.wait_for_selector("#frame-text:not(:has-text('frame 4 '))")
    assert not problems
    assert [url for url in requests if not url.startswith("data:")] == [output.as_uri()]
