"""Time and memory: by version, by stage, from file to file, and as the clip grows."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from unittest import mock

import av
import cv2
import numpy as np

import vidgraph as vg
from benchmarks.common import SETS, THIS_VERSION, seconds, timer_in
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
from vidgraph.video.pixels import to_grey, to_lab

# Each run is (width, height, frames, output). An output named cut-* is cut from the run before.
LONG_RUNS = [
    (854, 480, 3000, "labels.h5"),
    (96, 54, 3000, "labels.h5"),
    (96, 54, 30_000, "labels.h5"),
    *((854, 480, 900, name) for name in ("labels.h5", "cut-300.h5", "cut-300.npz")),
]
WARM_UP = ("--stop", 12, "--window", 8)  # enough to compile all that a long run needs
# A fresh, small process starts the command, since a child inherits its parent's peak memory.
LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen([sys.executable, "-m", "vidgraph", *sys.argv[1:]], stdout=2)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status > 0)
"""


def threads(count):
    return mock.patch.dict(os.environ, VIDGRAPH_THREADS=str(count))


def best(function):
    return 1000 * seconds(function, 5)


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


def stages(run):
    """Each stage of the default method on one core, and the share that is serial. Timed."""
    frames = np.asarray(next(run.clips("chen", stop=80)).video)
    with threads(1), serial_opencv:
        yield stage_table(frames)
    with threads(2):
        yield f"serial share: {serial_share(frames):.0%}"


