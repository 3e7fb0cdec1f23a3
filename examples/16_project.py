# %% [markdown]
# # 16. A project on your own footage
#
# Take footage that you care about. **Find one way in which the default fails on it, mend that, and
# show whether your remedy works.** This page is the frame for that work. It runs as it is on
# generated stand-ins, so replace one piece at a time.
#
# ## 1. Film and label
#
# Film at least eight short clips of one kind: a pet, a street, a sport, a dish under a microscope.
# Ask before you film people. Save 10 to 30 frames of each as images, at about 400 pixels wide:
#
# ```sh
# mkdir -p footage/frames/park footage/truth/park
# ffmpeg -i park.mp4 -frames:v 20 -vf scale=400:-2 footage/frames/park/%03d.png
# ```
#
# Write down what counts as one thing. Is a shadow part of the ground? Then label three frames of
# each clip in a paint program, with a hard pencil. Give each thing one flat colour, the same in all
# three, and give the background one too; black is left unscored. Save each as a PNG with its
# frame's name, such as `footage/truth/park/010.png`. Do not trace a method's result, since such
# labels favour that method.
#
# Set most of the clips aside now, for the test. Look only at the others until step 5.

# %%
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np

import vidgraph as vg


def stand_in(seed):
    cells, labelled = vg.sample_cells(5, missed=0, seed=seed), np.array([0, 2, 4])
    video = vg.read_video(cells.frames[..., None])
    return vg.Clip(f"film {seed}", video, [cells.truth[labelled] + 1], labelled)


clips = list(map(stand_in, range(8)))  # Or your own: list(vg.read_dataset("chen", "footage"))
practice, test = clips[:2], clips[2:]

# %% [markdown]
# ## 2. Look
#
# Run the default, and name its worst kind of mistake. This command writes a page on which you can
# choose two nodes, and see why they were joined:
#
# ```sh
# vidgraph explore footage/frames/park -o park.html
# ```

# %%
graphs = [vg.build_graph(clip.video) for clip in practice]
clip, graph = practice[0], graphs[0]
result = vg.segment(graph)
vg.plot.side_by_side({"default": result}, frames=clip.annotated.tolist())
plt.show()

# %% [markdown]
# ## 3. Find what is to blame
#
# Three scores tell you where to work. The first is for a perfect grouping of the nodes: if it is
# low, mend the superpixels (lesson 4). The second is for the best level of the hierarchy: if it is
# far below the first, mend the weights or the algorithm. The third is for the default's own level:
# if it is far below the second, only the stopping rule is wrong.


# %%
def iou(volume):
    return vg.evaluate(volume, clip.truth)["iou"]


nodes = graph.paint(np.arange(graph.n_nodes))[clip.annotated]
levels = [result, *map(result.cut, (2, 5, 10, 20, 50, 100))]
by_level = [iou(level.volume()[clip.annotated]) for level in levels]
print(f"perfect grouping {iou(vg.best_grouping(nodes, clip.truth)):.2f}")
print(f"best level {max(by_level):.2f}")
print(f"own level {by_level[0]:.2f}")

# %% [markdown]
# ## 4. Try one idea
#
# | If you see | Try | Lesson |
# |---|---|---|
# | Things that look alike run together | A feature, such as motion or texture | 12 |
# | A thing comes back under a new label | Edges that skip frames, by `graph.with_edges` | 1, 14 |
# | One weak edge joins two things | Another linkage, or a multicut | 5, 6 |
# | Footage unlike everyday scenes | Weights learned from your practice clips | 15 |
# | Parts that no cue joins | A few seeds, and a count of how many it takes | 13 |
#
# Write down first what you expect, and by which score at which count you will judge. Here we learn
# the weights, and will judge by IoU at each method's own level.

# %%
truths = [dict(zip(each.annotated.tolist(), each.truth, strict=True)) for each in practice]
our_score = vg.fit_merge_score(graphs, truths, rounds=2)


@vg.register("project")
@dataclass(frozen=True, kw_only=True)
class Project:
    n_segments: int | None = None

    def segment(self, graph):
        return vg.segment(graph, score=our_score, n_segments=self.n_segments)


vg.check_segmenter("project", hand_made=False)

# %% [markdown]
# ## 5. Test once
#
# Freeze every number, and run the clips that you set aside. Compare with the default, and also with
# something simple that might do as well: here, average linkage on the plain distance. That has no
# stopping rule, so it is fairly judged only at a given count.

# %%
methods = {
    "default": "agglomerative",
    "simple": ("agglomerative", {"distance": "distance", "size_power": 0}),
    "ours": "project",
}
report = vg.benchmark(test, methods, counts=[None, 20])
for baseline in ("default", "simple"):
    for gap in report.difference("ours", baseline, "iou"):
        print(
            "against {baseline}, level {level}: {difference:+.2f}, from {low:+.2f} to {high:+.2f};"
            " better on {higher} of {clips} clips".format(**gap)
        )

ours = [row for row in report.rows if (row["method"], row["level"]) == ("ours", "own")]
name = min(ours, key=lambda row: row["iou"])["clip"]
worst = next(each for each in test if each.name == name)
shown = vg.build_graph(worst.video)
both = {"default": vg.segment(shown), "ours": vg.segment(shown, "project")}
vg.plot.side_by_side(both, frames=worst.annotated.tolist())
plt.show()

# %% [markdown]
# The figure shows the clip on which our idea scores worst. `report.write("results")` saves every
# table.
#
# ## 6. Report
#
# Hand in this notebook, your footage, and three pages. An idea that fails, with a fair test and a
# reason, earns as much as one that works.
#
# | Part | It is complete when | Share |
# |---|---|---|
# | The failure | A picture shows it, and step 3 says what is to blame | 20% |
# | The idea | It is stated as a graph problem, and worked by hand on six nodes | 25% |
# | The code | It passes `check_segmenter`, and the notebook runs from the top | 20% |
# | The test | It has unseen clips, a simple baseline, intervals, and all that you tried | 25% |
# | The limits | The worst clip is shown and explained | 10% |
