"""What a suite may say about where its benchmarks run."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from benchmark_ops.schema.fields import (
    AnyCase,
    Identifier,
    Invalid,
    Section,
    Text,
    VariableName,
    either,
    one_of,
)
from benchmark_ops.schema.pods import Pod
from benchmark_ops.worker.frameworks import FRAMEWORKS

DEFAULT_ENVIRONMENT = "default"


def _project(value: object) -> object:
    with suppress(ValidationError):  # `yes` and `no` too, as in any other key
        return "." if TypeAdapter(bool).validate_python(value) else None
    if not isinstance(value, str):
        return value
    path = PurePosixPath(value)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError("give true, or a path inside the repository")
    return str(path)


class Repository(Section):
    url: Annotated[str, Field(pattern=r"^[^-\s]")]
    branch: Annotated[Text, Field(pattern=r"^[^-\s*?\[][^\s*?\[]*$")] | None = None
    """A branch or a tag. By default, the repository's own default."""
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{4,64}$"), AnyCase] | None = None
    """In place of the branch's newest."""
    build: Text | None = None
    """A shell script that builds each commit, in its checkout."""
    install: Annotated[str | None, BeforeValidator(_project), either("string", "boolean")] = None
    """True, to install each commit as a wheel. Or its project's folder, or a glob of wheels."""
    submodules: bool | None = None
    """Whether to fetch them too. By default, only with `build` or `install`."""


class Environment(Section):
    """Where benchmarks run. With neither `packages` nor `python`: the tool's own interpreter."""

    framework: Annotated[str | None, AnyCase, Field(examples=list(FRAMEWORKS))] = None
    """The framework that runs this environment's models."""
    packages: list[Text] | None = None
    """Requirements, resolved afresh for each run and installed with uv."""
    index: str | None = None
    """A package index to search before the default one."""
    prerelease: bool = False
    """Allow pre-releases, such as nightly builds."""
    python_version: Text | None = None
    """The Python for `packages`, such as "3.14". By default, the tool's own."""
    python: str | None = None
    """An interpreter to use as it is."""
    machines: list[Annotated[str, Field(pattern=r"^\w[\w.-]*$")]] = []
    """The hosts for mpirun, starting with this one."""
    when: str | None = None
    """A requirement marker, such as "sys_platform == 'linux'". Elsewhere, its cases are skipped."""
    image: str | None = None
    """The container image for pods."""
    env: dict[VariableName, Text] = {}
    """Environment variables."""
    repositories: dict[Identifier, Repository] = {}
    """Git repositories to check out, by name."""
    python_path: list[Text] | None = None
    """Folders to import from: in a repository, or in the suite's. By default, each repository."""
    pod: Pod | None = None

    @field_validator("framework")
    @classmethod
    def _known_framework(cls, name: str) -> str:
        return one_of("framework", name, FRAMEWORKS)

    @field_validator("when")
    @classmethod
    def _is_marker(cls, marker: str) -> str:
        from packaging.markers import Marker

        Marker(marker).evaluate()
        return marker

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.python and self.packages is not None:
            raise Invalid(["python"], "give `python` or `packages`, not both")
        for key in ("index", "prerelease", "python_version"):
            if getattr(self, key) and self.packages is None:
                raise Invalid([key], f"`{key}` needs `packages`")
        for position, package in enumerate(self.packages or []):
            if package.lstrip().startswith("-") or "\n" in package:
                raise Invalid(["packages", position], "give one requirement, with no options")
        return self
