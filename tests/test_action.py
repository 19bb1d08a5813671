"""The GitHub Action and GitLab's job, step by step, in clones such as their runners make."""

import os
import re
import site
import subprocess
import sys
import venv
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.pipeline.test_culprits import COST
from tests.project import REPOSITORY, command
from tests.repository import commit_files, git
from tests.services.programs import from_conda_forge, installed
from tests.test_docs import blocks

pytestmark = pytest.mark.slow

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
WORKFLOW, GITLAB = blocks(REPOSITORY / "docs/pull-requests.md", "yml")
BASE = "release/$(touch${IFS}x)"  # a branch's name is text


@pytest.fixture
def origin(project):
    """A repository whose branch `feature` is 6% slower than where it left BASE."""
    project.write(command("a", "cat cost", metrics=COST), command("other", "false"))
    commit_files(project.folder, {"cost": "cost 100"})
    git(project.folder, "branch", BASE)
    git(project.folder, "switch", "-c", "feature")
    commit_files(project.folder, {"cost": "cost 106"})
    commit_files(project.folder)
    return project.folder.as_uri()


def bash(script, folder, variables):
    """As both runners call it."""
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    variables = os.environ | variables
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def test_actionlint_accepts_the_workflow_and_the_action_s_own_steps(tmp_path):
    programs = installed("actionlint", lambda f: from_conda_forge(f, "actionlint", "shellcheck"))
    git(tmp_path, "init")
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / "action.yml").write_text((REPOSITORY / "action.yml").read_text())
    (workflows / "user.yml").write_text(WORKFLOW.replace("OWNER/benchmark-ops@main", "./"))
    # It reads the steps of workflows only, so the action's are given to it as one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    own = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"own": job}}
    (workflows / "own.yml").write_text(yaml.safe_dump(own))
    done = bash("actionlint", tmp_path, {"PATH": f"{programs}/bin:{os.environ['PATH']}"})
    assert done.returncode == 0, done.stdout


def test_the_action_fails_a_slower_pull_request_and_writes_the_summary(project, origin):
    root = project.root
    git(root, "clone", "--depth=1", origin, "workspace")
    git(root / "workspace", "switch", "--detach")
    # The tool's requirements are there already, which spares the test their download.
    venv.create(root / "venv", symlinks=True)
    [packages] = root.glob("venv/lib/*/site-packages")
    (packages / "requirements.pth").write_text(site.getsitepackages()[0])
    (root / "action").mkdir()
    git(REPOSITORY, "checkout-index", "--all", f"--prefix={root}/action/")
    inputs = {name: facts.get("default") for name, facts in ACTION["inputs"].items()}
    inputs |= {"suite": "suite.yaml", "base": BASE, "only": "a*\n", "junit": "speed.xml"}
    runner = {
        "PATH": f"{root}/venv/bin:{os.environ['PATH']}",
        "GITHUB_ACTION_PATH": str(root / "action"),
        "GITHUB_STEP_SUMMARY": str(root / "summary.md"),
        "RUNNER_TEMP": str(root),
    }
    ends = []
    for step in ACTION["runs"]["steps"]:
        own = {
            name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\w+) }}", text)[1]]
            for name, text in step["env"].items()
        }
        ends.append(bash(step["run"], root / "workspace", runner | own))
    assert [end.returncode for end in ends] == [0, 0, 3], [end.stderr for end in ends]
    assert (packages / "benchmark_ops").is_dir()
    assert re.search(r"\| regression \| a \|.*\+6\.0%", (root / "summary.md").read_text())
    assert git(root / "workspace", "status", "--porcelain") == "?? speed.xml"


def test_gitlab_s_job_reports_it_as_a_failed_test(project, origin):
    git(project.root, "clone", origin, "builds")
    job = yaml.safe_load(GITLAB)["speed"]
    variables = project.variables | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": BASE,
    }
    done = bash("\n".join(job["script"]), project.root / "builds", variables)
    assert done.returncode == 3, done.stderr
    report = ElementTree.parse(project.root / "builds" / job["artifacts"]["reports"]["junit"])
    assert "a cost" in [test.get("name") for test in report.findall(".//testcase[failure]")]
