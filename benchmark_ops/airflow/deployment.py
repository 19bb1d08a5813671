"""A deployment is a folder with `dags/` and `plugins/`. This writes them, without Airflow."""

import os
import re
import shutil
from pathlib import Path
from string import Template

from benchmark_ops.airflow.wheel import own_wheel
from benchmark_ops.errors import BadInput
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.loading import find_suite, load_suite

PLUGIN = "plugins/benchmark_ops_trends.py"
SUITE = "dags/suite/suite.yaml"
_TEMPLATES = Path(__file__).parent / "templates"


def write_deployment(folder: Path, suite_name: str | None) -> list[str]:
    """Returns the files' names. If any of them exists, it writes none."""
    file = find_suite(suite_name or _TEMPLATES / "suite.yaml")
    suite, (wheel_name, wheel) = load_suite(file), own_wheel()
    code = {f"dags/suite/{name}": file.parent / name for name in _code_named_in(suite, file)}
    files = {
        "README.md": _filled("README.md", name=suite.name),
        "requirements.txt": _filled("requirements.txt", wheel=wheel_name),
        f"wheels/{wheel_name}": wheel,
        PLUGIN: _filled("plugin.py.txt"),
        "dags/.airflowignore": b"suite/\n",
        "dags/benchmarks.py": _filled(
            "dag.py.txt", suite='Path(__file__).parent / "suite/suite.yaml"'
        ),
        SUITE: file.read_bytes(),
        **{name: source.read_bytes() for name, source in code.items()},
    }
    paths = [folder / name for name in files]
    taken = {path for path in paths if os.path.lexists(path)}
    taken |= {above for path in paths for above in path.parents if above.is_file()}
    if taken:
        raise BadInput(f"nothing was written, as these exist: {', '.join(sorted(map(str, taken)))}")
    for name, content in files.items():
        _write(folder / name, content)
    for name, source in code.items():
        shutil.copymode(source, folder / name)
    return list(files)


def deployment_of(names: list[str], scratch: Path) -> tuple[Path, set[str]]:
    """The deployment that is named or that we are in, or else one made in `scratch` for the suites.

    With it come the ids of its DAGs, where they are known.
    """
    names = names or (["."] if Path(PLUGIN).exists() else ["smoke", "nightly"])
    if folders := [name for name in names if Path(name, "dags").is_dir()]:
        if len(names) > 1:
            raise BadInput(f"{folders[0]} is a deployment: give it alone, or give suite files")
        if (file := Path(names[0], SUITE)).exists():
            load_suite(file)
        return Path(names[0]).absolute(), set()
    files: dict[str, Path] = {}
    for file in (find_suite(name).absolute() for name in names):
        if (other := files.setdefault(name := load_suite(file).name, file)) != file:
            raise BadInput(f"{other} and {file} are both named {name}, and a DAG needs its own id")
    shutil.rmtree(scratch, ignore_errors=True)
    _write(scratch / PLUGIN, _filled("plugin.py.txt"))
    for name, file in files.items():
        _write(
            scratch / f"dags/{name}_dags.py", _filled("dag.py.txt", suite=f"Path({str(file)!r})")
        )
    return scratch, set(files)


def _code_named_in(suite: Suite, file: Path) -> list[str]:
    """The source files beside the suite that it mentions, by their own name or their folder's."""
    from benchmark_ops.pipeline.execution.suite_folder import source_files

    texts = [*suite.uploads, *(p for e in suite.environments.values() for p in e.python_path or [])]
    for benchmark in suite.benchmarks:
        own = set() if benchmark.IS_BUILT_IN else {benchmark.KEY}
        runs = benchmark.model_dump(include={*own, "server", "before", "after", "monitors"})
        texts += benchmark.READS_UNASKED
        texts += [str(value).replace("\\n", " ") for value in runs.values() if value]
    words = set(re.findall(r"[\w-]+", " ".join(texts)))
    names = source_files(file.parent) if words else {}
    return [name for name in names if re.split(r"[./]", name)[0] in words]


def _filled(template: str, **values: str) -> bytes:
    return Template((_TEMPLATES / template).read_text("utf-8")).substitute(values).encode()


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as opened:
        opened.write(content)