def command_cost(checkout, n_frames, *arguments):
    """Return the time and peak memory of one vidgraph command, in the version at `checkout`."""
    start, command = time.perf_counter(), [sys.executable, "-c", LAUNCHER, *map(str, arguments)]
    cpu, peak = subprocess.check_output(command, cwd=checkout).split()
    wall = time.perf_counter() - start
    cost = {"seconds": wall, "CPU seconds": float(cpu), "peak MiB": int(peak) // 1024}
    return cost | {"frames a second": n_frames / wall}


def checkouts(run):
    return {"this": THIS_VERSION} | ({"earlier": run.earlier} if run.earlier else {})


def movie(run, frames, n_frames, size, rate=25, preset="superfast"):
    """Return the path of an H.264 file of this (width, height), and encode it the first time."""
    path = run.out / f"{size[0]}x{size[1]}-{n_frames}.mp4"
    if not path.exists():
        with av.open(unfinished := run.out / "unfinished.mp4", "w") as container:
            track = container.add_stream("libx264", rate, options={"preset": preset})
            track.codec_context.width, track.codec_context.height = size
            for frame in islice(frames, n_frames):
                container.mux(track.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            container.mux(track.encode())
        unfinished.rename(path)
    return path


def davis_frames(run):
    return chain.from_iterable(map(vg.read_video, run.files("davis/JPEGImages/480p/*")))


def full_hd_clip(run):
    """Enlarge DAVIS's clips, and encode them as a camera would, with B-frames and CABAC."""
    n_frames = run.frames(300)
    return movie(run, davis_frames(run), n_frames, (1920, 1080), 30, "veryfast"), n_frames


def speeds(name, times):
    """Compare (runs, versions, clocks) seconds, by the wall and by the processor."""
    (now, now_cpu), (before, before_cpu) = np.mean(times, axis=0)
    ratios = {"speed": before / now, "in CPU time": before_cpu / now_cpu}
    return {"input": name, "seconds": now, "earlier": before} | ratios


def versions(run):
    """The default method beside --earlier: from arrays to volumes, and from a 1080p file. Timed.

    The two take turns. Version 0.2.0 needs an older PyAV beside it:
    pip install --no-deps --target EARLIER "av<19.2".
    """
    if not run.earlier:
        yield "This part needs --earlier."
        return
    statement, rows = "vg.segment(frames, n_segments=100).volume()", []
    with timer_in(THIS_VERSION, statement) as this, timer_in(run.earlier, statement) as earlier:
        for name, options in SETS.items():
            times = []
            for clip in run.clips(name, **options):
                frames = np.asarray(clip.video)
                if not times:
                    this(frames), earlier(frames)  # They may compile more at this size.
                times += [[this(frames), earlier(frames)] for _ in range(2)]
            rows.append(speeds(name, times))
    clip, n_frames = full_hd_clip(run)
    with tempfile.TemporaryDirectory() as folder:

        def from_file(*options):
            for version, checkout in checkouts(run).items():
                output = Path(folder, f"{version}.h5")
                cost = command_cost(checkout, n_frames, "segment", clip, *options, "-o", output)
                yield cost["seconds"], cost["CPU seconds"]

        list(from_file(*WARM_UP))
        rows.append(speeds("1080p file", [list(from_file()) for _ in range(2)]))
    yield rows


def full_hd(run):
    """`vidgraph segment` on 300 frames of 1080p, from file to file, beside any --earlier. Timed."""
    (clip, n_frames), rows = full_hd_clip(run), []
    with tempfile.TemporaryDirectory() as folder:
        for version, checkout in checkouts(run).items():
            for output in (Path(folder, "labels.h5"), Path(folder, "overlay.mp4")):
                segment = partial(command_cost, checkout, n_frames, "segment", clip, "-o", output)
                segment(*WARM_UP)
                rows.append({"version": version, "output": output.suffix} | segment())
    yield rows


def endless(run, size):
    """Yield DAVIS's clips, over and over; if small, one shot that runs forward and back."""
    if size[0] > 100:
        frames = davis_frames(run)
    else:
        room = vg.read_video(run.data / "long/one-by-one-person-detection.mp4", scale=size[0] / 768)
        frames = (forward := list(room[: run.frames()])) + forward[::-1]
    yield from cycle(cv2.resize(frame, size) for frame in frames)


def long_video(run):
    """`vidgraph segment` and `cut` on up to 30,000 frames, beside any --earlier. Timed."""
    warm, rows = movie(run, endless(run, (854, 480)), 8, (854, 480)), []
    for version, checkout in checkouts(run).items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            outputs = "-o", folder / "warm.h5", "-o", folder / "warm.mp4"
            command_cost(checkout, 8, "segment", warm, "--window", 5, *outputs)  # It may compile.
            for *size, n_frames, output in LONG_RUNS:
                n_frames = run.frames(n_frames)
                if output.startswith("cut-"):
                    job = "cut", folder / "labels.h5", "-k", 300
                else:
                    job = "segment", movie(run, endless(run, size), n_frames, size)
                row = {"version": version, "input": f"{size[0]}x{size[1]}", "frames": n_frames}
                cost = command_cost(checkout, n_frames, *job, "-o", folder / output)
                rows.append(row | {"output": output} | cost)
    yield rows


def embedding_call(frames):
    graph = vg.build_graph(frames)
    affinity = graph.edge_values("affinity")
    return partial(vg.spectral_embedding, graph.n_nodes, graph.edges, affinity, 7)


def potts_call(frames):
    graph = vg.build_graph(frames)
    costs = np.abs(graph.node_values("lab")[:, :1] - np.linspace(0, 100, 8)) / 50
    return partial(vg.minimize_potts, costs, graph.edges, graph.edge_values("affinity"))


def method_call(name, frames):
    return lambda: vg.segment(frames, name).volume()


def growth_table(frames, repeats):
    """Time each method and solver on all the frames, and on three stretches of a tenth of them.

    So both hold the same scene. Times are CPU seconds on one thread, the least of a few runs.
    """
    calls = {name: partial(method_call, name) for name in vg.list_methods()}
    calls |= {"spectral_embedding": embedding_call, "minimize_potts": potts_call}
    n, rows = len(frames) // 10, []
    with threads(1):
        for name, prepare in calls.items():
            prepare(frames[:n])()  # It may compile.
            clips = [frames[t : t + n] for t in (n, 4 * n, 8 * n)] + [frames]
            *short, long = (seconds(prepare(clip), repeats, time.process_time) for clip in clips)
            times = {f"{n} frames (s)": np.mean(short), f"{10 * n} frames (s)": long}
            rows.append({"name": name} | times | {"growth": long / np.mean(short)})
    return rows


def growth(run):
    """How much longer each method and solver takes on ten times the frames."""
    clip = vg.sample_clip(20, (36, 64)) if run.trial else vg.sample_clip(100, (180, 320))
    yield growth_table(np.asarray(clip), 1 if run.trial else 2)


PARTS = (versions, stages, full_hd, long_video, growth)
