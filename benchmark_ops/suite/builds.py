"""Other builds of a suite's environments: another version, commit or image tag."""

import re
from pathlib import PurePosixPath

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import ValidationError

from benchmark_ops.errors import BadInput, suggest
from benchmark_ops.records import Checkout, Options, Pairing, Side
from benchmark_ops.schema.environment import Environment, Repository
from benchmark_ops.schema.fields import explain
from benchmark_ops.suite.definition import Suite
from benchmark_ops.worker.frameworks import FRAMEWORKS

CHECKOUT = "checkout"  # the name of the suite's own repository, where it gives none
IMAGE_TAG = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$"
# The name with its extras, and then whatever version or URL the suite asked for.
_REQUIREMENT = re.compile(r"([\w.-]+)\s*(\[.*?\])?\s*([=<>!~@].*)?")


def as_asked(suite: Suite, options: Options) -> Suite:
    """Return the suite with the builds that a comparison or a backfill asks for."""
    if options.backfill:
        side = options.backfill.side
        return _with_builds(suite, {side.environment: side})
    return paired(suite, options.pairing)


def paired(suite: Suite, pairing: Pairing | None) -> Suite:
    """The benchmarks that name either side's environment, or else all, each on both sides."""
    return _with_builds(suite, pairing.sides) if pairing else suite


def _with_builds(suite: Suite, sides: dict[str, Side]) -> Suite:
    data = suite.model_dump(exclude_unset=True)
    try:
        builds = {name: _build(suite, side) for name, side in sides.items()}
        named = {side.environment for side in sides.values()}
        chosen = {b.name for b in suite.benchmarks if named & set(b.environment)}
        data["environments"] = {n: it.model_dump(exclude_unset=True) for n, it in builds.items()}
        data["benchmarks"] = [
            benchmark | {"environment": list(builds)}
            for benchmark in data["benchmarks"]
            if not chosen or benchmark["name"] in chosen
        ]
        return Suite.model_validate(data)
    except ValidationError as error:
        fault = explain(error)[0]
        raise BadInput(f"{suite.name}: {fault.place[-1]}: {fault}") from None
    except ValueError as error:
        raise BadInput(f"{suite.name}: {error}") from None


def with_version(environment: Environment, version: str, package: str | None = None) -> Environment:
    try:
        version = str(Version(version))
    except InvalidVersion:
        raise ValueError(f"{version!r} is not a version, such as 2.13.0") from None
    if not package and not environment.framework:
        raise ValueError("the environment has no `framework`, so name the package")
    names = re.escape(canonicalize_name(package)) if package else None
    names = names or FRAMEWORKS[environment.framework or ""].DISTRIBUTIONS
    packages, is_found = [], False
    for requirement in environment.packages or []:
        found = _REQUIREMENT.fullmatch(requirement)
        if found and re.fullmatch(names, canonicalize_name(found[1])):
            requirement, is_found = f"{found[1]}{found[2] or ''}=={version}", True
        packages.append(requirement)
    if not is_found:
        raise ValueError(f"a version needs {package or 'the framework'} among `packages`")
    return environment.model_copy(update={"packages": packages})


def with_tag(image: str, tag: str) -> str:
    repository = re.sub(r"(:[^:/@]+)?(@.*)?$", "", image, count=1)
    return f"{repository}:{tag}"


def repository_of(suite: Suite, side: Side) -> tuple[str, Repository]:
    """Return the repository whose commit the side varies, with its name."""
    known = _environment_of(suite, side).repositories
    name = side.repository or (next(iter(known)) if len(known) == 1 else "")
    if name not in known:
        hint = suggest(name, known)
        raise BadInput(f"{suite.name}: a commit needs one of the `repositories`; {hint}")
    return name, known[name]


def _environment_of(suite: Suite, side: Side) -> Environment:
    if side.environment not in suite.available_environments:
        hint = suggest(side.environment, suite.available_environments)
        raise BadInput(f"{suite.name}: unknown environment {side.environment!r}; {hint}")
    return suite.available_environments[side.environment]


def _build(suite: Suite, side: Side) -> Environment:
    environment = _environment_of(suite, side)
    if side.image_tag and not re.fullmatch(IMAGE_TAG, side.image_tag):
        raise ValueError(f"{side.image_tag!r} is not an image tag")
    if side.version:
        environment = with_version(environment, side.version, side.package)
    if side.checkout and not side.repository:
        return _with_checkout(environment, side.checkout, side.commit)
    if side.commit:
        name, repository = repository_of(suite, side)
        key = "commit" if re.fullmatch(r"[0-9a-fA-F]{7,64}", side.commit) else "branch"
        keys = repository.model_dump(exclude_unset=True, exclude={"branch", "commit"})
        if side.checkout:  # only it has the commit
            keys["url"] = side.checkout.root
        moved = Repository.model_validate(keys | {key: side.commit})
        repositories = environment.repositories | {name: moved}
        environment = environment.model_copy(update={"repositories": repositories})
    return environment


def _with_checkout(environment: Environment, checkout: Checkout, commit: str | None) -> Environment:
    repository = Repository(
        url=checkout.root,
        commit=commit,
        install="." if checkout.needs_installing else None,
        submodules=checkout.has_submodules,
    )
    others = environment.python_path
    if others is None:
        others = [name for name, other in environment.repositories.items() if not other.install]
    own = [str(PurePosixPath(CHECKOUT, folder)) for folder in checkout.import_folders]
    update = {
        "repositories": {CHECKOUT: repository} | environment.repositories,
        "python_path": own + others,
    }
    if CHECKOUT in environment.repositories:
        raise ValueError(f"rename the repository {CHECKOUT!r}: that name is for the suite's own")
    return environment.model_copy(update=update)
