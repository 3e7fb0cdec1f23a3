import networkx as nx
import numpy as np
import pytest
from matplotlib import pyplot

import vidgraph as vg
from vidgraph.results.overlay import color_ids

COSTS, CHAIN = [[0, 4], [2, 1], [3, 0]], [(0, 1), (1, 2)]
PLOTS = {
    "graph": lambda g, ax: vg.plot.graph(g, 1, edges="boundary", nodes="flow", ax=ax),
    "by hand": lambda g, ax: vg.plot.graph(vg.VideoGraph.from_edges(CHAIN, distance=[1, 2]), ax=ax),
    "temporal": lambda g, ax: vg.plot.temporal_edges(g, [3, 50], ax=ax),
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
    assert gold == {"sink: label 1", *map(str, taken)}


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


def test_temporal_edges_lead_to_the_next_frame(graph):
    lines = vg.plot.temporal_edges(graph, 50).collections[0].get_segments()
    ahead = sorted(graph.subgraph(kind="temporal").to_networkx(directed=True).successors(50))
    assert sorted(end[0] - graph.shape[2] for _, end in lines) == pytest.approx(
        sorted(graph.node_values("x")[ahead])
    )


def test_three_groups_show_a_gap_after_three():
    edges = list(nx.ring_of_cliques(3, 5).edges)
    ring = vg.VideoGraph.from_edges(edges, affinity=np.ones(len(edges)))
    ax = vg.plot.eigengap(vg.segment(ring, "spectral", n_segments=3))
    assert ax.lines[0].get_ydata()[0] == 0
    assert ax.patches[0].get_x() == 3
