"""Runs a user's script so that a crash anywhere in it fails it.

`bash -e -o pipefail` does that, but also fails `yes | head` and takes the wrong branch of
`if yes | grep -q y`. So each command that writes into a pipe is wrapped, to succeed when it ends
only because its reader has left. Bash also forgets how a background job ended, so each is recorded
for `wait`.
"""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

from benchmark_ops.runtime.processes.pipelines import job_ends_in, pipelines_in
from benchmark_ops.worker.channel import Message

_RULES = Path(__file__).with_name("rules.bash")
# Without the variables and files through which a user's own settings would change the rules.
_BASH = "/usr/bin/env -u BASH_ENV -u SHELLOPTS -u BASHOPTS -u POSIXLY_CORRECT /bin/bash --norc"
# Only before these is a writer's standard error watched, since that may delay it.
_LEAVES_EARLY = re.compile(
    r"\b(?:head|read|exit)\b"  # `exit` is also awk's
    r"|\b[ef]?grep\b.{0,200}\s(?:-\w*[qml]|--quiet|--silent|--max-count)"
    r"|\bsed\b.{0,200}[\d/;{ ][qQ]\b"
)
# These tell of the shell itself only when nothing is around them.
_ASKS_THE_SHELL = re.compile(r"(?:jobs|trap)\b")
_IN_BACKGROUND = re.compile(r"[ \t]*&(?![&>])")
_KILLS_A_JOB = re.compile(r"\bkill\b[^\n;]{0,200}%")
_LAST_JOB = re.compile(r"\$\{?!")
_RECORD_JOB = " _bo_jobs[$!]=$BASH_SUBSHELL; "


def for_sh(job: Message) -> Message:
    """Return the job with a command for /bin/sh, which starts bash if that is the job's `shell`."""
    if job.get("shell") != "bash":
        return job
    return job | {"shell": "sh", "command": _in_bash(job["command"])}


@lru_cache
def _in_bash(script: str) -> str:
    # On the script's first line, so that the shell's messages have the right line numbers.
    script = f'eval "$1"; {_with_insertions(script)}'
    arguments = shlex.join(["-c", script, "bash", _RULES.read_text()])
    return f'exec {_BASH} {arguments} "${{BASH_ENV-}}"'


def _with_insertions(script: str) -> str:
    parts = []
    copied = 0
    job_ends = job_ends_in(script)
    records = [(position, _RECORD_JOB) for position in job_ends]
    wrappers = sorted(_wrappers(script, job_ends))
    # By position alone, so that a job's record comes before the wrapper of the next command.
    for position, text in sorted([*records, *wrappers], key=itemgetter(0)):
        parts += [script[copied:position], text]
        copied = position
    return "".join([*parts, script[copied:]])


def _wrappers(script: str, job_ends: list[int]) -> Iterator[tuple[int, str]]:
    """Yield each text to insert, after its position."""
    for pipeline in pipelines_in(script):
        first, last = pipeline[0][0], pipeline[-1][1]
        if _IN_BACKGROUND.match(script, last) and not _may_be_killed(script, last, job_ends):
            # Of a job that ended a while ago, bash remembers only the last process's status.
            yield first, "{ "
            yield last, "; }"
        may_be_cut_off = False
        for (start, end), reader in zip(pipeline[-2::-1], pipeline[:0:-1], strict=True):
            if _LEAVES_EARLY.search(script, *reader):
                may_be_cut_off = True
            if _ASKS_THE_SHELL.match(script, start):
                continue
            pipes_errors = script[end : reader[0]].lstrip().startswith("|&")
            if may_be_cut_off and not pipes_errors:
                yield start, "{ _bo_writer relayed; { "
                yield end, "; } 2>&1 >&97 97>&- | _bo_relay; } 97>&1"
            else:
                yield start, "{ _bo_writer; "
                yield end, "; }"


def _may_be_killed(script: str, end: int, job_ends: list[int]) -> bool:
    """Return whether `kill` may be meant for the job that ends there, which braces would shield."""
    if _KILLS_A_JOB.search(script):
        return True
    later_ends = [position for position in job_ends if position > end]
    next_job = min(later_ends[1:], default=len(script))
    return "kill" in script and bool(_LAST_JOB.search(script, end, next_job))
