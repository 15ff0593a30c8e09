"""The six condensation rules: their functional forms, likelihoods and design matrices.

    conjunctive              P = g + (a − g) Π X_k
    disjunctive              P = g + (a − g) (1 − Π (1 − X_k))
    compensatory             logit P = c + Σ b_k X_k
    partially-conjunctive    compensatory + b_c Π X_k
    partially-disjunctive    compensatory + b_d (1 − Π (1 − X_k))
    combined                 compensatory + the corrected products

`columns` is a design matrix of shape (term, row). A form maps parameters to each row's logit of
success, and a likelihood maps logits to each row's log (quasi-)likelihood.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit

from cogdiag.condensation.terms import (
    CONJUNCTIVE,
    DISJUNCTIVE,
    INTERCEPT,
    PRODUCTS,
    compute_correction,
    find_term_indices,
    select_independent,
)
from cogdiag.data.labels import find

type Likelihood = BernoulliLikelihood | GaussianLikelihood
type FunctionalForm = LogisticForm | ProductForm
type CondensationRule = ProductRule | LogisticRule


class RowLikelihood(NamedTuple):
    """Each row's log-likelihood, with its first and negated second derivative in the logit."""

    value: np.ndarray
    residual: np.ndarray
    variance: np.ndarray


class FirthPenalty(NamedTuple):
    """The penalty's value, and weighted pseudo-observations of 0.5 that have the same gradient."""

    value: float
    columns: np.ndarray
    weight: np.ndarray

    def evaluate_pseudo_observations(self, parameters: np.ndarray) -> RowLikelihood:
        composite = np.full(len(self.weight), 0.5)
        return BernoulliLikelihood().evaluate(parameters @ self.columns, composite)


@dataclass(frozen=True)
class BernoulliLikelihood:
    """The (quasi-)likelihood of a composite that is 0/1 or a proportion."""

    loss_name: str = "log loss"

    def evaluate(self, logits: np.ndarray, composite: np.ndarray) -> RowLikelihood:
        # All three results share one exp, and none uses a probability that has rounded to 1.
        odds = np.exp(-np.abs(logits))
        min_probability = odds / (1 + odds)
        deviation_from_mode = composite - (0.5 + np.copysign(0.5, logits))
        return RowLikelihood(
            value=deviation_from_mode * logits - np.log1p(odds),
            residual=deviation_from_mode + np.copysign(min_probability, logits),
            variance=min_probability * (1 - min_probability),
        )

    def compute_mean(self, logits: np.ndarray) -> np.ndarray:
        return expit(logits)


@dataclass(frozen=True)
class GaussianLikelihood:
    """Least squares, for a composite that is itself a logit, such as θ − β."""

    loss_name: str = "half squared error"

    def evaluate(self, logits: np.ndarray, composite: np.ndarray) -> RowLikelihood:
        residual = composite - logits
        return RowLikelihood(-0.5 * residual**2, residual, np.ones_like(residual))

    def compute_mean(self, logits: np.ndarray) -> np.ndarray:
        return logits


