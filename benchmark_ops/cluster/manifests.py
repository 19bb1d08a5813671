"""The manifest of a step's pod."""

import functools
import math
from typing import Any

from benchmark_ops.cluster.settings import Cluster
from benchmark_ops.redaction import ALSO_WITHHOLD
from benchmark_ops.schema.pods import Pod, Resources

Manifest = dict[str, Any]

CONTAINER = "base"
_GPU = "nvidia.com/gpu"
_IMAGE_USER = 10001


def pod_settings(*layers: Pod | None) -> Pod:
    given = (layer.model_dump(exclude_unset=True) for layer in layers if layer)
    return Pod.model_validate(functools.reduce(_layered, given, Manifest()))


def manifest(
    cluster: Cluster,
    pod: Pod,
    resources: Resources,
    image: str,
    arguments: list[str],
    data: str | None = None,
) -> Manifest:
    """`data` is "read" or "write" for a pod that mounts the staged data."""
    gpus = resources.gpus
    amounts = {
        "cpu": f"{resources.cpu or 6 * gpus or 2}",
        "memory": resources.memory or f"{24 * gpus or 8}Gi",
        **({_GPU: str(gpus)} if gpus else {}),
    }
    # Data loaders and NCCL need more shared memory than a container's 64 MiB.
    volumes: dict[str, Manifest] = {
        "shm": {"mount_path": "/dev/shm", "emptyDir": {"medium": "Memory"}}
    }
    if data:
        volumes["data"] = {
            "mount_path": cluster.data_root,
            "read_only": data == "read",
            "persistentVolumeClaim": {"claimName": cluster.data_claim},
        }
    volumes |= {name: volume.model_dump() for name, volume in pod.volumes.items()}
    container = {
        "name": CONTAINER,
        "image": image,
        # A node's copy of a tag may be stale. Its copy of a digest cannot be.
        "imagePullPolicy": "IfNotPresent" if "@" in image else "Always",
        "command": ["benchmark-ops", "step", "--"],
        "args": [argument.replace("$", "$$") for argument in arguments],  # Kubernetes expands $(X)
        "env": _variables(cluster, pod),
        "resources": {"requests": amounts, "limits": amounts},
        "volumeMounts": [
            {"name": name, "mountPath": v.pop("mount_path"), "readOnly": v.pop("read_only", False)}
            for name, v in volumes.items()
        ],
    }
    gpu_type = {cluster.gpu_type_label: resources.gpu_type} if resources.gpu_type else {}
    gpu_taint = [{"key": _GPU, "operator": "Exists", "effect": "NoSchedule"}] if gpus else []
    spec = {
        "containers": [container],
        "volumes": [{"name": name, **source} for name, source in volumes.items()],
        "nodeSelector": gpu_type | pod.node_selector,
        "tolerations": gpu_taint + pod.tolerations,
        "serviceAccountName": pod.service_account or cluster.service_account,
        "automountServiceAccountToken": False,
        "activeDeadlineSeconds": math.ceil(pod.deadline),
    }
    if data == "write":
        spec["securityContext"] = {"fsGroup": _IMAGE_USER, "fsGroupChangePolicy": "OnRootMismatch"}
    metadata = {
        "namespace": cluster.namespace,
        "labels": {"app.kubernetes.io/name": "benchmark-ops"},
        "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
    }
    ours = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    return dict(_overridden(ours, pod.override))


def _variables(cluster: Cluster, pod: Pod) -> list[Manifest]:
    secrets = {name: reference.split("/") for name, reference in pod.secrets.items()}
    return [
        {"name": "BENCHMARK_OPS_NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "BENCHMARK_OPS_POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "BENCHMARK_OPS_DATA_ROOT", "value": cluster.data_root},
        {"name": ALSO_WITHHOLD, "value": " ".join(secrets)},
        *(
            {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}
            for name, (secret, key) in secrets.items()
        ),
    ]


def _layered(lower: Manifest, upper: Manifest) -> Manifest:
    volumes = lower.get("volumes", {}) | upper.get("volumes", {})  # a volume is replaced whole
    return dict(_overridden(lower, upper)) | {"volumes": volumes}


def _overridden(ours: Any, theirs: Any) -> Any:
    """Mappings merge by key, and lists of named things by name. Other values replace ours."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours | {key: _overridden(ours.get(key), value) for key, value in theirs.items()}
    if isinstance(ours, list) and isinstance(theirs, list) and _are_named(ours + theirs):
        by_name = ({item["name"]: item for item in items} for items in (ours, theirs))
        return list(_overridden(*by_name).values())
    return theirs


def _are_named(items: list[Any]) -> bool:
    return all(isinstance(item, dict) and "name" in item for item in items)
