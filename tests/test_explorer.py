"""The explorer, driven in a browser by real keys, clicks and touches."""

import base64
import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from helpers import write_movie
from PIL import Image

import vidgraph as vg
from vidgraph.graph.runs import encode
from vidgraph.methods.explaining import explain_merge
from vidgraph.results.overlay import result_pictures
from vidgraph.video.calibration import Calibration

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
HOSTILE = "<img src=x onerror=alert(1)>"
CUP, SKY = (54, 34), (8, 20)  # Pixels of the sample clip, as (y, x).


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program and not os.environ.get("VIDGRAPH_TEST_ALL"):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Open an address, a page, or the explorer of results. It may not complain, or go elsewhere."""
    problems, pages = [], []

    def open_page(what, **device):
        path = tmp_path / "page.html"
        if not isinstance(what, str) and what != path:
            vg.write_explorer(what, path)
        address = what if isinstance(what, str) else path.as_uri()
        pages.append(page := browser.new_page(**device))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda p: "status of 400" in str(p) or problems.append(p))
        page.on("request", lambda r: r.url.startswith(("data:", address)) or problems.append(r))
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


@pytest.fixture(scope="module")
def results(graph):
    names = ("agglomerative", "spectral", "gbh")
    return {name: vg.segment(graph, name, n_segments=12) for name in names}


def first(page, selector):
    return page.locator(selector).first


def spot(page, pixel, size=(80, 120)):
    box = first(page, ".view").bounding_box()
    y, x = (np.add(pixel, 0.5) / size * (box["height"], box["width"])).tolist()
    return {"x": x, "y": y}


def click(page, *pixels, size=(80, 120)):
    for pixel in pixels:
        first(page, ".view").click(position=spot(page, pixel, size))


def table(page, selector="#values"):
    """Return a table as {column: {row: text}}."""
    rows = [line.split("\t") for line in page.inner_text(selector).splitlines() if "\t" in line]
    columns = enumerate(rows[0][1:] if rows else [], 1)
    return {heading: {row[0]: row[i] for row in rows[1:]} for i, heading in columns}


def picture(page, panel=0):
    url = page.locator(".view").nth(panel).evaluate("view => view.toDataURL()")
    return Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB")


def assert_shows(page, result, panel=0):
    expected = next(result_pictures(result, [0])).astype(int)
    shown = np.asarray(picture(page, panel).resize(expected.shape[1::-1], Image.NEAREST))
    inside = (expected < 255).any(axis=2)  # The page's outlines are thinner.
    assert (np.abs(shown - expected).max(axis=2)[inside] < 32).mean() > 0.98  # Its frames are JPEG.


def test_names_stay_text_and_frames_keep_their_numbers(frames, tmp_path, cli, visit):
    movie = write_movie(tmp_path / f"{HOSTILE}.mp4", frames)
    assert cli("explore", movie, "--start", 2, "--stride", 2, "-o", tmp_path / "page.html")[0] == 0
    page = visit(tmp_path / "page.html")
    assert page.inner_text("h1") == page.title() == movie.name
    assert page.inner_text("#frame-text") == "frame 2 of 2–6"
    page.click("#play")
    page.wait_for_selector("#frame-text:has-text('frame 4 ')")


def test_everything_works_by_keyboard(results, graph, visit):
    page = visit(results)
    press = page.keyboard.press
    swallowed = "key => !document.body.dispatchEvent(new KeyboardEvent('keydown', key))"
    assert not page.evaluate(swallowed, {"key": "F5", "bubbles": True, "cancelable": True})
    for key in ("Tab", "Tab", "Tab", "ArrowRight"):
        press(key)
    assert int(first(page, ".count").input_value()) > 12
    to_picture = ["Tab"] * first(page, ".named").locator("button").count()
    for key in ("Tab", "Enter", *to_picture, "Enter", "ArrowLeft", "Space"):
        press(key)
    assert page.get_by_role("application", name="12 segments of agglomerative").count() == 1
    a, b = (int(table(page)[end]["node"]) for end in "AB")
    assert a == graph.node_at(0, 40, 60)
    assert graph.to_networkx().has_edge(a, b)
    assert "A–B edge" in table(page, "#cues")
    press("PageDown")
    assert page.inner_text("#frame-text").startswith("frame 1 ")
    for key in ("Escape", "Tab", "Tab", "End"):
        press(key)
    assert not table(page)
    assert page.inner_text("#frame-text").startswith("frame 7 ")


def test_two_taps_on_a_phone(results, graph, visit):
    page = visit({HOSTILE * 5: results["agglomerative"]}, **PHONE)
    for pixel in (CUP, SKY):
        first(page, ".view").tap(position=spot(page, pixel))
    assert list(table(page)) == ["A", "B"]
    assert "B's segment, below, spans frames 0 to 7" in page.inner_text("#strip-text")
    assert f"{HOSTILE}: A and B are apart here. They join at" in page.inner_text("#answers")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.tap("#clear")
    first(page, ".view").tap(position=spot(page, CUP))
    assert list(table(page)) == ["A"]
    page.evaluate("scrollTo(0, 0)")
    chart = page.locator("#timeline").bounding_box()
    assert chart["y"] + chart["height"] < 600


def test_the_answers_are_those_of_the_library(results, graph, visit):
    page = visit(results)
    click(page, CUP, SKY)
    a, b = graph.node_at(0, *CUP), graph.node_at(0, *SKY)
    for metric in ("geodesic", "minimax"):
        expected = vg.distances_from(graph, a, metric=metric)[b]
        assert float(table(page)["B"][f"{metric} distance"]) == pytest.approx(expected, rel=0.01)
    assert table(page, "#cues")["× edge"]["distance"] == table(page)["B"]["minimax distance"]
    steps = len(vg.shortest_path(graph, a, b)) - 1
    assert f"The geodesic path has {steps} edges" in page.inner_text("#paths")

    count = int(re.search(r"join at (\d+)", page.inner_text("#answers"))[1])
    joined, apart = (results["agglomerative"].cut(n).labels for n in (count, count + 1))
    assert joined[a] == joined[b] and apart[a] != apart[b]
    between = (np.sort(apart[graph.edges_of("spatial")]) == sorted(apart[[a, b]])).all(axis=1)
    boundary, length = (graph.edge_values(k, "spatial")[between] for k in ("boundary", "length"))
    shown = float(table(page, "#cues")["merge"]["boundary"])
    assert shown == pytest.approx(np.average(boundary, weights=length), rel=0.01)

    for method, words in {"spectral": "do not nest", "gbh": "in round"}.items():
        first(page, ".method").select_option(label=method)
        assert words in page.inner_text("#answers")
    page.click(
        "#timeline", position={"x": page.locator("#timeline").bounding_box()["width"] - 9, "y": 9}
    )
    area = (results["gbh"].volume()[7] == results["gbh"].labels[a]).sum()
    assert f"has {area:,} here" in page.inner_text("#strip-text")


def test_the_page_says_what_decided_a_merge(graph, visit):
    page = visit(result := vg.segment(graph))
    assert first(page, ".named [aria-pressed=true]").inner_text().startswith("things")
    nodes = graph.paint(np.arange(graph.n_nodes), 0)
    pairs, supervoxel = graph.subgraph(0).edges, result.cut("supervoxels").labels
    u, v = pairs[supervoxel[pairs[:, 0]] == supervoxel[pairs[:, 1]]][0]
    neighbours = [np.argwhere(nodes == node)[(nodes == node).sum() // 2] for node in (u, v)]
    for level, pixels in {"forced": (CUP, SKY), "supervoxels": neighbours}.items():
        page.click("#clear")
        click(page, *pixels)
        why = explain_merge(result, *(int(table(page)[end]["node"]) for end in "AB"))
        assert why.level == level and why.sentence in page.inner_text("#answers")
        shown = {cue: float(odds) for cue, odds in table(page, ".effects")["log odds"].items()}
        assert shown == pytest.approx({cue: why.effects[cue] for cue in shown}, abs=0.051)
        assert next(iter(why.effects)) in shown
        for side in why.sides:
            assert f"{graph.node_values('area')[side].sum():,} pixels" in page.inner_text(".sides")
    factors = [float(text) for text in table(page, ".cost")["this merge"].values()]
    assert factors == pytest.approx([*why.factors.values(), why.cost], rel=0.01)
    assert "High is alike" in page.inner_text("#cues")
    page.click(".sides")
    assert first(page, ".count").input_value() == str(why.n_segments + 1)


def test_the_count_is_kept_and_levels_are_coloured_as_in_overlays(results, visit):
    page = visit(results)
    assert first(page, ".named [aria-pressed=true]").inner_text().endswith(": 12")
    assert first(page, ".level-text").inner_text() == "segments in the whole clip"
    first(page, ".count").fill("55")
    page.keyboard.press("Enter")
    first(page, ".method").select_option(label="spectral")
    assert_shows(page, results["spectral"].cut(50))
    first(page, ".method").select_option(label="agglomerative")
    page.select_option("#beside", label="gbh")
    assert_shows(page, results["agglomerative"].cut(55))
    assert_shows(page, results["gbh"].cut(55), panel=1)


def test_a_count_can_be_typed_during_play(results, visit):
    page = visit(results["agglomerative"])
    page.click("#play")
    first(page, ".count").fill("3")
    shown = page.inner_text("#frame-text")
    page.locator("#frame-text").filter(has_not_text=shown).wait_for()
    page.keyboard.type("4\n")
    assert page.get_by_role("application", name="34 segments").count() == 1


def test_the_pointer_is_outlined_and_leaves_nothing_behind(own_graph, visit):
    own_graph.set_node_values(HOSTILE, np.full(own_graph.n_nodes, 1500.25))
    page = visit(vg.segment(own_graph))
    seen = [picture(page)]
    first(page, ".view").hover(position=spot(page, CUP))
    assert table(page)["pointer"][HOSTILE] == "1,500.25"
    assert picture(page) not in seen
    page.hover("h1")
    assert not table(page) and picture(page) in seen
    for control, label in (("#paint", "speed"), ("#edges", "boundary"), ("#edges", "overlap")):
        page.select_option(control, label=label)
        assert picture(page) not in seen
        seen.append(picture(page))


def test_no_path_crosses_a_cut_and_pixels_keep_their_shape(graph, visit):
    pixels = replace(graph.pixels, calibration=Calibration(aspect=2.0))
    cut = vg.VideoGraph(graph.frame, graph.edges_of("spatial"), pixels)
    for name in ("y", "x", "lab", "flow"):
        cut.set_node_values(name, graph.node_values(name))
    cut.set_edge_values("distance", graph.edge_values("distance", "spatial"))
    page = visit(vg.segment(cut))
    box = first(page, ".view").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(3, rel=0.01)
    click(page, CUP)
    page.keyboard.press("PageDown")
    click(page, CUP)
    assert "No merge ever joins them" in page.inner_text("#answers")
    assert "No path links A and B" in page.inner_text("#paths")


def test_a_background_is_bare_and_fine_outlines_show(graph, truth, visit):
    ids = 300 * (truth.astype(int) - 1)
    labels = 300 * graph.pool(np.eye(4)[truth - 1]).argmax(axis=1)
    runs = [encode(frame) for frame in np.roll(ids, 6, axis=2)]
    both = {
        "nodes": vg.Segmentation(graph, labels, background=0),
        "fine": vg.Segmentation(graph, labels, background=0, runs=runs),
    }
    page = visit(both)
    page.select_option("#beside", label="fine")
    for panel, result in enumerate(both.values()):
        assert_shows(page, result, panel)
    click(page, SKY, (8, 110))
    assert "both background" in page.inner_text("#answers")


def save_mask(page, folder):
    with page.expect_download() as saved:
        page.click("#save")
    saved.value.save_as(path := folder / saved.value.suggested_filename)
    return path


def run_shown_command(page, cli):
    """Let a real shell part the command into words."""
    script = "vidgraph() { printf '%s\\0' \"$@\"; }; " + page.inner_text("#command")
    words = subprocess.run(["sh", "-c", script], capture_output=True, check=True).stdout
    assert cli(*words.decode().split("\0")[:-1])[::2] == (0, [])


@pytest.mark.skipif(os.name == "nt", reason="it needs a POSIX shell, and such a file name")
@pytest.mark.parametrize(
    "reading", [{"start": 3}, {"start": 1, "stop": 7, "stride": 2}, {"scale": 0.73}], ids=str
)
def test_the_shown_command_runs_as_it_is(reading, frames, tmp_path, cli, visit, monkeypatch):
    movie = write_movie(tmp_path / """-it's  "$HOME" `a`.mp4""", frames)
    options = [f"--{name}={value}" for name, value in reading.items()]
    assert cli("explore", movie, *options, "-m", "gbh", "-o", tmp_path / "page.html")[0] == 0
    page = visit(tmp_path / "page.html", permissions=["clipboard-read", "clipboard-write"])
    (downloads := tmp_path / "downloads").mkdir()
    monkeypatch.chdir(downloads)
    page.select_option("#tool", "mask")
    masks = {}
    for frame, pixel, number in (("1", CUP, "1"), ("2", SKY, "7")):
        page.fill("#frame", frame)
        page.fill("#object", number)
        click(page, pixel)
        masks[int(page.inner_text("#frame-text").split()[1])] = save_mask(page, downloads)
    page.click("#copy")
    assert page.evaluate("navigator.clipboard.readText()") == page.inner_text("#command")
    run_shown_command(page, cli)

    written = downloads / f"{movie.stem}-masks"
    assert vg.read_labels(written).shape == vg.read_video(movie, **reading).shape[:3]
    for number, path in masks.items():
        assert re.findall(r"\d+", path.name) == [str(number)]
        drawn, result = vg.read_labels(path), vg.read_labels(written / f"{number:05d}.png")
        assert ((result == drawn.max()) == (drawn > 0)).all()


