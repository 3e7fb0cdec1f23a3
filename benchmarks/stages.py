"""The time of each stage of the default method on one core, and the share that is serial.

python benchmarks/stages.py VIDEO
"""

import os
import sys
import time
import timeit
from unittest import mock

import numpy as np

import vidgraph as vg
from vidgraph.builder import default_quality
from vidgraph.cues.carrying import Frame, carry_contours
from vidgraph.cues.contours import learned_contours
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.cues.flow import flow_both_ways
from vidgraph.cues.light import light_jump
from vidgraph.cues.superpixels import contour_superpixels
from vidgraph.features.objectness import own_motion
from vidgraph.features.semantics import objectness, semantics
from vidgraph.features.standard import measure
from vidgraph.support.parallel import serial_opencv
from vidgraph.support.spreadsheets import markdown
from vidgraph.video.pixels import to_grey, to_lab


def best(function):
    return 1000 * min(timeit.repeat(function, number=1, repeat=5))


def stage_table(frames):
    graph = vg.build_graph(frames)
    pixels, result, counts = graph.pixels, vg.segment(graph), np.bincount(graph.frame)
    first, second = pixels.rgb(0), pixels.rgb(1)
    found, following = learned_contours(first), Frame(1, second, to_lab(second))
    bare = [measure(pixels, counts, []) for _ in range(5)]
    of_one_frame = {
        "contours of a key frame": lambda: learned_contours(first, default_quality(first.shape)),
        "carried contours": lambda: carry_contours(first, found, following, pixels.backward[0]),
        "superpixels": lambda: contour_superpixels(pixels.contours[0], to_lab(first), 400),
        "cuts and light": lambda: (is_scene_cut(first, second), light_jump(first, second)),
        "flow": lambda: flow_both_ways(to_grey(first), to_grey(second), "dis-fast"),
    }
    of_all_frames = {
        "attributes": lambda: measure(pixels, counts, []),
        "semantics and own motion": lambda: [
            f(g) for g in [bare.pop()] for f in (semantics, objectness, own_motion)
        ],
        "merging": lambda: vg.segment(graph),
        "volume": result.volume,
    }
    times = {name: best(call) for name, call in of_one_frame.items()}
    times |= {name: best(call) / len(frames) for name, call in of_all_frames.items()}
    return [{"stage": name, "ms a frame": ms} for name, ms in times.items()]


def serial_share(frames):
    """Return the share of the processor time that the calling thread spends, not the workers."""
    own, whole = time.thread_time(), time.process_time()
    vg.segment(frames).volume()
    return (time.thread_time() - own) / (time.process_time() - whole)


frames = np.asarray(vg.read_video(sys.argv[1], stop=80))
with mock.patch.dict(os.environ, VIDGRAPH_THREADS="1"), serial_opencv:
    print(markdown(stage_table(frames)))
with mock.patch.dict(os.environ, VIDGRAPH_THREADS="2"):
    print(f"serial share: {serial_share(frames):.0%}")
