"""Settles one shard's suspects by experiment."""

import logging

from benchmark_ops.pipeline.execution.confirmation import Confirmation, by_case_id
from benchmark_ops.pipeline.execution.machine_lock import working_time
from benchmark_ops.pipeline.execution.pools import pool_for
from benchmark_ops.pipeline.execution.reference_build import References
from benchmark_ops.records import ProfiledResult
from benchmark_ops.regressions.causes.explaining import Explainer
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.records import ConfirmationResult, confirmations, detection_of
from benchmark_ops.regressions.settling.evidence import SuspectEvidence
from benchmark_ops.regressions.settling.settle import settle
from benchmark_ops.regressions.suspects import Suspect
from benchmark_ops.runtime.distributed.hosts import Hosts, MpiHosts
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import batches_of, title_of

log = logging.getLogger(__name__)


def chosen_suspects(run: Run) -> list[Suspect]:
    if not (detection := detection_of(run)):
        return []
    return [suspect for suspect in detection.suspects if suspect.change.case_id in detection.chosen]


def shards_to_confirm(run: Run) -> list[int]:
    """Return the shards that have a suspect, the most severe first."""
    shard_of = run.plan.shard_of_cases()
    shards = [shard_of[suspect.change.case_id] for suspect in chosen_suspects(run)]
    return list(dict.fromkeys(shards))


def pending_suspects(run: Run, shard: int) -> list[Suspect]:
    ids = {case.id for case in run.plan.cases_of(shard)}
    here = [suspect for suspect in chosen_suspects(run) if suspect.change.case_id in ids]
    case_ids = {suspect.change.case_id for suspect in here}
    pending = {case_id for case_id in case_ids if confirmations(run, case_id).is_pending}
    return [suspect for suspect in here if suspect.change.case_id in pending]


def confirm(run: Run, shard: int, hosts: Hosts | None = None) -> None:
    confirm_together(run, [shard], hosts)


def confirm_together(run: Run, shards: list[int], hosts: Hosts | None = None) -> None:
    """The shards are of one environment, and share its warm parents and reference builds."""
    detection = detection_of(run)
    if not detection:
        return
    history, summary = History(run.store, run.suite_name), run.draft()
    results = {result.id: result for result in summary.results}
    explainer = Explainer(history, summary)
    with pool_for(run, shards[0]) as pool, References(run, history, pool) as references:
        hosts = hosts or MpiHosts(pool.environment.machines)
        confirmation = Confirmation(run, pool, references, hosts, results, detection.chosen)
        for shard in shards:
            _confirm_shard(confirmation, shard, explainer)


def _confirm_shard(confirmation: Confirmation, shard: int, explainer: Explainer) -> None:
    run = confirmation.run
    cases = {case.id: case for case in run.plan.cases_of(shard)}
    by_case = by_case_id([SuspectEvidence(suspect) for suspect in pending_suspects(run, shard)])
    for batch in batches_of(run.suite, [cases[case_id] for case_id in by_case]):
        log.info("confirm: %s", title_of(batch))
        attempts = {case.id: confirmations(run, case.id) for case in batch}
        started = working_time()
        confirmation.gather([evidence for case in batch for evidence in by_case[case.id]])
        seconds = (working_time() - started) / len(batch)
        for case in batch:
            result = confirmation.results[case.id]
            attempts[case.id].add(settle_case(by_case[case.id], result, explainer, seconds))


def settle_case(
    suspects: list[SuspectEvidence], result: ProfiledResult, explainer: Explainer, seconds: float
) -> ConfirmationResult:
    settlements = {}
    for evidence in suspects:
        settlement = settle(evidence)
        if settlement.change:
            change = explainer.explained(settlement.change, result)
            settlement = settlement.model_copy(update={"change": change})
        settlements[evidence.metric] = settlement
    failures = [evidence.failure for evidence in suspects if evidence.failure]
    error = failures[0] if failures else None
    return ConfirmationResult(settlements=settlements, seconds=seconds, error=error)
