"""Turns a test's commands and templates into shell scripts that hold no secret."""

import shlex
from typing import Any

from benchmark_ops.compat.p3.privacy import is_private, passwords_in, shown
from benchmark_ops.compat.p3.templates import Field, check_length, parse
from benchmark_ops.errors import BadInput

# A suite puts its environment's Python first. P3's commands see the caller's PATH.
_CALLERS_PATH = "PATH=${PATH#*:}"


class Scripts:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values, self._passwords = values, passwords_in(values)
        self.secrets: dict[str, str] = {}  # variables that the scripts need
        self._outputs: dict[str, str] = {}  # a pre-command's key, and its variable

    def variable_for_output(self, key: str) -> str:
        """Later templates take `key` from this variable."""
        name = f"P3_OUTPUT_{len(self._outputs) + 1}{'_SECRET' if is_private(key) else ''}"
        return self._outputs.setdefault(key, name)

    def script(
        self,
        command: str | list[str],
        *,
        is_template: bool = True,
        shell: bool | None = None,
        variables: dict[str, str] | None = None,
        **more_values: Any,
    ) -> str:
        texts = [command] if isinstance(command, str) else command
        if is_template:  # a pre-command's output is filled in by the shell
            known = {k: v for k, v in self._values.items() if k not in self._outputs}
            check_length(" ".join(texts), known | more_values)
        words = [
            "".join(self._quoted(p, more_values) for p in (parse(text) if is_template else [text]))
            or "''"
            for text in texts
        ]
        uses_shell = isinstance(command, str) if shell is None else shell
        exports = (f"export {k}={self._hidden(value)}" for k, value in (variables or {}).items())
        program = ["/bin/sh", "-c"] if uses_shell else []
        return "\n".join([_CALLERS_PATH, *exports, " ".join(["exec", *program, *words])])

    def _quoted(self, piece: str | Field, more_values: dict[str, Any]) -> str:
        if isinstance(piece, str):
            text = piece
        elif piece.key in self._outputs:
            if piece.format != "s":
                raise BadInput(f"a pre-command's output is text: write %({piece.key})s")
            return f'"${self._outputs[piece.key]}"'
        else:
            text = piece.text(self._values | more_values)
            if is_private(piece.key) or piece.key == "command_env":
                return self._hidden(text)
        return shlex.quote(text) if shown(text, self._passwords) == text else self._hidden(text)

    def _hidden(self, text: str) -> str:
        name = f"P3_SECRET_{len(self.secrets) + 1}"
        self.secrets[name] = text
        return f'"${name}"'