@dataclass(frozen=True)
class LogisticForm:
    """logit P = Σ coefficient × term. Its docstrings define the interface of both forms."""

    def compute_logits(self, parameters: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return parameters @ columns

    def compute_jacobian(self, parameters: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the derivatives of the logits, of shape (parameter, row)."""
        return columns

    def compute_row_information(self, logits: np.ndarray, rows: RowLikelihood) -> np.ndarray:
        """Return each row's weight in the observed information."""
        return rows.variance

    def compute_diagonal_term(self, parameters: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Return the part of the information's diagonal that is proportional to `gradient`."""
        return np.zeros_like(gradient)

    def compute_penalty(
        self, parameters: np.ndarray, columns: np.ndarray, weight: np.ndarray
    ) -> FirthPenalty:
        """Return ½ log det(information). A pseudo-observation's weight is its row's leverage."""
        logits = self.compute_logits(parameters, columns)
        weighted_columns = columns * np.sqrt(weight * expit(logits) * expit(-logits))
        eigenvalues, eigenvectors = np.linalg.eigh(weighted_columns @ weighted_columns.T)
        if eigenvalues[0] <= 0:
            return FirthPenalty(-np.inf, columns, np.zeros_like(weight))
        leverage = (1 / eigenvalues) @ (eigenvectors.T @ weighted_columns) ** 2
        return FirthPenalty(0.5 * np.log(eigenvalues).sum(), columns, leverage)

    def compute_weights(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns' weights in the equation, and their derivatives in `parameters`."""
        return parameters, np.ones_like(parameters)

    def compute_penalty_bias(self, unpenalised: np.ndarray, penalised: np.ndarray) -> np.ndarray:
        """Return the bias that the penalty adds to the weights: none in logistic regression."""
        return np.zeros_like(unpenalised)

    def build_contrast(self, term_count: int) -> np.ndarray:
        """Return the matrix that maps the weights to the reported coefficients."""
        return np.eye(term_count)

    def compute_interval(self, centre: np.ndarray, margin: np.ndarray, binary: bool) -> np.ndarray:
        """Return the estimate and limits as logits, (3, row), for weighted sums of the columns."""
        return np.array([centre, centre - margin, centre + margin])


@dataclass(frozen=True)
class ProductForm:
    """P = g (1 − Z) + a Z, for a product Z. The parameters are the logits of g and a."""

    def compute_logits(self, parameters: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.log(expit(parameters) @ columns) - np.log(expit(-parameters) @ columns)

    def compute_jacobian(self, parameters: np.ndarray, columns: np.ndarray) -> np.ndarray:
        success, failure = expit(parameters), expit(-parameters)
        return (success * failure)[:, None] * columns / ((success @ columns) * (failure @ columns))

    def compute_row_information(self, logits: np.ndarray, rows: RowLikelihood) -> np.ndarray:
        return rows.variance - rows.residual * np.tanh(logits / 2)

    def compute_diagonal_term(self, parameters: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        # The absolute value keeps the Newton step near 1 as g or a approaches a bound.
        return np.abs(gradient * np.tanh(parameters / 2))

    def compute_penalty(
        self, parameters: np.ndarray, columns: np.ndarray, weight: np.ndarray
    ) -> FirthPenalty:
        """Return one pseudo-observation each at Z = 0 and 1: Firth's penalty for 0/1 subtasks."""
        value = 0.5 * (log_expit(parameters) + log_expit(-parameters)).sum()
        return FirthPenalty(value, np.eye(2), np.ones(2))

    def compute_weights(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return expit(parameters), expit(parameters) * expit(-parameters)

    def compute_penalty_bias(self, unpenalised: np.ndarray, penalised: np.ndarray) -> np.ndarray:
        return expit(penalised) - expit(unpenalised)

    def build_contrast(self, term_count: int) -> np.ndarray:
        """Return the map from (g, a) to the intercept g and the coefficient a − g of Z."""
        return np.array([[1.0, 0.0], [-1.0, 1.0]])

    def compute_interval(self, centre: np.ndarray, margin: np.ndarray, binary: bool) -> np.ndarray:
        """Return limits symmetric in probability, or in logits if the subtasks are `binary`."""
        limits = logit(np.array([centre, centre - margin, centre + margin]).clip(0, 1))
        if not binary:
            return limits
        logit_margin = margin / (centre * (1 - centre))
        logit_limits = LogisticForm().compute_interval(limits[0], logit_margin, binary)
        return np.where(np.isinf(limits), limits, logit_limits)


@dataclass(frozen=True, eq=False)
class Design:
    """A rule's terms for one data set. `transform`, (column, basis), gives the design matrix.

    Rank tests use the terms' `basis_indices`, since a corrected term suffers from cancellation.
    """

    rule: str
    form: FunctionalForm
    terms: tuple[str, ...]
    basis_indices: list[int]
    transform: np.ndarray
    redundant_terms: tuple[str, ...] = ()

    def build_columns(self, basis: np.ndarray) -> np.ndarray:
        return self.transform @ basis

    def is_equivalent(self, other: Design, moments: np.ndarray) -> bool:
        """Return whether both designs have the same form and column space, given `moments`."""
        rank = len(select_independent(moments, self.basis_indices + other.basis_indices))
        return self.form == other.form and rank == len(self.terms) == len(other.terms)

    def drop_redundant_terms(self, moments: np.ndarray) -> Design:
        """Return the design without the terms that are linearly dependent, given `moments`."""
        if self.form == ProductForm():  # its penalty alone keeps g and a finite
            return self
        indices = select_independent(moments, self.basis_indices)
        kept = [self.basis_indices.index(index) for index in indices]
        terms = tuple(self.terms[column] for column in kept)
        redundant_terms = tuple(term for term in self.terms if term not in terms)
        return Design(self.rule, self.form, terms, indices, self.transform[kept], redundant_terms)


@dataclass(frozen=True)
class ProductRule:
    """A rule in which P rises from g to a as one product of the subtasks rises from 0 to 1."""

    name: str

    def build_design(self, subtasks: tuple[str, ...], moments: np.ndarray) -> Design | None:
        """Return the design, or None if the product is constant, so g and a are not identified."""
        terms = (INTERCEPT, self.name)
        indices = find_term_indices(terms, subtasks)
        if select_independent(moments, indices) != indices:
            return None
        one, product = np.eye(len(moments))[indices]
        return Design(self.name, ProductForm(), terms, indices, np.array([one - product, product]))


@dataclass(frozen=True)
class LogisticRule:
    """A rule in which logit P is linear in the subtasks and in `products`."""

    name: str
    products: tuple[str, ...] = ()
    corrected: bool = False

    def build_design(self, subtasks: tuple[str, ...], moments: np.ndarray) -> Design:
        """Return the design, without any product that the preceding terms span."""
        terms = (INTERCEPT, *subtasks, *self.products)
        indices = find_term_indices(terms, subtasks)
        transform = np.eye(len(moments))
        if self.corrected:
            transform[-2:] = compute_correction(moments)
        design = Design(self.name, LogisticForm(), terms, indices, transform[indices])
        return design.drop_redundant_terms(moments)


COMPENSATORY = LogisticRule("compensatory")
PARTIALLY_CONJUNCTIVE = LogisticRule("partially-conjunctive", (CONJUNCTIVE,))
PARTIALLY_DISJUNCTIVE = LogisticRule("partially-disjunctive", (DISJUNCTIVE,))
COMBINED = LogisticRule("combined", PRODUCTS, corrected=True)
RULES: tuple[CondensationRule, ...] = (
    ProductRule(CONJUNCTIVE),
    ProductRule(DISJUNCTIVE),
    COMPENSATORY,
    PARTIALLY_CONJUNCTIVE,
    PARTIALLY_DISJUNCTIVE,
    COMBINED,
)


def get_rule(name: str) -> CondensationRule:
    return RULES[find(name, [rule.name for rule in RULES], "rule", "Condensation rules")]