def test_no_work_on_masks_is_lost(clip_file, tmp_path, visit):
    result = vg.segment(vg.build_graph(clip_file, 60, working_pixels=40 * 60), n_segments=9)
    segments, cat = result.volume()[2], (28, 74)
    expected = (segments == segments[CUP]) + 254 * (segments == segments[cat])
    page = visit(result)
    page.select_option("#tool", "mask")
    page.fill("#frame", "2")
    click(page, SKY, SKY, CUP)  # The second click takes the sky out again.
    page.fill("#object", "255")
    click(page, cat)
    assert page.inner_text("#problem") == "An object's number is from 1 to 254."
    page.fill("#object", "254")
    click(page, cat)

    page.fill("#frame", "3")
    assert page.is_disabled("#save")
    click(page, CUP, SKY)
    page.fill("#frame", "2")
    page.click("#clear")
    assert page.is_disabled("#save")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    page.click("#undo")
    assert (vg.read_labels(before := save_mask(page, tmp_path))[0] == expected).all()
    assert "Not yet saved as drawn: frame 3." in page.inner_text("#answers")

    # Under its old name, the browser would save a changed mask as "name (1)".
    click(page, SKY)
    assert "frames 2, 3." in page.inner_text("#answers")
    after = save_mask(page, tmp_path)
    assert after != before and page.inner_text("#command").endswith(f"--mask 2 {after.name}")
    page.keyboard.press("Control+z")
    assert save_mask(page, tmp_path) == before
    page.click("#redo")
    assert save_mask(page, tmp_path) == after


