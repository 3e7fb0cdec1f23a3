"""The explorer: one self-contained page that works offline."""

import base64
import hashlib
import html
import json
import zlib
from collections.abc import Mapping, Sequence
from importlib import resources
from string import Template
from typing import Any

import cv2
import numpy as np

from vidgraph.features.hierarchy import COST_FLOOR
from vidgraph.features.standard import centroids, contact
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import Footage
from vidgraph.methods.explaining import Merges, explain_merges
from vidgraph.results.overlay import TINT, absorptions, color_ids, color_index, color_ranks, palette
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.terms import main_distance
from vidgraph.support import limits
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, check_output, write_text
from vidgraph.support.parallel import spread
from vidgraph.video.encoding import playback_rate
from vidgraph.viz.commands import mask_command
from vidgraph.viz.work import LARGEST_ID

LEVELS = (5, 10, 20, 50, 100, 200)  # The counts offered by a method whose levels do not nest.
_SCRIPTS = ("data", "graph", "state", "drawing", "answers", "why", "compare")
_MEANINGS = {
    "boundary": "The contour's strength along a border, from 0 to 1",
    "motion_boundary": "How sharply the motion changes across a border",
    "length": "A border's length, in pixels",
    "overlap": "The pixels that the flow carries from one frame's node to the next's",
    "visible": "The share of those on which forward and backward flow agree",
    "color": "The gap between mean colours, in Lab",
    "distance": "A fixed blend of contour, colour and motion, which the paths follow",
    "affinity": "The distance, turned into a likeness from 0 to 1",
}
_ROLES = {
    "distance": "High is different.",
    "affinity": "High is alike.",
    "signed": "Positive is alike.",
    "other": "High is neither alike nor different.",
}


def check_explorable(n_nodes: int) -> None:
    """Refuse a graph whose page would be too large for a browser."""
    limits.check_limit(
        "nodes in the explorer", n_nodes, limits.EXPLORER_NODES, "use a frame range or a stride"
    )


def _packed(array: np.ndarray, dtype: str) -> dict[str, str]:
    data = zlib.compress(np.ascontiguousarray(array, f"<{dtype}").tobytes(), 3)
    return {"type": dtype, "data": base64.b64encode(data).decode()}


def jpeg(rgb: np.ndarray) -> bytes:
    """Encode a frame for the page."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _runs(runs: np.ndarray) -> dict[str, Any]:
    return {"values": _packed(runs[:, 0], "i4"), "lengths": _packed(runs[:, 1], "i4")}


def _level(result: Segmentation) -> dict[str, Any]:
    ids, colors = result.labels, color_ids(result)
    level: dict[str, Any] = {"count": result.n_segments, "segments": _packed(ids, "i4")}
    if result.refined_runs is not None:
        level["runs"] = spread(_runs, result.runs())
        ids = colors = result.ids  # Such a result has a background, so each id is its own colour.
    ids, first = np.unique(ids, return_index=True)
    return level | {"ids": _packed(ids, "i4"), "colors": _packed(color_index(colors[first]), "u1")}


def _explained(result: Segmentation) -> list[dict[str, Any]]:
    """Return what `explain_merge` says of every merge, or nothing if it refuses the result."""

    def columns(named: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
        return [{"name": name, "values": _packed(values, "f4")} for name, values in named.items()]

    def level(merges: Merges) -> dict[str, Any]:
        numbers: dict[str, int] = {}
        sentence = [numbers.setdefault(text, len(numbers)) for text in merges.sentences()]
        return {
            "floor": COST_FLOOR if merges.level == "supervoxels" else 0,
            "sentences": list(numbers),
            "sentence": _packed(np.array(sentence), "i4"),
            "cost": _packed(merges.cost, "f4"),
            "factors": columns(merges.factors),
            "typical": list(merges.typical.values()),
            # Rounded as they are shown, they take a fraction of the room.
            "chance": _packed(merges.chance.round(3), "f4"),
            "usual": _packed(merges.usual_chance.round(3), "f4"),
            "effects": columns({cue: odds.round(1) for cue, odds in merges.effects.items()}),
        }

    try:
        return list(map(level, explain_merges(result)))
    except InputError:
        return []


def _method(name: str, result: Segmentation) -> dict[str, Any]:
    """Describe every level of a result, with its colours, so that the page only looks them up."""
    method = {"name": name, "own": result.n_segments}
    if result.tree is not None and result.background is None:
        return method | {
            "explained": _explained(result),
            "named": levels if isinstance(levels := result.details.get("levels"), dict) else {},
            "absorptions": _packed(absorptions(result), "i4"),
            "heights": _packed(result.tree.heights, "f4"),
            "inRounds": "level_counts" in result.details,  # GBH's heights number its rounds.
            "colors": _packed(color_index(color_ranks(result)), "u1"),
        }
    others = [result.cut(n) for n in LEVELS if result.can_cut and n != result.n_segments]
    by_count = {
        level.n_segments: level for level in [*others, result] if level.graph is result.graph
    }
    return method | {"levels": [_level(by_count[count]) for count in sorted(by_count)]}


def _node_columns(graph: VideoGraph) -> list[dict[str, Any]]:
    columns = [(k, v) for k, v in graph.node_attributes.items() if v.ndim == 1 and k != "frame"]
    columns += zip(("L", "a", "b"), graph.node_values("lab").T, strict=True)
    columns.append(("speed", np.hypot(*graph.node_values("flow").T)))
    # Single precision would round a large id.
    return [
        {"name": name, "values": _packed(values, "f4" if values.dtype.kind == "f" else "f8")}
        for name, values in columns
    ]


def _edge_columns(graph: VideoGraph) -> list[dict[str, Any]]:
    columns = []
    for name, attribute in graph.edge_attributes.items():
        if attribute.values.ndim == 1 and len(attribute.values):
            values = np.full(graph.n_edges, np.nan)
            values[graph.base.mask(attribute.kind)] = attribute.values
            column = {"name": name, "kind": attribute.kind, "values": _packed(values, "f4")}
            column["meaning"] = f"{_MEANINGS.get(name, 'Your own')}. {_ROLES[attribute.role]}"
            columns.append(column | {"median": _packed(np.nanmedian(values)[None], "f4")})
    return columns


def footage_data(footage: Footage) -> dict[str, Any]:
    """Return what every page knows: the frames' size, numbers and pace, and the colours."""
    return {
        "height": int(footage.size[0]),
        "width": int(footage.size[1]),
        "aspect": footage.calibration.aspect or 1,
        "fps": playback_rate(footage.fps),
        "frameNumbers": footage.frame_numbers.tolist(),
        "palette": palette().tolist(),
        "tint": TINT,
        "largestId": LARGEST_ID,
    }


