"""The plugin's routes, with a stand-in for Airflow's login. test_browser.py has the real one."""

from urllib.parse import quote

import pytest
from fastapi import FastAPI, HTTPException, Request
from fastapi.testclient import TestClient

from benchmark_ops.airflow import pages
from benchmark_ops.airflow.routes import trends_app
from benchmark_ops.storage.folder_store import FolderStore

CASE = "runs/demo/a:b+c/cases/one/1"


class Visitor:
    """Ada may do anything, and others may only read the suite `demo`."""

    def __init__(self, request: Request):
        if "user" not in request.headers:
            raise HTTPException(401)
        self.name = request.headers["user"]

    def may_read(self, dag_id):
        return self.name == "ada" or dag_id == "demo"

    def may_edit(self, dag_id):
        return self.name == "ada"


@pytest.fixture
def store(tmp_path):
    store = FolderStore(tmp_path / "store")
    for key in (f"{CASE}/log.txt", f"{CASE}/page.html", "runs/demo/r/request.json"):
        store.create(key, b"<script>")
    (tmp_path / "outside.txt").write_text("<script>")
    (tmp_path / "store" / CASE / "link.txt").symlink_to(tmp_path / "outside.txt")
    return store


@pytest.fixture
def client(store):
    app = FastAPI()
    app.mount("/trends", trends_app(store, Visitor, "/login"))
    return TestClient(app, "http://testserver/trends/", headers={"user": "ada"})


def test_nothing_is_served_without_a_login(client):
    del client.headers["user"]
    for path in ("", f"files/{quote(CASE)}/log.txt"):
        assert (answer := client.get(path)).status_code == 401
        assert 'href="/login?next=' in answer.text
    assert {client.get(path).status_code for path in ("openapi.json", "docs", "redoc")} == {404}


def test_a_page_is_built_again_only_when_the_store_has_news(client, store, monkeypatch):
    builds = []
    monkeypatch.setattr(pages, "build_report", lambda *it: builds.append(it[1:3]) or "é")
    assert client.get("").headers["Content-Encoding"] == "gzip"
    assert client.get("", headers={"Accept-Encoding": "identity"}).text == "é"
    for key in ("runs/demo/r/plan.json", "tables/runs/demo/1", "decisions/demo/1"):
        store.create(key, b"")
        client.get("")
    client.get("?suite=demo&run=a%2Bb")
    assert builds == [(None, None)] * 3 + [("demo", "a+b")]


def test_nothing_is_kept_for_back_to_show_after_a_logout(client):
    for path in ("", f"files/{quote(CASE)}/log.txt", "?suite=demo&run=r"):
        assert client.get(path).headers["Cache-Control"] == "no-store"


def test_only_the_page_itself_decides_and_only_for_an_editor(client, store):
    wish = {"suite": "demo", "kind": "note", "about": ["r"], "reason": "hello"}
    assert client.post("decisions", json=wish).status_code == 422
    client.headers["X-Requested-With"] = "a test"
    assert client.post("decisions", json=wish, headers={"user": "bob"}).status_code == 403
    assert client.post("decisions", json=wish | {"suite": "../demo"}).status_code == 403
    refusal = client.post("decisions", json=wish | {"reason": ""})
    assert refusal.json() == {"error": "a note's text cannot be empty"}
    assert store.keys("decisions") == []


def test_a_comparison_is_for_the_readers_of_its_own_dag(client):
    assert client.get("comparison?suite=demo&run=r", headers={"user": "bob"}).status_code == 403


def test_a_run_that_is_not_published_gets_a_notice(client):
    waiting = client.get("?suite=demo&run=r")
    assert "not published yet" in waiting.text and waiting.headers["Refresh"]
    unknown = client.get("?suite=<b>&run=r")
    assert unknown.status_code == 404
    assert "&lt;b&gt;" in unknown.text and 'href="/trends/"' in unknown.text


def test_a_cases_files_are_never_pages(client):
    log, page = (client.get(f"files/{quote(CASE)}/{name}") for name in ("log.txt", "page.html"))
    assert (log.text, log.headers["Content-Type"]) == ("<script>", "text/plain; charset=utf-8")
    assert page.headers["Content-Disposition"].startswith("attachment")
    assert {it.headers["X-Content-Type-Options"] for it in (log, page)} == {"nosniff"}


@pytest.mark.parametrize(
    "key",
    [
        "runs/demo/r/request.json",
        f"{CASE}/../../../../r/request.json",
        f"{CASE}/{'../' * 7}outside.txt",
        f"{CASE}/link.txt",
        f"{CASE}/absent.txt",
        f"{CASE}/log.txt/below",
        f"{CASE}/\0",
        CASE,
    ],
)
def test_no_other_file_is_served(client, key):
    assert client.get(f"files/{quote(key, safe='')}").status_code == 404
