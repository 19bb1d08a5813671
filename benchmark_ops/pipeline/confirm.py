"""Settles one shard's suspects by experiment."""

import logging
import time

from benchmark_ops.changes.past import Past
from benchmark_ops.changes.records import Confirmation, confirmations, detection_of
from benchmark_ops.changes.settling import Inquiry
from benchmark_ops.changes.suspects import Suspect
from benchmark_ops.measure.distributed.hosts import Hosts, MpiHosts
from benchmark_ops.pipeline.contesting.contests import together
from benchmark_ops.pipeline.contesting.inquest import Inquest, by_case_id
from benchmark_ops.pipeline.measure import bench_for
from benchmark_ops.storage.runs import Run

log = logging.getLogger(__name__)


def chosen_suspects(run: Run) -> list[Suspect]:
    if not (detection := detection_of(run)):
        return []
    return [it for it in detection.suspects if it.change.case_id in detection.chosen]


def shards_to_confirm(run: Run) -> list[int]:
    """That with the worst suspect first."""
    shard_of = {run.plan.cases[at].id: n for n, it in enumerate(run.plan.shards) for at in it.cases}
    return list(dict.fromkeys(shard_of[it.change.case_id] for it in chosen_suspects(run)))


def pending_suspects(run: Run, shard: int) -> list[Suspect]:
    ids = {case.id for case in run.plan.cases_of(shard)}
    here = (suspect for suspect in chosen_suspects(run) if suspect.change.case_id in ids)
    return [suspect for suspect in here if confirmations(run, suspect.change.case_id).is_pending]


def confirm(run: Run, shard: int, hosts: Hosts | None = None) -> None:
    cases, suspects = {it.id: it for it in run.plan.cases_of(shard)}, pending_suspects(run, shard)
    past, detection = Past(run.store, run.suite_name), detection_of(run)
    allowed = detection.chosen if detection else {}
    with bench_for(run, shard) as bench:
        hosts = hosts or MpiHosts(bench.environment.machines)
        for group in together(
            run, list({it.change.case_id: cases[it.change.case_id] for it in suspects}.values())
        ):
            log.info(
                "confirm: %s%s", group[0].title, f" and {len(group) - 1} more" * bool(group[1:])
            )
            started, ids = time.monotonic(), {case.id for case in group}
            attempts = {case_id: confirmations(run, case_id) for case_id in ids}
            inquiries = [Inquiry(suspect) for suspect in suspects if suspect.change.case_id in ids]
            deadline = started + sum(allowed[case_id] for case_id in ids)
            Inquest(run, past, bench, hosts, cases, deadline).hold(inquiries)
            seconds = (time.monotonic() - started) / len(group)
            for case_id, own in by_case_id(inquiries).items():
                settlements = {inquiry.metric: inquiry.settle() for inquiry in own}
                error = next((inquiry.failure for inquiry in own if inquiry.failure), None)
                found = Confirmation(settlements=settlements, seconds=seconds, error=error)
                attempts[case_id].add(found)
