"""Real profiles of Python benchmarks and commands."""

import pytest

from tests.project import command

pytestmark = pytest.mark.slow

LIBRARY = """
import os, sys, time
LARGE = 7 ** 10000

def waits():
    time.sleep(0.002)

def ends_in_an_operator():
    return LARGE * LARGE * LARGE * LARGE * LARGE

def both():
    for _ in range(5):
        waits()
        ends_in_an_operator()

def nothing():
    return {"number": 1}

def steps():
    return both

if __name__ == "__main__":
    with open("../calls", "a") as calls:
        print(sys.modules["sitecustomize"].MINE, file=calls)
    both()
"""


def test_a_callable_a_function_and_a_command_are_profiled_unless_trials_are_fixed(project):
    (project.folder / "lib.py").write_text(LIBRARY)
    (project.folder / "site").mkdir()
    (project.folder / "site/sitecustomize.py").write_text("MINE = 'mine'")
    loose = {"tolerance": "99%", "budget": "2s"}
    relaunch = 'python -c \'import os; os.execlp("python", "python", "lib.py")\''
    project.write(
        {"name": "steps", "python": "lib.steps", "trials": 1},
        {"name": "once", "python": "lib.both", **loose},
        {"name": "command", "command": relaunch, **loose},
        {"name": "empty", "python": "lib.nothing", **loose},
        command("fixed", "python lib.py"),
        environments={"default": {"python_path": ["site"]}},
    )
    results = project.run()
    for name in ("steps", "once", "command"):
        own = {it["name"]: it["seconds"] for it in results[name]["profile"]["functions"]}
        assert {"lib.waits", "lib.ends_in_an_operator"} <= own.keys()
        assert own["lib.waits"] > 0.009
        assert own["lib.ends_in_an_operator"] > own.get("lib.both", 0)
    empty = results["empty"]["profile"] or {"functions": []}
    assert {it["name"] for it in empty["functions"]} <= {"lib.nothing"}
    assert results["fixed"]["profile"] is None
    calls = (project.root / "calls").read_text().split()
    assert calls == ["mine"] * (results["command"]["trials"] + 2)
