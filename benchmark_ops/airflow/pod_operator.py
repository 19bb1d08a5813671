"""`KubernetesPodOperator`, with its pod made at run time and its outcome read from the store."""

import json
import math
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator
from kubernetes.client.exceptions import ApiException

from benchmark_ops.airflow.links import ResultsLink
from benchmark_ops.airflow.tasks import Tasks
from benchmark_ops.cluster.endings import Ending, diagnose
from benchmark_ops.errors import BadInput
from benchmark_ops.redaction import shortened

if TYPE_CHECKING:
    from benchmark_ops.cluster.jobs import Job

_LONGEST_DEADLINE = 7 * 24 * 3600  # for a pod whose override removes its own


class StepPodOperator(KubernetesPodOperator):
    # The manifest holds users' text, so it is built after templates are rendered.
    template_fields = ()
    template_ext = ()
    operator_extra_links = (ResultsLink(),)

    def __init__(self, *, tasks: Tasks, step: str, item: Any = None, **kwargs: Any) -> None:
        assert tasks.cluster
        poll = tasks.cluster.poll_interval
        kwargs.update(
            kubernetes_conn_id=tasks.cluster.connection,
            deferrable=tasks.cluster.deferrable,
            schedule_timeout_seconds=tasks.cluster.schedule_timeout,
            startup_timeout_seconds=tasks.cluster.startup_timeout,
            poll_interval=poll,
            # This becomes a watch's `timeoutSeconds`, where the API server refuses even "10.0".
            startup_check_interval_seconds=math.ceil(poll),
            do_xcom_push=False,
            log_pod_spec_on_failure=False,
            termination_message_policy="FallbackToLogsOnError",
        )
        super().__init__(**kwargs)
        self.tasks, self.step, self.item = tasks, step, item
        self._last_seen: dict[str, Any] | None = None
        self._is_watching = False
        self._patience = timedelta()

    def execute(self, context: Any) -> None:
        with self.tasks.task(self.step, self.item) as run:
            self._launch(context, self.tasks.job(run, self.step, self.item))

    def trigger_reentry(self, context: Any, event: dict[str, Any]) -> None:
        resume = super().trigger_reentry
        if self._is_watching:  # `execute` calls this itself for a pod that has already ended
            resume(context, event)
            return
        with self.tasks.task(self.step, self.item, is_resuming=True) as run:
            self._watch(
                context, self.tasks.job(run, self.step, self.item), lambda: resume(context, event)
            )

    def defer(self, **options: Any) -> NoReturn:
        options["timeout"] = options.get("timeout") or self._patience
        super().defer(**options)

    def resume_execution(
        self, next_method: str, next_kwargs: dict[str, Any] | None, context: Any
    ) -> Any:
        if (next_kwargs or {}).get("error") != "Trigger timeout":
            return super().resume_execution(next_method, next_kwargs, context)
        with self.tasks.task(self.step, self.item, is_resuming=True) as run:
            job = self.tasks.job(run, self.step, self.item)
            self._watch(context, job, lambda: self._abandon(context, job))

    def process_pod_deletion(self, pod: Any, *, reraise: bool = True) -> Any:
        """The last chance to see why a pod ended: the operator's exceptions do not say."""
        if self.pod:  # and not one that an earlier try left behind
            self._remember(pod)
        return super().process_pod_deletion(pod, reraise=reraise)

    def after_pod(self, context: Any) -> None:
        """For a subclass that has made more than the pod."""

    def _remember(self, pod: Any) -> None:
        try:
            latest = self.client.read_namespaced_pod(pod.metadata.name, pod.metadata.namespace)
            self._last_seen = self.client.api_client.sanitize_for_serialization(latest)
        except ApiException as error:
            self.log.info("Could not read the pod a last time: %s", error.reason)

    def _abandon(self, context: Any, job: "Job") -> None:
        """A pod's node enforces its deadline, so on a dead node it would stay running for ever."""
        if pod := self.find_pod(job.manifest()["metadata"]["namespace"], context):
            self._remember(pod)
            self.client.delete_namespaced_pod(
                pod.metadata.name, pod.metadata.namespace, grace_period_seconds=0
            )

    def _launch(self, context: Any, job: "Job") -> None:
        if not job.is_pending():
            return
        try:
            self.pod_template_dict = self._checked(job.manifest())
        except BadInput as error:
            job.give_up(Ending("failed", str(error)))
            return
        self.pod = self.pod_request_obj = self.remote_pod = None
        self._watch(context, job, lambda: super(StepPodOperator, self).execute(context))

    def _watch(self, context: Any, job: "Job", until_pod_ends: Callable[[], object]) -> None:
        self._last_seen, self._is_watching = None, True
        assert self.tasks.cluster
        spec = job.manifest()["spec"]
        images = 1 + len(spec.get("initContainers", []))  # they are pulled one after another
        self.startup_timeout_seconds = math.ceil(images * self.tasks.cluster.startup_timeout)
        deadline = spec.get("activeDeadlineSeconds") or _LONGEST_DEADLINE
        seconds = self.schedule_timeout_seconds + self.startup_timeout_seconds + deadline
        self._patience = timedelta(seconds=seconds)
        watchdog = threading.Timer(seconds, self._abandon, [context, job])
        watchdog.start()
        ending = None
        try:
            until_pod_ends()  # deferring passes through, as it is no `Exception`
        except Exception as error:
            self.log.warning("The pod did not succeed: %s", error)
            ending = None if self._last_seen else _api_fault(error)
        finally:
            watchdog.cancel()
            self._is_watching = False
        self.after_pod(context)
        ending = ending or diagnose(self._last_seen)
        if job.collect(ending):
            self._launch(context, job)
        elif job.is_pending():
            if ending.worth_retrying and context["ti"].try_number <= context["ti"].max_tries:
                raise RuntimeError(f"{ending.cause}; the next try resumes")
            job.give_up(ending)

    def _checked(self, manifest: dict[str, Any]) -> dict[str, Any]:
        """The client drops the fields that it does not know, which would hide a misspelling."""
        try:
            pod = PodGenerator.deserialize_model_dict(manifest)
        except (ValueError, TypeError) as error:
            raise BadInput(f"the pod's manifest is wrong: {error}") from None
        if dropped := _dropped(manifest, self.client.api_client.sanitize_for_serialization(pod)):
            raise BadInput(f"Kubernetes has no field {dropped[0].lstrip('.')}")
        return manifest


def _api_fault(error: Exception) -> Ending | None:
    """Why there is no pod to look at, unless it is that the pod vanished."""
    cause = error if isinstance(error, ApiException) else error.__cause__ or error
    if not isinstance(cause, ApiException):
        words = shortened(f"the pod could not be followed: {error}", 1000)
        return Ending("lost", words, worth_retrying=True)
    answer = json.loads(str(cause.body)) if str(cause.body).startswith("{") else {}
    if cause.status == 404 and answer.get("details", {}).get("kind") == "pods":
        return None
    said = answer.get("message", cause.reason)
    words = shortened(f"Kubernetes refused: {said}", 1000)
    return Ending("failed", words, cause.status not in (400, 422))


def _dropped(ours: Any, kept: Any, path: str = "") -> list[str]:
    if isinstance(ours, list) and isinstance(kept, list):
        return [lost for a, b in zip(ours, kept, strict=True) for lost in _dropped(a, b, path)]
    if isinstance(ours, dict) and isinstance(kept, dict):
        return [lost for k, v in ours.items() for lost in _dropped(v, kept.get(k), f"{path}.{k}")]
    return [path] if kept is None and ours is not None else []
