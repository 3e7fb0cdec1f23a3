"""The served explorer with no browser: its session, its file of work, and its refusals."""

import http.client
import json
import threading
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidgraph as vg
from vidgraph.graph.runs import decode
from vidgraph.viz.server import LARGEST_REQUEST, make_explorer_server
from vidgraph.viz.session import Session
from vidgraph.viz.work import History, Step, object_prompts

CUP, SKY = [54, 34], [8, 20]


def mark(kind, id, *pixels, frame=0):
    return {"kind": kind, "id": id, "places": [[frame, *pixel] for pixel in pixels]}


@pytest.fixture(scope="module")
def results(graph):
    return {"default": vg.segment(graph, n_segments=9)}


@pytest.fixture
def session(results, tmp_path):
    return Session(results, tmp_path / "out")


def test_the_answers_are_those_of_the_library(session, graph, truth):
    preview = decode(session.add("objects", mark("click", 7, CUP)), truth.shape[1:])
    expected = vg.propagate(graph, points=[(0, *CUP, 7)]).volume()
    assert (session.answer("objects").volume() == expected).all()
    assert preview[*CUP] == 7 and (preview == expected[0]).mean() > 0.98
    preview = decode(session.add("objects", mark("click", 7, SKY, frame=5)), truth.shape[1:])
    assert preview[*SKY] == 7 and (preview[expected[5] == 7] == 7).mean() > 0.9

    for step in (mark("click", 4, CUP), mark("click", 9, SKY, frame=2)):
        session.add("classes", step)
    spread = vg.spread_labels(graph, {graph.node_at(0, *CUP): 4, graph.node_at(2, *SKY): 9})
    assert (session.answer("classes").labels == spread.labels).all()
    unsure = 1 - graph.paint(spread.details["confidence"])
    assert session.doubt("classes") == pytest.approx(unsure.sum(axis=(1, 2)), rel=1e-3)


@given(st.lists(st.sampled_from(["split", "split", "clear", "undo", "redo"])))
def test_undo_and_redo_walk_through_the_states(actions):
    history, states, at = History(), [()], 0
    for i, action in enumerate(actions):
        if action == "undo":
            history, at = history.back(), max(at - 1, 0)
        elif action == "redo":
            history, at = history.forward(), min(at + 1, len(states) - 1)
        else:
            history = history.after(step := Step(action, id=i))
            states[at + 1 :], at = [() if action == "clear" else (*states[at], step)], at + 1
        assert history.active == states[at]


def test_the_later_mark_of_a_pixel_wins(graph):
    click, stroke = Step("click", ((0, 9, 9),), 1), Step("stroke", ((0, 9, 2), (0, 9, 20)), 2)
    assert object_prompts([stroke, click], graph.pixels)["points"] == [(0, 9, 9, 1)]
    assert object_prompts([click, stroke], graph.pixels)["points"] == []


@pytest.mark.parametrize(
    ("tool", "step"),
    [
        ("objects", None),
        ("objects", mark("click", 255, CUP)),
        ("objects", mark("click", True, CUP)),
        ("objects", mark("click", 1, [80, 0])),
        ("objects", mark("click", 1, [1.5, 0])),
        ("objects", mark("click", 1, CUP, frame=8)),
        ("objects", mark("box", 0, SKY, CUP)),
        ("objects", mark("stroke", 1, CUP) | {"places": [[0, *CUP], [1, *SKY]]}),
        ("objects", mark("click", 1, CUP) | {"colour": "red"}),
        ("classes", mark("click", 0, CUP)),
        ("classes", mark("box", 1, SKY, CUP)),
        ("segments", {"kind": "merge", "places": [[0, *CUP], [0, *CUP]]}),
        ("segments", {"kind": "level", "method": "other", "count": 3}),
        ("brush", mark("click", 1, CUP)),
    ],
)
def test_a_bad_step_changes_nothing(session, tool, step):
    session.add("classes", mark("click", 1, SKY))
    work, saved = session.work, session.path.read_bytes()
    with pytest.raises(vg.InputError):
        session.add(tool, step)
    assert session.work is work and session.path.read_bytes() == saved


def test_no_file_is_lost(session, results, graph, tmp_path):
    session.add("classes", mark("click", 1, SKY))
    second = Session(results, session.output)
    second.add("classes", mark("click", 2, CUP))
    with pytest.raises(vg.VidgraphError, match="another program has changed it"):
        session.undo("classes")
    assert Session(results, session.output).answer("classes").ids.tolist() == [1, 2]

    (mine := tmp_path / "out/classes.h5").write_text("mine")
    with pytest.raises(vg.InputError, match="would be replaced"):
        second.write("classes")
    assert mine.read_text() == "mine"
    mine.unlink()
    with pytest.raises(vg.InputError, match="another video"):
        Session({"part": vg.segment(graph.subgraph(range(3)))}, session.output)
    cut_short = session.path.read_text()[:-9]
    for text, reason in (("{}", "not a file of"), (cut_short, "cannot be read")):
        session.path.write_text(text)
        with pytest.raises(vg.InputError, match=reason):
            Session(results, session.output)
        assert session.path.read_text() == text


def test_edits_keep_the_level_that_they_started_from(session, results):
    session.add("segments", {"kind": "merge", "places": [[0, *CUP], [3, *SKY]]})
    reopened = Session({"default": results["default"].cut(30)}, session.output)
    assert (reopened.answer("segments").labels == session.answer("segments").labels).all()


def test_a_file_of_work_chooses_no_output(clip_file, tmp_path, cli):
    result = vg.segment(vg.read_video(clip_file, stop=2), n_superpixels=40)
    options = {"stop": "2", "n_superpixels": "40", "box_table": str(tmp_path / "boxes.csv")}
    session = Session({"": result}, tmp_path / "masks.npz", options)
    session.add("objects", mark("click", 1, CUP))
    replay = ("propagate", clip_file, "--prompts", session.path, "-o", tmp_path / "masks.npz")
    assert cli(*replay)[0] == 0
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"clip.npy", "masks.npz", "masks.npz.work.json"}
    status, _, [error] = cli(*replay, "--stop", 3)
    assert status == 1 and "other reading options" in error


def test_the_server_answers_its_own_page_alone(session):
    server, address = make_explorer_server(session, "clip")
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    url, step = urlsplit(address), json.dumps(mark("click", 1, CUP))

    def status(path, body=None, **headers):
        connection = http.client.HTTPConnection(url.netloc)
        headers = {"Content-Type": "application/json"} | headers
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            assert response.status == 200 or json.load(response)["error"]
            return response.status

    try:
        assert server.socket.getsockname()[0] == url.hostname == "127.0.0.1"
        add = f"{url.path}classes/add"
        assert status(add, step, Origin=f"http://{url.netloc}") == status(url.path) == 200
        saved = session.path.read_bytes()
        assert status("/") == status(add.swapcase(), step) == 403
        assert status(url.path, Host="other.test") == status(add, step, Origin="null") == 403
        assert status(add, step, **{"Content-Type": "text/plain"}) == 415
        assert status(add, **{"body": "", "Content-Length": str(LARGEST_REQUEST + 1)}) == 413
        assert status(add, step[:-1]) == status(add, "[]") == status(f"{url.path}pictures/8") == 400
        assert session.path.read_bytes() == saved and session.version == 1
    finally:
        server.shutdown()
