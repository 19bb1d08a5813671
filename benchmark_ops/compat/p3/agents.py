"""A test's metrics agents, one for each of their group's hosts."""

import re
from typing import Any, NamedTuple

from benchmark_ops.compat.p3.batch import P3Test
from benchmark_ops.compat.p3.templates import MissingKey, fill
from benchmark_ops.errors import BadInput

MAX_AGENTS = 1000  # each host's counts
_KILLS_BY_NAME = re.compile(
    r"\b(pkill|killall5?|skill|taskkill)\b|^(?=.*\bkill\b).*\b(pgrep|pidof|ps)\b", re.DOTALL
)


class HostAgent(NamedTuple):
    id: str
    monitor: str  # its name in the suite
    hostname: Any
    start: str
    stop: str | None


def kills_by_name(command: str) -> bool:
    return bool(_KILLS_BY_NAME.search(command))


def agents_of(test: P3Test) -> list[HostAgent]:
    agents: dict[str, HostAgent] = {}
    for group in test.groups:
        if (key := group.host_names_key) and key not in test.keys:
            raise MissingKey(
                f"`host_names_key` is {key!r}, which neither the test nor a --config has"
            )
        hosts = test.keys[key] if key else None
        for host in hosts if isinstance(hosts, list) else [hosts]:
            for template, agent in group.agents.items():
                if (name := fill(template, {"hostname": host})) in agents:
                    raise BadInput(f"two agents are {name!r}: rename one, or add %(hostname)s")
                if len(agents) == MAX_AGENTS:
                    raise BadInput(f"a test has more than the limit of {MAX_AGENTS:,} agents")
                monitor = f"{len(agents) + 1}-{re.sub(r'[^A-Za-z0-9_.-]', '-', name)[:80]}"
                stop = None if kills_by_name(agent.stop_cmd or "") else agent.stop_cmd
                agents[name] = HostAgent(name, monitor, host, agent.start_cmd, stop)
    return list(agents.values())
