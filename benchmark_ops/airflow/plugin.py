"""Adds Trends to Airflow's navigation. A file in the plugins folder imports `TrendsPlugin`.

It is no entry point as well: Airflow would report the second copy as an import error, and Cloud
Composer does not install this package.
"""

from functools import cache
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from benchmark_ops.airflow.links import PREFIX, airflow_path, page_path


@cache
def _app() -> Any:
    from benchmark_ops.airflow.access import AirflowVisitor
    from benchmark_ops.airflow.routes import trends_app
    from benchmark_ops.storage.store import open_store

    return trends_app(open_store(), AirflowVisitor, f"{airflow_path()}/api/v2/auth/login")


class _OnFirstRequest:
    """Every task loads the plugins, and only the API server should pay for a web application."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await _app()(scope, receive, send)


class TrendsPlugin(AirflowPlugin):
    name = "benchmark_ops"
    fastapi_apps = [{"name": "Trends", "app": _OnFirstRequest(), "url_prefix": PREFIX}]
    external_views = [
        {"name": "Trends", "href": page_path(), "destination": "nav", "url_route": "trends"}
    ]
