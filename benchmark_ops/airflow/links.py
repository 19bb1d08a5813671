"""Where the Trends page is, and each task's link to it."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

from airflow.providers.common.compat.sdk import BaseOperatorLink, conf

from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline.steps import STEPS

PREFIX = "/benchmark-ops"


def airflow_path() -> str:
    """With no host, so that links stay where the user logged in, even through a tunnel."""
    return urlsplit(conf.get("api", "base_url", fallback=None) or "").path.rstrip("/")


def page_path() -> str:
    return f"{airflow_path()}{PREFIX}/"


class ResultsLink(BaseOperatorLink):
    """For an operator with `tasks`, `step` and `item`. Airflow asks for it when the task ends."""

    name = "Results"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        run = {"suite": operator.tasks.suite_name, "run": ti_key.run_id}
        if operator.tasks.compares:
            return f"{page_path()}comparison?{urlencode(run)}"
        view = {"view": "night", **run}
        items = STEPS[operator.step].items if operator.step else None
        if items and items.kind == "shard":
            with suppress(StepFailed, OSError):  # the store may be why the task failed
                if len(cases := operator.tasks.case_ids(ti_key.run_id, operator.item)) == 1:
                    view |= {"view": "case", "id": cases[0]}
        return f"{page_path()}?{urlencode(run)}#{urlencode(view)}"
