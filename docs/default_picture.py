"""Draw the README's picture: python docs/default_picture.py"""

from pathlib import Path

from matplotlib.figure import Figure

import vidgraph as vg

result = vg.segment(vg.sample_clip())
figure = Figure(figsize=(10, 3.75), layout="constrained")
left, right = figure.subplots(1, 2)
vg.plot.segments(result, ax=left).set_title("The default result: whole things")
vg.plot.graph(result.graph, edges=None, nodes=result, ax=right).set_title("Its graph, in one frame")
for axes in (left, right):
    axes.set_axis_off()
figure.savefig(Path(__file__).with_name("images") / "default.png", dpi=100)
