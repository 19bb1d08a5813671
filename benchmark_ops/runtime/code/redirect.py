"""Rewrites the paths in commands, params and variables that lead to a working tree's code."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from benchmark_ops.runtime.code.file_kinds import is_program
from benchmark_ops.runtime.code.pinned_trees import PinnedTree
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.worker.channel import Message

_VARIABLE = r"\$\w+|\$\{\w+\}"
_LETTER = r"(?:[\w.+@%/-]|\\ )"
# Not inside a relative path or at a URL's host, but perhaps joined to a flag such as -I.
_START = r"(?:(?<![\w.+)}~])(?<![\w.:]/)|(?<=(?<![\w-])-[A-Za-z]))"
_BEFORE_OUTPUT = re.compile(r"(>|\btee(\s+-a)?|\s-o|\s--out[\w-]*=?)\s*[\"']?$")
_LONGEST_FLAG = 40
_CHANGE_OF_FOLDER = re.compile(r"(?:\bcd|\bpushd|\s-C)\s+([^\s;&|)]+)")
_RELATIVE_PATH = re.compile(r"(?<![^\s\"'=])[\w.+-]+/[\w.+/-]*")
# These name data or the user's own folders, even if those are in a working tree.
_KEPT_VARIABLES = re.compile(r"HOME|TMPDIR|data_dir|BENCHMARK_OPS_\w+")


class Redirect:
    """Leads each such path to the pinned code. With no trees, it changes nothing."""

    def __init__(self, trees: Iterable[PinnedTree] = ()) -> None:
        # The innermost first, since one tree may be in another.
        self._trees = sorted(trees, key=lambda tree: -len(tree.root.parts))
        # A path keeps its first answer, so that a trial finds what a hook wrote there.
        self._answers: dict[Path, Path | None] = {}
        roots = [re.escape(str(tree.root)) for tree in self._trees]  # they may hold any letter
        start = "|".join([*roots, "/(?!/)"])
        self._pattern = re.compile(
            rf'(?:(?P<head>{_VARIABLE}|(?<!\w)~)(?P<quote>"?)(?=/)|{_START})'
            rf"(?P<path>(?:{start}){_LETTER}*)"
            rf"(?=(?P<unspelled>(?:{_VARIABLE}|[*?]|{_LETTER})*))"
        )

    def pinned_path(self, path: Path) -> Path | None:
        """Return where an absolute path must lead, or None if it can stay."""
        if path not in self._answers:
            answers = (tree.pinned_path(path) for tree in self._trees)
            self._answers[path] = next(filter(None, answers), None)
        return self._answers[path]

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Return the variables with their paths redirected."""
        redirected = dict(variables)
        for name, text in variables.items():
            if not _KEPT_VARIABLES.fullmatch(name):
                redirected[name] = self._text(text, {})
        return redirected

    def message(self, message: Message, inherited: Mapping[str, str], folder: Path) -> Message:
        """Return a job or a request with its command, variables and params redirected."""
        if not self._trees or message.get("is_ours"):
            return message
        redirected = dict(message)
        if "given" in message:
            redirected["given"] = self._value(message["given"])
        if "command" in message:
            variables = {**inherited, **message["variables"]}
            redirected["command"] = self._command(message["command"], variables, folder)
            redirected["variables"] = self.variables(message["variables"])
        return redirected

    def script(self, text: str) -> str:
        """Return a file's text with the paths that it spells out redirected."""
        return self._text(text, {"HOME": str(Path.home())})

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._value(item) for item in value]
        if isinstance(value, str):
            return self._text(value, {})
        return value

    def _command(self, script: str, variables: Mapping[str, str], folder: Path) -> str:
        set_by_shell = {"PWD", "OLDPWD", *re.findall(r"(?<![\w-])(\w+)(?:=| in )", script)}
        known = {name: text for name, text in variables.items() if name not in set_by_shell}
        script = self._text(script, known)
        self._refuse_detours(script, self.variables(known), folder)
        return script

    def _refuse_detours(self, script: str, variables: Mapping[str, str], start: Path) -> None:
        """Raise `CaseFailed` if the script reaches the code by a relative path from elsewhere."""
        for change in _CHANGE_OF_FOLDER.finditer(script):
            folder = start / _expanded(change[1].strip("\"'"), variables)
            rest = script[change.end() :]
            paths = [folder / path for path in _RELATIVE_PATH.findall(rest)]
            # Unlike other programs, `cd ..` goes back through a link.
            for later in _CHANGE_OF_FOLDER.findall(rest):
                paths.append(Path(os.path.normpath(folder / later)))
            for path in paths:
                if self.pinned_path(path):
                    raise CaseFailed(
                        "failed",
                        f"after `{change[0].strip()}`, the command reaches {path.resolve()}, "
                        "which is not its pin: "
                        "give its whole path, or a path from the suite's folder",
                    )

    def _text(self, text: str, variables: Mapping[str, str]) -> str:
        if not self._trees:
            return text
        return self._pattern.sub(lambda match: self._replacement(match, variables), text)

    def _replacement(self, match: re.Match[str], variables: Mapping[str, str]) -> str:
        head = _expanded(match["head"] or "", variables)
        quote = match["quote"] or ""
        spelled = head + match["path"].replace("\\ ", " ")
        if not spelled.startswith("/"):
            return match[0]
        if _is_output(match, Path(spelled)):
            self._answers.setdefault(Path(spelled), None)
        pinned = self._pinned_start(spelled, _expanded(match["unspelled"], variables))
        if pinned and "\\ " in match["path"]:
            return pinned.replace(" ", "\\ ") + quote
        if pinned:
            return pinned + quote
        if head and self.pinned_path(Path(head)):
            # The variable will name the copy, but this is data or an output.
            return head + quote + match["path"]
        return match[0]

    def _pinned_start(self, start: str, rest: str) -> str | None:
        """Return what replaces the start of a path. The rest may have wildcards."""
        if not rest and (pinned := self.pinned_path(Path(start))):
            return f"{pinned}/" if start.endswith("/") else str(pinned)
        folder, _, name = start.rpartition("/")
        pinned_folder = self.pinned_path(Path(folder or "/"))
        if not pinned_folder:
            return None
        # With no rest, the path may still go on after a space.
        matches = glob.iglob(glob.escape(start) + (rest or " *"))  # noqa: PTH207
        if any(self.pinned_path(Path(match)) for match in matches):
            return f"{pinned_folder}/{name}"
        return None


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    """Return the text as the shell would expand it, with * for a variable that is not known."""
    text = os.path.expanduser(text)  # noqa: PTH111
    return re.sub(_VARIABLE, lambda name: variables.get(name[0].strip("${}"), "*"), text)


def _is_output(match: re.Match[str], path: Path) -> bool:
    """Return whether the command plainly writes a file here."""
    start = max(0, match.start() - _LONGEST_FLAG)
    is_written = _BEFORE_OUTPUT.search(match.string, start, match.start())
    return bool(is_written) and not os.path.isdir(path) and not is_program(path)  # noqa: PTH112
