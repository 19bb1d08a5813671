"""How a benchmark's params were typed, as the stored suite holds it."""

from collections import defaultdict
from collections.abc import Collection

from benchmark_ops.records import Params
from benchmark_ops.schema.fields import Section, identity


class Spelling(Section):
    """A case that has all of `params` gets `texts` for them. A later spelling comes first."""

    params: Params
    texts: dict[str, str]

    def without(self, names: Collection[str]) -> "Spelling":
        return Spelling(
            params={name: value for name, value in self.params.items() if name not in names},
            texts={name: text for name, text in self.texts.items() if name not in names},
        )


class SpellingIndex:
    """Looks spellings up, so that a case does not cost as much as its whole matrix."""

    def __init__(self, spellings: list[Spelling]) -> None:
        self._spellings = spellings
        self._positions: dict[frozenset[str], dict[str, int]] = defaultdict(dict)
        for position, spelling in enumerate(spellings):
            self._positions[frozenset(spelling.params)][identity(spelling.params)] = position

    def texts_for(self, params: Params) -> dict[str, str]:
        fitting = []
        for names, positions in self._positions.items():
            key = identity({name: params[name] for name in names & params.keys()})
            if key in positions:
                fitting.append(positions[key])
        texts: dict[str, str] = {}
        for position in sorted(fitting):
            texts |= self._spellings[position].texts
        return texts
