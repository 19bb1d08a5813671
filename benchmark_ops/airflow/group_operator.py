"""The pod operator for shards that may need several hosts. It then follows a Job's first pod."""

import secrets
import time
from typing import Any

from kubernetes.client import BatchV1Api

from benchmark_ops.airflow.pod_operator import StepPodOperator
from benchmark_ops.cluster.groups import job_manifest, service_manifest

_FIRST = "batch.kubernetes.io/job-completion-index=0"


class GroupPodOperator(StepPodOperator):
    def get_or_create_pod(self, pod_request_obj: Any, context: Any) -> Any:
        hosts = self.tasks.hosts_of(context["run_id"], self.item)
        if hosts == 1:
            return super().get_or_create_pod(pod_request_obj, context)
        self._delete_jobs(context)  # an earlier try's
        namespace, plain = (
            pod_request_obj.metadata.namespace,
            self.client.api_client.sanitize_for_serialization,
        )
        pod = plain(pod_request_obj)
        pod["metadata"]["name"] = name = f"benchmark-{secrets.token_hex(6)}"  # also a host name
        patience = (self.schedule_timeout_seconds or 0) + self.startup_timeout_seconds
        job = self._batch().create_namespaced_job(namespace, job_manifest(pod, hosts, patience))
        service: Any = service_manifest(plain(job))
        self.client.create_namespaced_service(namespace, service)
        deadline = time.monotonic() + self.startup_timeout_seconds
        while time.monotonic() < deadline:
            for first in self.client.list_namespaced_pod(
                namespace, label_selector=f"job-name={name},{_FIRST}"
            ).items:
                return first
            time.sleep(0.5)
        raise TimeoutError(f"the Job {name} made no pod: see its events, and the namespace's quota")

    def _build_find_pod_label_selector(self, context: Any = None, **options: Any) -> str:
        selector = super()._build_find_pod_label_selector(context, **options)
        return (
            f"{selector},{_FIRST}"
            if self.tasks.hosts_of(context["run_id"], self.item) > 1
            else selector
        )

    def after_pod(self, context: Any) -> None:
        if self.tasks.hosts_of(context["run_id"], self.item) > 1:
            self._delete_jobs(context)

    def _delete_jobs(self, context: Any) -> None:
        assert self.tasks.cluster
        labels = self._get_ti_pod_labels(context, include_try_number=False)
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        self._batch().delete_collection_namespaced_job(
            self.tasks.cluster.namespace, label_selector=selector, propagation_policy="Background"
        )

    def _batch(self) -> Any:
        return BatchV1Api(self.client.api_client)
