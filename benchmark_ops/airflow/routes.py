"""What the plugin serves: the page, and the files of its cases.

No route is `async`, so each gets a thread, and Airflow's event loop never waits for the store.
"""

import gzip
import html
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from benchmark_ops.airflow.pages import Pages
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.redaction import scrub
from benchmark_ops.storage.folder_store import FolderStore
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store

_PART = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,254}"  # of a path; never `..`
_CASE_FILE = re.compile(f"runs/{_PART}/{_PART}/cases(/{_PART})+")
_TEXT = (".txt", ".log", ".csv")
_HEADERS = {"Cache-Control": "private, no-cache", "X-Content-Type-Options": "nosniff"}
_NOTICE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,"><title>{title}</title>
<body style="font: 16px/1.5 system-ui; max-width: 40em; margin: 15vh auto; padding: 0 1em">
<h1>{title}</h1><p>{text}</p><p><a href="{href}">{link}</a></p>"""


def trends_app(store: Store, logged_in: Callable[..., object], login_path: str) -> FastAPI:
    # Airflow leaves a plugin's routes open to anyone, and FastAPI's own ignore `dependencies`.
    app = FastAPI(dependencies=[Depends(logged_in)], openapi_url=None)
    pages = Pages(store)

    @app.get("/")
    def page(request: Request, suite: str = "", run: str = "") -> Response:
        try:
            content = pages.gzipped(suite or None, run or None)
        except BadInput as error:
            return _unpublished(request, store, suite, run, error)
        headers = _HEADERS | {"Vary": "Accept-Encoding"}
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return HTMLResponse(content, headers=headers | {"Content-Encoding": "gzip"})
        return HTMLResponse(gzip.decompress(content), headers=headers)

    @app.get("/files/{key:path}")
    def file(request: Request, key: str) -> Response:
        if (content := _case_file(store, key)) is None:
            text = "It is not among a case's files in the store."
            return _notice(404, "No such file", text, _latest(request))
        # Benchmarks write these, so a browser must never take one for a page of Airflow's.
        if key.endswith(_TEXT):
            return Response(content, media_type="text/plain", headers=_HEADERS)
        saved = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(Path(key).name)}"}
        return Response(content, media_type="application/octet-stream", headers=_HEADERS | saved)

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        login = ("Log in", f"{login_path}?{urlencode({'next': request.url})}")
        return _notice(error.status_code, "Log in first", "Results are for Airflow's users.", login)

    @app.exception_handler(StepFailed)
    @app.exception_handler(OSError)
    def unreadable(request: Request, error: Exception) -> Response:
        return _notice(503, "The store could not be read", scrub(str(error), {}), _latest(request))

    return app


def _latest(request: Request) -> tuple[str, str]:
    return "See the latest results", f"{request.scope['root_path']}/"


def _case_file(store: Store, key: str) -> bytes | None:
    if not _CASE_FILE.fullmatch(key):
        return None
    if isinstance(store, FolderStore):
        (path,) = store.local_files([key])
        if path.resolve() != path or not path.is_file():  # a link could lead out of the store
            return None
    try:
        return store.read(key)
    except FileNotFoundError:
        return None


def _unpublished(
    request: Request, store: Store, suite: str, run_id: str, error: BadInput
) -> Response:
    is_named = re.fullmatch(_PART, suite) and run_id.strip() and run_id.isprintable()
    if not (is_named and Run(store, suite, run_id[:250]).exists("request.json")):
        return _notice(404, "No results here", f"{scrub(str(error), {})}.", _latest(request))
    text = (
        f"Run {run_id} of {suite} has started. Its results appear here by themselves, once its "
        "publish task has finished."
    )
    notice = _notice(202, "This run is not published yet", text, _latest(request))
    notice.headers["Refresh"] = "10"
    return notice


def _notice(status: int, title: str, text: str, way_on: tuple[str, str]) -> Response:
    link, href = way_on
    texts = {"title": title, "text": text, "link": link, "href": href}
    page = _NOTICE.format_map({key: html.escape(value) for key, value in texts.items()})
    return HTMLResponse(page, status, _HEADERS)
