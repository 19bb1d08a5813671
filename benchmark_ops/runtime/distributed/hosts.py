"""Starts a script on several hosts: through mpirun, or through the other pods of a Job."""

import os
import shlex
import shutil
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Protocol

from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.shell import for_sh
from benchmark_ops.runtime.processes.trial import Trial, TrialContext
from benchmark_ops.worker.channel import Message

_LOOPBACK = "127.0.0.1"


class Hosts(Protocol):
    def address(self, hosts: int) -> str:
        """This machine's, as that many hosts reach it."""

    def launch(
        self,
        context: TrialContext,
        job: Message,
        hosts: int,
        each: int,
        timeout: float,
        spool: IO[bytes] | None = None,
    ) -> AbstractContextManager[Trial]:
        """Runs the command `each` times on each host, with RANK, LOCAL_RANK and WORLD_SIZE."""


class MpiHosts:
    def __init__(self, machines: list[str]) -> None:
        self._machines = machines or ["localhost"]

    def address(self, hosts: int) -> str:
        others = [name for name in self._machines[:hosts] if name not in ("localhost", _LOOPBACK)]
        if not others:
            return _LOOPBACK
        with socket.socket(type=socket.SOCK_DGRAM) as probe:  # sends nothing, but picks the route
            probe.connect((others[-1], 9))
            return str(probe.getsockname()[0])

    @contextmanager
    def launch(
        self,
        context: TrialContext,
        job: Message,
        hosts: int,
        each: int,
        timeout: float,
        spool: IO[bytes] | None = None,
    ) -> Iterator[Trial]:
        if hosts * each > 1:
            job = for_sh(job)
            job = job | {"command": self._mpirun(context, job, hosts, each)}
        with Trial(context, job, timeout, spool) as trial:
            yield trial

    def _mpirun(self, context: TrialContext, job: Message, hosts: int, each: int) -> str:
        if hosts > len(self._machines):
            raise CaseFailed(
                "skipped", f"it needs {hosts} hosts, and `machines` lists {len(self._machines)}"
            )
        if not shutil.which(
            "mpirun", path=context.worker.variables.get("PATH", os.environ.get("PATH"))
        ):
            raise CaseFailed("failed", "several processes need Open MPI's mpirun on PATH")
        places = ",".join(name for name in self._machines[:hosts] for _ in range(each))
        # Each host's GPUs have their own UUIDs.
        names = {"PATH", *context.worker.variables, *job["variables"]} - {"CUDA_VISIBLE_DEVICES"}
        script = (
            f"export RANK=$OMPI_COMM_WORLD_RANK LOCAL_RANK=$((OMPI_COMM_WORLD_RANK % {each})) "
            f"WORLD_SIZE={hosts * each} MASTER_ADDR={self.address(hosts)}\n{job['command']}"
        )
        flags = [
            "--allow-run-as-root",
            "--bind-to",
            "none",
            "--map-by",
            "slot:OVERSUBSCRIBE",
        ]
        exported = [part for name in sorted(names) for part in ("-x", name)]
        command = ["mpirun", *flags, "-np", str(hosts * each), "-H", places, *exported]
        return f"exec {shlex.join([*command, '/bin/sh', '-c', script])}"