def test_the_source_is_never_replaced(clip_file):
    before = clip_file.read_bytes()
    with pytest.raises(vg.InputError, match="clip.npy"):
        vg.write_explorer(vg.segment(clip_file, n_superpixels=20), clip_file)
    assert clip_file.read_bytes() == before


@contextmanager
def serving(*arguments):
    """Run the real command, and end it without warning, as a crash would."""
    command = [sys.executable, "-m", "vidgraph", "explore", "--serve", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def settled(page):
    page.wait_for_selector("#stage[aria-busy=false]")
    return page.inner_text("#answers")


def drag(page, *pixels):
    box = first(page, ".view").bounding_box()
    for i, at in enumerate(spot(page, pixel) for pixel in pixels):
        page.mouse.move(box["x"] + at["x"], box["y"] + at["y"], steps=3)
        if not i:
            page.mouse.down()
    page.mouse.up()


def written(page, path):
    page.click("#write")
    assert "The result is written to" in settled(page)
    return vg.read_labels(path)


def test_mark_see_correct_reopen_and_replay(frames, truth, tmp_path, cli, visit, monkeypatch):
    monkeypatch.chdir(tmp_path)
    movie, masks = write_movie(tmp_path / "it's.mp4", frames), tmp_path / "out/objects"
    with serving(movie, "--start", 1, "--superpixels", 120, "-o", "out") as address:
        page = visit(address)
        settled(page)
        bare = picture(page)
        click(page, CUP)
        page.click("text=New object")
        page.select_option("#gesture", "box")
        ys, xs = np.nonzero(truth[1] == 3)
        drag(page, (ys.min(), xs.min()), (ys.max(), xs.max()))
        assert "has 2 objects, from 2 marks" in settled(page)
        assert picture(page) != bare
        marked = written(page, masks)
        for ours, true in ((marked == i, truth[1:] == i + 1) for i in (1, 2)):
            assert (ours & true).sum() / (ours | true).sum() > 0.7

        page.select_option("#gesture", "stroke")
        page.fill("#frame", "4")
        page.click("#ids >> text=Object 1")
        drag(page, SKY, (8, 30))
        first(page, ".view").click(position=spot(page, (75, 110)), button="right")
        assert "from 4 marks" in settled(page)
        corrected = written(page, masks)
        assert (marked[4][SKY], corrected[4][SKY]) == (0, 1)
        page.click("#undo")
        page.keyboard.press("Control+z")
        assert "not yet written" in settled(page)
        assert (written(page, masks) == marked).all()

        page.select_option("#tool", "classes")
        drag(page, SKY, (8, 100))
        page.click("text=New class")
        click(page, CUP)
        assert "has 2 classes" in settled(page)
        classes = written(page, "out/classes.h5")
        assert classes.all() and (classes[0][SKY], classes[0][CUP]) == (1, 2)
        page.click("#least-sure")
        number = page.inner_text("#frame-text").split()[1]
        assert f"frame {number} is the least sure" in page.inner_text("#strip-text")
        page.close()

    with serving(movie, "-o", "out") as address:  # The file has the other options.
        page = visit(address, **PHONE)
        assert "from 2 marks" in settled(page)
        for _ in range(2):
            page.tap("#redo")
        assert "from 4 marks" in settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        run_shown_command(page, cli)
        assert (vg.read_labels("it's-masks") == corrected).all()


def test_merge_and_split_a_stored_result(clip_file, tmp_path, visit):
    result = vg.segment(clip_file, n_superpixels=60)
    vg.write_result(result, stored := tmp_path / "stored.h5")  # It holds no graph, and no frames.
    with serving(stored, "-o", out := tmp_path / "edited.npz") as address:
        page = visit(address)
        settled(page)
        page.fill("#base-count", "9")
        page.keyboard.press("Enter")
        assert "has 9 segments" in settled(page)
        click(page, CUP)
        page.fill("#frame", "3")
        click(page, SKY)
        assert "has 8 segments, after 1 edit" in settled(page)
        page.select_option("#edit", "split")
        click(page, SKY)
        assert "has 9 segments, after 2 edits" in settled(page)
        nine = result.cut(9)
        cup, sky = nine.volume()[0][CUP], nine.volume()[3][SKY]
        assert (written(page, out) == nine.merge(cup, sky).split(cup).volume()).all()
        page.click("#clear")
        assert f"has {result.n_segments} segment" in settled(page)
