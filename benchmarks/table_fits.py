"""The table's rows that fit a model."""

from collections.abc import Iterator
from dataclasses import replace

import ours
import rivals
import truths
from inputs import Files
from table_cases import SIZES, Bench, Case, Job

METHODS = ("ml", "nuts")
# The samplers that serve as peers fit these in their published form.
PUBLISHED_BY_NUTS = truths.COMPONENTIAL + truths.CLASSIFICATION + truths.WITH_PROCESS_DATA


def fit_cases(bench: Bench) -> Iterator[Case]:
    for method in METHODS:
        for model in truths.MODELS:
            yield from (fit_case(bench, model, method, size) for size in SIZES)
            if model == "gmltm-d":
                three = fit_case(bench, model, method, "usual", rules=6)
                yield replace(three, name=f"{three.name}, 3 components")


def fit_case(bench: Bench, model: str, method: str, size: str, rules: int = truths.RULES) -> Case:
    persons = bench.persons(model, size)
    published = method == "nuts" and model in PUBLISHED_BY_NUTS

    def job() -> Job:
        files = bench.files(model, persons, rules)
        fastest = rivals.sampler if method == "nuts" else rivals.maximum_likelihood
        return Job(
            ours.fit(model, files, ["--method", method, *["--published"] * published]),
            setup=specify(model, files, published),
            call=f"cd.fit(model, data, method={method!r})",
            peer=fastest(model, files),
        )

    name = f"`{model}`" + ", published" * published
    return Case("fits", name, size, persons, job, model, method)


def scale_cases(bench: Bench) -> Iterator[Case]:
    """Default forms without item residuals. A peer for the two longest would take too long."""

    def case(model: str, method: str, persons: int, peer: bool, rules: int = truths.RULES) -> Case:
        def job() -> Job:
            files = bench.files(model, persons, rules)
            arguments = ours.fit(model, files, ["--method", method])
            return Job(arguments, peer=rivals.maximum_likelihood(model, files) if peer else None)

        attributes = f", {rules} attributes" * (rules != truths.RULES)
        return Case("scale", f"`{model}`, {method}{attributes}", "", persons, job, model, method)

    yield case("mltm-d", "ml", 100_000, peer=True)
    yield case("mltm-d", "ml", 1_000_000, peer=False)
    yield case("mltm-d", "nuts", 100_000, peer=False)
    yield case("dina", "ml", 100_000, peer=True, rules=8)


def specify(model: str, files: Files, published: bool = False) -> str:
    """The Python statements that set `model` and `data`."""
    design = _keywords(
        {"q": files.q and str(files.q), "components": files.components, "published": published}
    )
    if model in truths.COMPONENTIAL:
        design = ", ".join(filter(None, [design, "item_residuals=False"]))
    return f"model = cd.{truths.preset_name(model)}({design}); {read(files)}"


def read(files: Files) -> str:
    """The Python statement that sets `data`."""
    tables = {
        "responses": str(files.responses),
        "times": files.times and str(files.times),
        "fixations": files.fixations and str(files.fixations),
        "subtasks": {name: str(path) for name, path in files.subtasks.items()},
    }
    return f"data = cd.read_assessment({_keywords(tables)})"


def _keywords(values: dict[str, object]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items() if value)
