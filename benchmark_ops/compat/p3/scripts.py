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
        words = []
        for text in texts:
            pieces = parse(text) if is_template else [text]
            word = "".join(self._quoted(piece, more_values) for piece in pieces)
            words.append(word or "''")
        uses_shell = isinstance(command, str) if shell is None else shell
        if uses_shell:
            words = ["/bin/sh", "-c", *words]
        lines = [_CALLERS_PATH]
        for name, value in (variables or {}).items():
            lines.append(f"export {name}={self._hidden(value)}")
        lines.append(" ".join(["exec", *words]))
        return "\n".join(lines)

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
