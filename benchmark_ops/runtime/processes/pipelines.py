"""Finds a bash script's pipelines and background jobs, reading no more grammar than that takes."""

import re
from contextlib import suppress

Span = tuple[int, int]

_END = r"(?=[\s;&|()<>`]|$)"
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|[|;\n)]")
_KEYWORD = re.compile(rf"(?:if|while|until|for|select|case|fi|done|esac|\{{|\}}|\[\[){_END}")
_CLOSERS = {"if": "fi", "while": "done", "until": "done", "for": "done", "select": "done", "{": "}"}
# What stands before a command and is no part of it, such as a function's name.
_LEAD_IN = re.compile(
    rf"(?:then|else|elif|do|!|coproc|time(?: +-p)?){_END}"
    r"|function[ \t]+[\w.:-]+(?:[ \t]*\([ \t]*\))?|[\w.:-]+[ \t]*\([ \t]*\)"
)
_LOOP_VARIABLE = re.compile(r"[ \t]*\w*")
_HERE_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:[^\s;&|()<>'"]|'[^']*'|"[^"]*")+)""")
_REDIRECTION = re.compile(r"<<<|&>|[<>]&|>\|")
_SUBSTITUTION = re.compile(r"[$<>]\((?!\()")
_SINGLE_QUOTED = re.compile(r"\$'(?:\\.|[^'\\])*'|'[^']*'", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?:\\.|[^`\\])*)`", re.DOTALL)


def pipelines_in(script: str) -> list[list[Span]]:
    """Return where the commands of each pipeline are, in `$(…)` and in functions too."""
    return _scanned(script).pipelines


def job_ends_in(script: str) -> list[int]:
    """Return the position after each `&` that starts a background job."""
    return _scanned(script).job_ends


def _scanned(script: str) -> "_Scanner":
    scanner = _Scanner(script, 0, len(script), [])
    with suppress(RecursionError):  # those found until then are still right
        scanner.commands()
    return scanner


class _Scanner:
    def __init__(self, script: str, start: int, end: int, pipelines: list[list[Span]]) -> None:
        self._script, self._position, self._end = script, start, end
        self._here_documents: list[re.Pattern[str]] = []  # the last lines of those still to come
        self.pipelines = pipelines
        self.job_ends: list[int] = []

    def commands(self, *closers: str) -> str | None:
        """Read commands as far as one of `closers`, and return that one."""
        pipeline: list[Span] = []
        while self._skip_blanks():
            if not pipeline and self._take(_LEAD_IN):  # after a pipe, `time` is a program
                continue
            start = self._position
            token = self._operator() or self._keyword()
            if token in closers:
                return token
            if token == "&":
                self.job_ends.append(self._position)
            if token and _OPERATOR.fullmatch(token):
                continue
            self._compound_command(token)
            pipeline.append((start, self._words()))
            is_piped = self._is_at("|") and not self._is_at("||")
            if not is_piped:
                if len(pipeline) > 1:
                    self.pipelines.append(pipeline)
                pipeline = []
        return None

    def _compound_command(self, keyword: str | None) -> None:
        if keyword in ("for", "select"):
            self._take(_LOOP_VARIABLE)
        if keyword in _CLOSERS:
            self.commands(_CLOSERS[keyword])
        elif keyword == "case":
            self._case()
        elif keyword == "[[":
            self._skip_past("]]")
        elif self._is_at("(") and not self._is_at("(("):
            self._position += 1
            self.commands(")")

    def _case(self) -> None:
        self._skip_past("in")
        while self._skip_blanks():
            if self._is_at("\n"):
                self._operator()
                continue
            if self._keyword() == "esac":
                return
            if self._is_at("("):
                self._position += 1
            self._skip_past(")")
            if self.commands(";;", ";&", ";;&", "esac") == "esac":
                return

    def _skip_past(self, last: str) -> None:
        while self._skip_blanks():
            if (self._operator() or self._word()) == last:
                return

    def _words(self) -> int:
        """Read the rest of a command, and return where it ends."""
        end = self._position
        while self._skip_blanks() and self._word():
            end = self._position
        return end

    def _word(self) -> str:
        start = self._position
        while self._position < self._end:
            if self._take(_REDIRECTION) or self._here_document() or self._nested():
                continue
            if self._is_at(" ", "\t") or _OPERATOR.match(self._script, self._position, self._end):
                break
            self._position += 1
        return self._script[start : self._position]

    def _nested(self) -> bool:
        """Read a part of a word in which operators mean nothing, if one starts here."""
        if self._is_at("\\"):
            self._position = min(self._position + 2, self._end)
        elif self._take(_SUBSTITUTION):
            self.commands(")")
        elif found := self._take(_BACKQUOTED):
            if "\\" not in found[1]:  # the shell would read that twice
                _Scanner(self._script, *found.span(1), self.pipelines).commands()
        elif self._is_at('"'):
            self._enclosed('"', '"')
        elif self._is_at("${"):
            self._enclosed("${", "}")
        elif self._is_at("("):  # arithmetic, an array or a pattern
            self._enclosed("(", ")")
        else:
            return bool(self._take(_SINGLE_QUOTED))
        return True

    def _enclosed(self, opener: str, closer: str) -> None:
        self._position += len(opener)
        while self._position < self._end and not self._is_at(closer):
            may_nest = opener == "(" or self._is_at("\\", "$(", "${", "`", '"')
            if not (may_nest and self._nested()):
                self._position += 1
        self._position = min(self._position + 1, self._end)

    def _here_document(self) -> bool:
        found = self._take(_HERE_DOCUMENT)
        if found:
            indent = r"\t*" if found[1] else ""
            word = re.sub(r"""['"\\]""", "", found[2])
            self._here_documents.append(re.compile(rf"^{indent}{re.escape(word)}$", re.MULTILINE))
        return bool(found)

    def _operator(self) -> str | None:
        found = self._take(_OPERATOR)
        while found and found[0] == "\n" and self._here_documents:
            last_line = self._here_documents.pop(0).search(self._script, self._position, self._end)
            self._position = last_line.end() if last_line else self._end
        return found[0] if found else None

    def _keyword(self) -> str | None:
        found = self._take(_KEYWORD)
        return found[0] if found else None

    def _skip_blanks(self) -> bool:
        """Return whether anything is left after them, and after a comment."""
        self._take(_BLANKS)
        return self._position < self._end

    def _is_at(self, *texts: str) -> bool:
        return self._script.startswith(texts, self._position, self._end)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._script, self._position, self._end)
        if found:
            self._position = found.end()
        return found
