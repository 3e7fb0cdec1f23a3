"""The explorer: one self-contained page that works offline."""

import base64
import html
import json
import zlib
from collections.abc import Mapping
from importlib import resources
from string import Template
from typing import Any

import cv2
import numpy as np

from vidgraph.features.standard import centroids
from vidgraph.graph.core import VideoGraph
from vidgraph.results.overlay import color_ids, color_ranks, palette
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.terms import main_distance
from vidgraph.support import limits
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, write_text
from vidgraph.support.parallel import spread

LEVELS = (5, 10, 20, 50, 100, 200)


def check_explorable(n_nodes: int) -> None:
    """Refuse a graph whose page would be too large for a browser."""
    limits.check_limit(
        "nodes in the explorer", n_nodes, limits.EXPLORER_NODES, "use a frame range or a stride"
    )


def _packed(array: np.ndarray, dtype: str) -> dict[str, str]:
    data = zlib.compress(np.ascontiguousarray(array, f"<{dtype}").tobytes(), 3)
    return {"type": dtype, "data": base64.b64encode(data).decode()}


def _jpeg(rgb: np.ndarray) -> str:
    data = cv2.imencode(
        ".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88]
    )[1]
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def _method(name: str, result: Segmentation) -> dict[str, Any]:
    if result.tree is not None:
        merges, heights = _packed(result.tree.merges, "i4"), _packed(result.tree.heights, "f4")
        ranks = _packed(color_ranks(result), "i4")
        return {
            "name": name,
            "start": result.n_segments,
            "merges": merges,
            "heights": heights,
            "ranks": ranks,
        }
    others = [result.cut(n) for n in LEVELS if result.can_cut and n != result.n_segments]
    levels = {level.n_segments: level for level in [*others, result] if level.graph is result.graph}
    packed = [{"count": n, "ids": _packed(color_ids(levels[n]), "i4")} for n in sorted(levels)]
    return {"name": name, "start": result.n_segments, "levels": packed}


def _node_columns(graph: VideoGraph) -> dict[str, np.ndarray]:
    table = {
        name: v for name, v in graph.node_attributes.items() if v.ndim == 1 and name != "frame"
    }
    table |= dict(zip(("L", "a", "b"), graph.node_values("lab").T, strict=True))
    return table | {"speed": np.hypot(*graph.node_values("flow").T)}


def write_explorer(
    results: Segmentation | Mapping[str, Segmentation], path: PathLike, title: str = "vidgraph"
) -> None:
    """Write a page on which to play the clip, slide through levels and inspect the graph.

    Parameters
    ----------
    results : Segmentation, or mapping from names
        All of one built graph.
    path : path
        An ``.html`` file.
    title : str
    """
    named = {"segments": results} if isinstance(results, Segmentation) else dict(results)
    if len({id(result.graph) for result in named.values()}) != 1:
        raise InputError("the explorer needs at least one result, and all of the same graph")
    graph = next(iter(named.values())).graph
    check_explorable(graph.n_nodes)
    pixels, spatial = graph.pixels, graph.edges_of("spatial")
    place = centroids(graph)
    drawn = [
        k for k, a in graph.edge_attributes.items() if a.kind != "temporal" and a.values.ndim == 1
    ]
    data = {
        "height": pixels.working_size[0],
        "width": pixels.working_size[1],
        "fps": pixels.fps,
        "palette": palette().tolist(),
        "frames": spread(lambda t: _jpeg(pixels.rgb(t)), range(len(pixels))),
        "maps": spread(lambda ids: _packed(ids, "i4"), pixels.node_map),
        "frameOf": _packed(graph.frame, "i4"),
        "place": _packed((place + 0.5) / pixels.zoom[::-1], "f4"),
        "edges": _packed(graph.edges, "i4"),
        "lengths": _packed(main_distance(graph), "f4"),
        "spatial": _packed(spatial, "i4"),
        "nodeValues": [
            {"name": k, "values": _packed(v, "f4")} for k, v in _node_columns(graph).items()
        ],
        "edgeValues": [
            {"name": k, "values": _packed(graph.edge_values(k, "spatial"), "f4")} for k in drawn
        ],
        "methods": [_method(str(name), result) for name, result in named.items()],
    }

    def part(name: str) -> str:
        return resources.files("vidgraph.viz").joinpath(f"explorer_page/{name}").read_text("utf-8")

    page = Template(part("page.html")).substitute(
        title=html.escape(title.encode(errors="replace").decode()),
        style=part("style.css"),
        script=part("graph.js") + part("page.js"),
        # No name in the data can then close its script element.
        data=json.dumps(data).replace("<", "\\u003c"),
    )
    write_text(path, page, graph.source_path)
