import av
import networkx as nx
import numpy as np
from hypothesis import strategies as st
from PIL import Image


@st.composite
def weighted_graphs(draw, max_nodes=12):
    """(n, edges, weights), often with zero weights and separate components."""
    n = draw(st.integers(1, max_nodes))
    possible = [(u, v) for u in range(n) for v in range(u + 1, n)]
    edges = draw(st.lists(st.sampled_from(possible), unique=True, max_size=3 * n)) if n > 1 else []
    weight = st.one_of(st.just(0.0), st.integers(0, 40).map(lambda k: k / 8))
    return n, np.array(edges, int).reshape(-1, 2), np.array([draw(weight) for _ in edges])


def as_networkx(n, edges, weights):
    network = nx.empty_graph(n)
    network.add_weighted_edges_from(
        (*pair, w) for pair, w in zip(edges.tolist(), weights, strict=True)
    )
    return network


def same_partition(a, b):
    a, b = np.ravel(a), np.ravel(b)
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def write_movie(
    path,
    frames,
    codec="libx264",
    pix_fmt="yuv420p",
    rate=25,
    pts=None,
    options=None,
    container=None,
):
    with av.open(str(path), "w", options=container or {}) as movie:
        track = movie.add_stream(codec, rate, options=options or {})
        cctx = track.codec_context
        cctx.height, cctx.width = frames[0].shape[:2]
        cctx.pix_fmt = pix_fmt
        for i, pixels in enumerate(frames):
            layout = "rgb24" if pixels.dtype == np.uint8 else "rgb48le"
            frame = av.VideoFrame.from_ndarray(np.array(pixels), layout)
            frame.pts = i if pts is None else int(pts[i])
            movie.mux(track.encode(frame))
        movie.mux(track.encode())
    return path


def write_frames(folder, frames, name="f{}.png"):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, 1):
        Image.fromarray(np.array(frame)).save(folder / name.format(number))
    return folder