def graph_data(graph: VideoGraph, results: Mapping[str, Segmentation]) -> dict[str, Any]:
    """Return what a page needs to compare results on one built graph."""
    return {
        # At the video's size, so that a saved mask has the very pixels of `Segmentation.volume`.
        "nodeRuns": spread(lambda t: _runs(graph.pixels.node_runs(t)), range(graph.n_frames)),
        "frameOf": _packed(graph.frame, "i4"),
        "place": _packed(centroids(graph), "f4"),
        "edges": _packed(graph.edges, "i4"),
        "lengths": _packed(main_distance(graph), "f4"),
        "contact": _packed(contact(graph), "f4"),
        "nodeValues": _node_columns(graph),
        "edgeValues": _edge_columns(graph),
        "methods": [_method(str(name), result) for name, result in results.items()],
    }


def page_html(title: str, data: Mapping[str, Any], scripts: Sequence[str], sources: str) -> str:
    """Put the page together, with the `scripts` of its further tools.

    `sources` is the part of its content security policy that says what it may fetch.
    """

    def part(name: str) -> str:
        return resources.files("vidgraph.viz").joinpath(f"explorer_page/{name}").read_text("utf-8")

    return Template(part("page.html")).substitute(
        title=html.escape(title.encode(errors="replace").decode()),
        sources=sources,
        style=part("style.css"),
        script="\n".join(part(f"{name}.js") for name in (*_SCRIPTS, *scripts, "controls")),
        # No name in the data can then close its script element.
        data=json.dumps(data).replace("<", "\\u003c"),
    )


def write_explorer(
    results: Segmentation | Mapping[str, Segmentation], path: PathLike, title: str = "vidgraph"
) -> None:
    """Write a page on which to play the clip, compare results and ask why regions are joined.

    Parameters
    ----------
    results : Segmentation, or mapping from names
        All of one built graph.
    path : path
        An ``.html`` file.
    title : str

    Examples
    --------
    >>> import tempfile, vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> results = {name: vg.segment(graph, name) for name in ("agglomerative", "gbh")}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_explorer(results, f"{folder}/page.html")
    """
    named = {"segments": results} if isinstance(results, Segmentation) else dict(results)
    if len({id(result.graph) for result in named.values()}) != 1:
        raise InputError("the explorer needs at least one result, and all of the same graph")
    first = next(iter(named.values()))
    graph = first.graph
    if not graph.has_pixels:
        raise InputError(
            "the explorer needs a result on a built graph; hand-made graphs, and stored, long "
            "and tracked results, hold no pictures"
        )
    check_explorable(graph.n_nodes)
    check_output(path, graph.source_path)
    pictures = spread(lambda t: jpeg(graph.pixels.rgb(t)), range(graph.n_frames))
    data = footage_data(graph.pixels)
    clip = json.dumps([data["frameNumbers"], data["height"], data["width"]]).encode()
    data |= graph_data(graph, named) | {
        "frames": [f"data:image/jpeg;base64,{base64.b64encode(p).decode()}" for p in pictures],
        "key": hashlib.sha256(b"".join([clip, *pictures])).hexdigest(),  # of the browser's masks
        "command": mask_command(first),
        "tools": ["compare", "mask"],
        "firstTool": "compare",
    }
    write_text(path, page_html(title, data, ["png", "mask"], "img-src data:"), graph.source_path)
