"""The explorer's server: a `Session` behind the page, for one browser on this machine."""

import logging
import secrets
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import flask
import numpy as np
from werkzeug.exceptions import Forbidden, HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from vidgraph.graph.runs import encode
from vidgraph.results.overlay import color_index
from vidgraph.support.checks import check_count
from vidgraph.support.errors import VidgraphError
from vidgraph.support.parallel import stream
from vidgraph.video.pixels import to_rgb
from vidgraph.viz.commands import propagate_command
from vidgraph.viz.explorer import footage_data, graph_data, jpeg, page_html
from vidgraph.viz.session import Session
from vidgraph.viz.work import stroke_width

HOST = "127.0.0.1"
LARGEST_REQUEST = 2**18  # bytes; the longest stroke needs half of it
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # The address holds the token.
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_BLOCK, _BLOCKS_KEPT = 16, 32  # A movie is slow to seek in, so its frames are read in blocks.
_NO_GRAPH = dict.fromkeys(("frameOf", "edges", "nodeValues", "edgeValues", "methods"), ())


def make_explorer_server(session: Session, title: str, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """Return a server that is ready to ``serve_forever``, and its secret address."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # It would print each address.
    app, token = flask.Flask(__name__, static_folder=None), secrets.token_urlsafe(24)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.register_blueprint(_routes(session, title), url_prefix=f"/{token}")
    server = make_server(HOST, port, app, threaded=True)
    host = f"{HOST}:{server.server_port}"

    @app.before_request
    def refuse_strangers() -> None:
        # Any web site can make a browser call this machine, under the site's name or as its origin.
        headers, given = flask.request.headers, flask.request.path[1 : len(token) + 1]
        if not (
            headers.get("Host") == host
            and headers.get("Origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(given.encode(), token.encode())
        ):
            raise Forbidden("open the address that vidgraph printed")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(HTTPException, lambda e: ({"error": e.description}, e.code))
    app.register_error_handler(VidgraphError, lambda e: ({"error": str(e)}, 400))
    return server, f"http://{host}/{token}/"


def _routes(session: Session, title: str) -> flask.Blueprint:
    routes, picture = flask.Blueprint("explorer", __name__), _pictures(session)
    data = _page_data(session)

    def checked(t: int) -> int:
        check_count("the frame", t, 0, len(session.footage) - 1)
        return t

    def status(tool: str) -> dict[str, Any]:
        version, history = session.version, session.history(tool)
        return {
            "version": version,
            "steps": [step.to_json() for step in history.active],
            "canUndo": bool(history.done),
            "canRedo": bool(history.undone),
            "written": session.is_written(tool),
            "outputs": list(map(str, session.outputs(tool))),
        }

    @routes.get("/")
    def page() -> str:
        begun = [tool for tool in session.tools if session.history(tool).done]
        opening = {"firstTool": (begun or session.tools)[0]}
        return page_html(
            title, data | opening, ["served"], "img-src 'self' data:; connect-src 'self'"
        )

    @routes.get("/pictures/<int:t>")
    def frame_picture(t: int) -> flask.Response:
        return flask.Response(picture(checked(t)), mimetype="image/jpeg")

    routes.get("/<tool>/status")(status)

    @routes.get("/<tool>/answer")
    def whole_clip(tool: str) -> dict[str, Any]:
        answer, doubt = session.answer(tool), session.doubt(tool)
        return {
            "count": 0 if answer is None else len(np.setdiff1d(answer.labels, 0)),
            "doubt": None if doubt is None else doubt.round().tolist(),
        }

    @routes.get("/<tool>/answer/<int:t>")
    def one_frame(tool: str, t: int) -> dict[str, Any]:
        answer, t = session.answer(tool), checked(t)
        if answer is None:
            return _frame_json(encode(np.zeros(session.footage.size, int)))
        return _frame_json(next(answer.runs([t])))

    @routes.post("/<tool>/add")
    def add(tool: str) -> dict[str, Any]:
        preview = session.add(tool, flask.request.get_json())
        return status(tool) | {"preview": None if preview is None else _frame_json(preview)}

    @routes.post("/<tool>/<any(undo, redo, write):action>")
    def act(tool: str, action: str) -> dict[str, Any]:
        flask.request.get_json()  # So that the limit on size holds here too.
        getattr(session, action)(tool)
        return status(tool)

    return routes


def _frame_json(runs: np.ndarray) -> dict[str, Any]:
    ids = np.unique(runs[:, 0])
    colors = dict(zip(ids.tolist(), color_index(ids).tolist(), strict=True))
    return {"values": runs[:, 0].tolist(), "lengths": runs[:, 1].tolist(), "colors": colors}


def _page_data(session: Session) -> dict[str, Any]:
    footage, graph = session.footage, session.graph
    replay = footage.path and propagate_command(footage.path, "--prompts", session.path.absolute())
    return (
        footage_data(footage)
        | (_NO_GRAPH if graph is None else graph_data(graph, session.results))
        | {
            "frames": [f"pictures/{t}" for t in range(len(footage))],
            "tools": session.tools + ([] if graph is None else ["compare"]),
            "bases": [
                {"name": name, "own": result.n_segments, "canCut": result.can_cut}
                for name, result in session.results.items()
            ],
            "strokeWidth": stroke_width(footage),
            "workFile": str(session.path),
            "command": replay,
        }
    )


def _pictures(session: Session) -> Callable[[int], bytes]:
    """Return the function that gives a frame as JPEG; with no video and no graph, it is grey."""
    if (video := session.video) is None:
        graph, grey = session.graph, np.full((8, 8, 3), 128, np.uint8)
        return lambda t: jpeg(grey if graph is None else graph.pixels.rgb(t))
    lock = threading.Lock()

    @lru_cache(_BLOCKS_KEPT)
    def block(i: int) -> list[bytes]:
        frames = video[i * _BLOCK : (i + 1) * _BLOCK]
        return list(stream(lambda frame: jpeg(to_rgb(frame, video.levels)), frames))

    def picture(t: int) -> bytes:
        with lock:  # A source has one decoder.
            return block(t // _BLOCK)[t % _BLOCK]

    return picture
