import ast
import sys

from tests.project import REPOSITORY

WORKER = REPOSITORY / "benchmark_ops/worker"


def test_the_worker_is_python_3_9_and_outside_frameworks_needs_only_the_standard_library():
    imported = set()
    for file in WORKER.rglob("*.py"):
        tree = ast.parse(file.read_text(), feature_version=(3, 9))
        is_of_a_library = "frameworks" in file.parts or file.name == "pytest.py"
        for node in [] if is_of_a_library else tree.body:
            if isinstance(node, ast.Import):
                imported.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    assert imported - sys.stdlib_module_names == {"benchmark_ops"}
