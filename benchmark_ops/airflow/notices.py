"""The small pages that say why there is nothing else to show."""

import html

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

# Not stored, or Back would show results to whoever has the browser after a logout.
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_NOTICE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,"><title>{title}</title>
<body style="font: 16px/1.5 system-ui; max-width: 40em; margin: 15vh auto; padding: 0 1em">
<h1>{title}</h1><p>{text}</p><p><a href="{href}">{link}</a></p>"""


def notice(
    request: Request, status: int, title: str, text: str, way_on: tuple[str, str] | None = None
) -> Response:
    link, href = way_on or ("See the latest results", f"{request.scope['root_path']}/")
    texts = {"title": title, "text": text, "link": link, "href": href}
    page = _NOTICE.format_map({key: html.escape(value) for key, value in texts.items()})
    return HTMLResponse(page, status, HEADERS)
