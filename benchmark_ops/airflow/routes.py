"""What the plugin serves: the page, the files of its cases, comparisons, and its buttons.

No route is `async`, so each gets a thread, and Airflow's event loop never waits for the store.
"""

import gzip
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Protocol
from urllib.parse import quote, urlencode

from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel

from benchmark_ops.airflow.notices import HEADERS, notice
from benchmark_ops.airflow.pages import Pages
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.redaction import scrub
from benchmark_ops.report.page.document import Rights, suites_in
from benchmark_ops.storage.folder_store import FolderStore
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store
from benchmark_ops.storage.warehouse import open_warehouse

log = logging.getLogger(__name__)

_PART = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,254}"  # of a path; never `..`
_CASE_FILE = re.compile(f"runs/(?P<suite>{_PART})/{_PART}/cases(/{_PART})+")
_TEXT = (".txt", ".log", ".csv")


class Visitor(Protocol):
    name: str

    def may_read(self, dag_id: str) -> bool: ...

    def may_edit(self, dag_id: str) -> bool: ...


class Wish(BaseModel):
    """What a button of the page asks for."""

    suite: str
    kind: Literal["accept", "dismiss", "note", "undo"]
    about: list[str]  # the ids of changes, or that of one run or one decision
    reason: str


def trends_app(store: Store, logged_in: Callable[..., Visitor], login_path: str) -> FastAPI:
    # Airflow leaves a plugin's routes open to anyone, and FastAPI's own ignore `dependencies`.
    app = FastAPI(dependencies=[Depends(logged_in)], openapi_url=None)
    pages = Pages(store)
    Asking = Annotated[Visitor, Depends(logged_in)]

    @app.get("/")
    def page(request: Request, visitor: Asking, suite: str = "", run: str = "") -> Response:
        if suite:
            _check(suite, visitor.may_read)
        readable = tuple(filter(visitor.may_read, [suite] if suite else suites_in(store)))
        rights = Rights(readable, tuple(filter(visitor.may_edit, readable)))
        try:
            content = pages.gzipped(suite or None, run or None, rights)
        except BadInput as error:
            return _unpublished(request, store, suite, run, error)
        headers = HEADERS | {"Vary": "Accept-Encoding"}
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return HTMLResponse(content, headers=headers | {"Content-Encoding": "gzip"})
        return HTMLResponse(gzip.decompress(content), headers=headers)

    @app.get("/files/{key:path}")
    def file(request: Request, visitor: Asking, key: str) -> Response:
        content = None
        if named := _CASE_FILE.fullmatch(key):
            _check(named["suite"], visitor.may_read)
            content = _case_file(store, key)
        if content is None:
            return notice(request, 404, "No such file", "It is not among a case's files.")
        # Benchmarks write these, so a browser must never take one for a page of Airflow's.
        if key.endswith(_TEXT):
            return Response(content, media_type="text/plain", headers=HEADERS)
        saved = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(Path(key).name)}"}
        return Response(content, media_type="application/octet-stream", headers=HEADERS | saved)

    @app.get("/comparison")
    def comparison(request: Request, visitor: Asking, suite: str, run: str) -> Response:
        from benchmark_ops.pipeline.compare import comparisons_of
        from benchmark_ops.report.page.comparison import comparison_page

        _check(suite, lambda name: visitor.may_read(f"{name}_compare"))
        found = _started_run(store, suite, run)
        if not found or not found.request.options.pairing:
            return notice(request, 404, "No results here", f"{suite} has no comparison {run}.")
        if not found.exists("comparison.md"):
            return _not_yet(request, found, "conclude")
        return HTMLResponse(comparison_page(suite, run, comparisons_of(found)), headers=HEADERS)

    @app.post("/decisions")
    def decide(visitor: Asking, wish: Wish, x_requested_with: Annotated[str, Header()]) -> Response:
        """Another site's page cannot send that header, and so cannot decide with our cookie."""
        _check(wish.suite, visitor.may_edit)
        try:
            return JSONResponse({"id": _decided(store, visitor.name, wish)}, headers=HEADERS)
        except BadInput as error:
            return JSONResponse({"error": scrub(str(error), {})}, 400, HEADERS)

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        if isinstance(error, _Forbidden):
            text = "A suite is only for users who have that right on its DAG."
            return notice(request, 403, "You may not do that", text)
        login = ("Log in", f"{login_path}?{urlencode({'next': request.url})}")
        text = "Results are for Airflow's users."
        return notice(request, error.status_code, "Log in first", text, login)

    @app.exception_handler(StepFailed)
    @app.exception_handler(OSError)
    def unreadable(request: Request, error: Exception) -> Response:
        return notice(request, 503, "The store could not be read", scrub(str(error), {}))

    return app


class _Forbidden(HTTPException):
    pass


def _check(suite: str, is_allowed: Callable[[str], bool]) -> None:
    if not re.fullmatch(_PART, suite) or not is_allowed(suite):
        raise _Forbidden(403)


def _decided(store: Store, user: str, wish: Wish) -> str:
    from benchmark_ops.pipeline.triage import Triage

    triage = Triage(store, wish.suite, user)
    if not wish.about:
        raise BadInput("it does not say what it is about")
    if wish.kind == "accept":
        id = triage.accept(triage.open_changes(wish.about), wish.reason or None)
    elif wish.kind == "dismiss":
        id = triage.dismiss(triage.open_changes(wish.about), wish.reason)
    elif wish.kind == "note":
        id = triage.note(wish.about[0], wish.reason)
    else:
        id = triage.undo(wish.about[0], wish.reason or None)
    try:
        open_warehouse(store).load_ledgers()
    except StepFailed as error:
        log.warning("The next run publishes decision %s: %s", id, error)
    return id


def _case_file(store: Store, key: str) -> bytes | None:
    if isinstance(store, FolderStore):
        (path,) = store.local_files([key])
        if path.resolve() != path or not path.is_file():  # a link could lead out of the store
            return None
    try:
        return store.read(key)
    except FileNotFoundError:
        return None


def _started_run(store: Store, suite: str, run_id: str) -> Run | None:
    if not (suite and run_id.strip() and run_id.isprintable()):
        return None
    run = Run(store, suite, run_id[:250])
    return run if run.exists("request.json") else None


def _unpublished(
    request: Request, store: Store, suite: str, run_id: str, error: BadInput
) -> Response:
    if run := _started_run(store, suite, run_id):
        return _not_yet(request, run, "publish")
    return notice(request, 404, "No results here", f"{scrub(str(error), {})}.")


def _not_yet(request: Request, run: Run, task: str) -> Response:
    text = (
        f"Run {run.id} of {run.suite_name} has started. Its results appear here by themselves, "
        f"once its {task} task has finished."
    )
    waiting = notice(request, 202, "This run is not published yet", text)
    waiting.headers["Refresh"] = "10"
    return waiting
