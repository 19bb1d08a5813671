import pytest

from benchmark_ops.cluster.manifests import pod_settings
from benchmark_ops.cluster.preflight import image_of, start_on_cluster
from benchmark_ops.cluster.settings import Cluster, cluster_from_variables
from benchmark_ops.errors import BadInput
from benchmark_ops.pipeline.execution import suite_folder as code
from benchmark_ops.records import Options
from benchmark_ops.schema.pods import Pod
from benchmark_ops.storage.store import open_store
from tests.project import command


def started(project):
    return start_on_cluster(open_store(str(project.store)), project.file, Options(), "r")


def test_a_secret_in_the_suite_is_not_sent_to_a_pod(project):
    project.write(
        command("b", "true"), environments={"default": {"env": {"HF_TOKEN": "hush-hush"}}}
    )
    with pytest.raises(BadInput, match=r"HF_TOKEN is a secret.*pod.secrets"):
        image_of(started(project), Cluster(namespace="n", image="i"), "default")


def test_a_folder_too_large_for_pods_is_refused(project, monkeypatch):
    monkeypatch.setattr(code, "MAX_BYTES", 10)
    project.write(command("b", "true"))
    (project.folder / "weights").write_bytes(bytes(11))
    with pytest.raises(BadInput, match="give the suite its own folder"):
        started(project)


def test_a_clusters_run_is_not_finished_on_a_laptop(project):
    project.write(command("b", "true"))
    started(project)
    assert (
        "on Kubernetes" in project.call("run", project.file, "--run-id", "r", exit_status=2).stderr
    )


def test_a_misspelt_setting_is_named(monkeypatch):
    monkeypatch.setenv("BENCHMARK_OPS_KUBERNETES_NAMESPCE", "x")
    with pytest.raises(BadInput, match=r"KUBERNETES_NAMESPCE: .*did you mean 'namespace'"):
        cluster_from_variables()


def test_pod_settings_merge_from_suite_to_benchmark():
    suite = Pod(
        node_selector={"a": "1"}, deadline=9, volumes={"v": {"mount_path": "/a", "nfs": {}}}
    )
    benchmark = Pod(node_selector={"b": "2"}, volumes={"v": {"mount_path": "/b", "emptyDir": {}}})
    merged = pod_settings(suite, None, benchmark)
    assert (merged.node_selector, merged.deadline, merged.volumes) == (
        {"a": "1", "b": "2"},
        9,
        benchmark.volumes,
    )
