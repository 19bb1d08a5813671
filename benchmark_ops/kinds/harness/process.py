"""One process of a harness, as the supervisor sees it."""

from contextlib import suppress
from typing import Self

from benchmark_ops.kinds.harness.benchmark import CASE
from benchmark_ops.kinds.harness.jobs import LOADING_SECONDS, listing_in
from benchmark_ops.records import Case, Listing
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.trial import Trial, TrialContext
from benchmark_ops.worker.channel import Message

_SECONDS_TO_END = 60  # for the teardown of fixtures that several cases share


class HarnessProcess:
    """`listing` is that of its own build."""

    def __init__(self, context: TrialContext, job: Message, listing: Listing | None) -> None:
        self._job, self._listing, self._is_paired = job, listing, context.is_paired
        self.trial = Trial(context, job, LOADING_SECONDS)
        self._survives_failures: bool | None = None  # until it has started
        self._may_end_well = True  # unless it hangs
        self._name = ""  # of the case that was found last
        self._is_holding = False
        self.is_sound = True

    def __enter__(self) -> Self:
        self.trial.__enter__()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if self._may_end_well and (kind is None or issubclass(kind, CaseFailed)):
                with suppress(CaseFailed), self.trial.unpaused():  # each case has had its answer
                    self.trial.restart_clock(_SECONDS_TO_END)
                    with suppress(CaseFailed):
                        self.release()  # after a failure of the other side's
                    self.trial.finish()
        finally:
            self.trial.__exit__()

    def find(self, case: Case) -> str:
        """Load the case and do what it shares with others. Return its name."""
        self.trial.restart_clock(LOADING_SECONDS)
        if self._survives_failures is None:
            self._survives_failures = self.ask(None)["survives_failures"]
        if CASE not in case.params:
            raise self._why_unlisted()
        self._name = str(case.params[CASE])
        facts = self.ask({"do": "find", "case": self._name})
        if seconds := facts.get("preparation_timeout"):
            self.trial.restart_clock(seconds)
            self.ask({"do": "prepare", "case": self._name})
        self.trial.restart_clock(facts.get("timeout") or self._job["timeout"])
        return self._name

    def hold(self, case: Case, calibration: Message | None) -> Message:
        """Set the case up for turns, and return what its warm-up showed."""
        reply = self.ask({"do": "hold", "case": self.find(case), "earlier": calibration})
        self._is_holding = True
        return reply

    def release(self) -> None:
        """End the case that is held. Its assertions and its teardown run now."""
        if self._is_holding:
            self._is_holding = False
            self.ask({"done": True})

    def ask(self, request: Message | None) -> Message:
        """Return the reply, or raise the case's failure."""
        try:
            reply = self.trial.ask(request)
        except CaseFailed as failure:
            self._is_holding = False
            is_skip = failure.status == "skipped" and self._survives_failures is not None
            self._may_end_well = failure.status != "timeout"
            is_alive = self._may_end_well and not self.trial.ends_within(0)
            self.is_sound = is_alive and bool(is_skip or self._survives_failures)
            raise CaseFailed(failure.status, str(failure), is_expected=is_skip) from None
        if "absent" in reply:
            raise self._absence(reply["absent"])
        return reply

    def _absence(self, cause: str) -> CaseFailed:
        if not self._listing:
            return CaseFailed("failed", cause)
        if self._name in self._listing.cases:
            return CaseFailed("failed", f"{cause}; does its name differ in each process?")
        if self._is_paired:  # the other build has it
            return CaseFailed("skipped", "it has no such case", is_expected=True)
        return CaseFailed("failed", cause)

    def _why_unlisted(self) -> CaseFailed:
        listing = listing_in(self.trial)
        if listing.cases or listing.broken:
            return CaseFailed("failed", "its cases could not be listed before the run was planned")
        return CaseFailed("failed", f"there is no benchmark in {self._job['target']}")
