"""A methods paragraph for a paper."""

from collections.abc import Iterable

from cogdiag.data.labels import counted
from cogdiag.fitting.result import Fit
from cogdiag.models.registry import departures
from cogdiag.reporting.convergence import ess, rhat
from cogdiag.reporting.document import Section
from cogdiag.reporting.references import references
from cogdiag.reporting.wording import number

# Each preset's short name, its name in a sentence, and its source.
MODELS = {
    "rasch": ("Rasch model", "Rasch model", ""),
    "lltm": ("LLTM", "linear logistic test model", "Fischer, 1973"),
    "lltm-2pl": ("LLTM-2PL", "linear logistic test model with item slopes", "Ramírez et al., 2024"),
    "mltm-d": (
        "MLTM-D",
        "multicomponent latent trait model for diagnosis",
        "Embretson & Yang, 2013",
    ),
    "gmltm-d": (
        "GMLTM-D",
        "generalized multicomponent latent trait model for diagnosis",
        "Ramírez et al., 2024",
    ),
    "mltm": ("MLTM", "multicomponent latent trait model", "Whitely, 1980"),
    "dina": ("DINA", "deterministic inputs, noisy “and” gate model", "Junker & Sijtsma, 2001"),
    "dino": ("DINO", "deterministic inputs, noisy “or” gate model", ""),
    "gdina": ("G-DINA", "generalized DINA model", "de la Torre, 2011"),
    "ho-dina": ("HO-DINA", "higher-order DINA model", "de la Torre & Douglas, 2004"),
    "jrt-dina": ("JRT-DINA", "joint DINA model of responses and times", "Zhan et al., 2018"),
    "mj-dina": (
        "MJ-DINA",
        "multimodal joint-hierarchical DINA model",
        "“Enhancing spatial ability assessment,” 2025",
    ),
}


def model_names(fit: Fit) -> tuple[str, str, str]:
    """The model's entry in `MODELS`, marked as modified where options replace its parts."""
    short, name, source = MODELS[fit.summary.model]
    if changed := departures(fit.model):
        return f"Modified {short}", f"{name}, modified to have {', '.join(changed)}", source
    return short, name, source


def _estimator(fit: Fit) -> str:
    summary, model = fit.summary, fit.model
    if summary.method == "ml":
        intervals = "with 95% intervals from the normal approximation."
        if "residual_sd" in model.priors:
            intervals = (
                "with the item residuals integrated out by the Laplace approximation. The rules' "
                "95% intervals use the restricted (REML) residual variance and the t distribution."
            )
        return (
            f"The {summary.free_parameters:,} free parameters were estimated by marginal maximum "
            f"likelihood (log-likelihood {number(summary.loglik)}), {intervals}"
        )
    priors = "; ".join(
        f"{name.replace('_', ' ')} ~ {prior.rounded}" for name, prior in model.priors.items()
    )
    persons = "sampled alongside" if model.sampled_traits else "integrated out"
    return (
        f"The priors (normal ones by mean and SD) were: {priors}. The posterior was sampled with "
        "the No-U-Turn sampler (Hoffman & Gelman, 2014), with the persons' latent variables "
        f"{persons}, in {counted(summary.chains, 'chain')} of {summary.draws:,} draws after "
        f"warm-up. The largest R-hat was {rhat(summary)} and the smallest bulk effective "
        f"sample size {ess(summary)}, with "
        f"{counted(summary.divergences or 0, 'divergent transition')}. Estimates are posterior "
        "means with central 95% intervals."
    )


def methods(fit: Fit, notes: Iterable[str]) -> list[Section]:
    summary = fit.summary
    _, name, source = model_names(fit)
    versions = ", ".join(f"{tool} {version}" for tool, version in summary.versions.items())
    sentences = [
        f"The responses of {counted(summary.persons, 'person')} to "
        f"{counted(summary.items, 'item')} were analysed with the {name}"
        f"{f' ({source})' * bool(source)}, in "
        f"{'its published' if summary.published else 'the software’s default'} form, which is "
        "specified below. Missing responses were left out of the likelihood.",
        _estimator(fit),
        *["The estimation did not converge."] * (not summary.converged),
        f"The software was {versions}, with seed {summary.seed}.",
    ]
    text = [" ".join(sentences), *notes]
    return [Section("Methods", text, equations=fit.model.parts()), *references(text)]
