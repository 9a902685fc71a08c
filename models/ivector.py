"""I-vectors: a background mixture, Baum-Welch statistics, a total-variability matrix and cosine scoring."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from models.probability import Array, Labels, class_means, softmax, unit

_EM_BATCH = 256


@dataclass(frozen=True, eq=False)
class BackgroundModel:
    """A Gaussian mixture with diagonal covariances."""

    VERSION: ClassVar[int] = 1

    weights: Array
    means: Array
    deviations: Array

    @classmethod
    def fit(cls, frames: Array, components: int = 64, iterations: int = 25) -> Self:
        import warnings

        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        mixture = GaussianMixture(
            components,
            covariance_type="diag",
            reg_covar=1e-3,
            max_iter=iterations,
            init_params="k-means++",
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(frames)
        return cls(*(part.astype(np.float32) for part in (mixture.weights_, mixture.means_, mixture.covariances_**0.5)))

    @cached_property
    def _log_density(self) -> tuple[Array, Array, Array]:
        precisions = self.deviations**-2
        constant = np.log(self.weights) - (np.log(self.deviations) + 0.5 * self.means**2 * precisions).sum(axis=1)
        return constant, (self.means * precisions).T, -0.5 * precisions.T

    def statistics(self, frames: Array) -> Array:
        """A row for each component: N, then F, centred and in units of its deviations. They add over frames."""
        return self.statistics_by_part(frames, np.ones((1, len(frames)), bool))[0]

    def statistics_by_part(self, frames: Array, parts: NDArray[np.bool_]) -> Array:
        """`statistics` for each row of `parts`, which marks its frames."""
        constant, linear, square = self._log_density
        posteriors = softmax(constant + frames @ linear + (frames * frames) @ square).T * parts[:, None]
        counts = posteriors.sum(axis=2, keepdims=True)
        return np.concatenate([counts, (posteriors @ frames - counts * self.means) / self.deviations], axis=2)


@dataclass(frozen=True, eq=False)
class TotalVariability:
    """Maps a recording's Baum-Welch statistics to its i-vector."""

    VERSION: ClassVar[int] = 1

    matrix: Array
    """T, as (component, feature, dimension), in the units of the statistics."""

    @classmethod
    def fit(cls, statistics: Array, dimensions: int, iterations: int = 5) -> Self:
        """Factor analysis by EM, on statistics as (recording, component, 1 + feature)."""
        recordings, components, columns = statistics.shape
        start = np.random.default_rng(0).normal(0, 0.03, (components, columns - 1, dimensions))
        model = cls(start.astype(statistics.dtype))
        for _ in range(iterations):
            weighted_moments = np.zeros((components, dimensions**2))
            correlations = np.zeros((components * (columns - 1), dimensions))
            prior = np.zeros((dimensions, dimensions))
            for first in range(0, recordings, _EM_BATCH):
                batch = statistics[first : first + _EM_BATCH]
                means, covariances = model.posterior(batch)
                moments = covariances + means[:, :, None] * means[:, None, :]
                weighted_moments += batch[:, :, 0].T @ moments.reshape(len(batch), -1)
                correlations += batch[:, :, 1:].reshape(len(batch), -1).T @ means
                prior += moments.sum(axis=0) / recordings
            by_component = weighted_moments.reshape(components, dimensions, dimensions) + 1e-6 * np.eye(dimensions)
            matrix = np.linalg.solve(by_component, correlations.reshape(components, -1, dimensions).mT).mT
            # The minimum-divergence step keeps the prior standard, and EM then needs few rounds.
            model = cls((matrix @ np.linalg.cholesky(prior)).astype(statistics.dtype))
        return model

    @cached_property
    def _products(self) -> Array:
        return (self.matrix.mT @ self.matrix).reshape(len(self.matrix), -1)

    def _precision_and_projection(self, statistics: Array) -> tuple[Array, Array]:
        dimensions = self.matrix.shape[2]
        precision = statistics[:, :, 0] @ self._products
        precision[:, :: dimensions + 1] += 1
        projection = statistics[:, :, 1:].reshape(len(statistics), -1) @ self.matrix.reshape(-1, dimensions)
        return precision.reshape(-1, dimensions, dimensions), projection[:, :, None]

    def posterior(self, statistics: Array) -> tuple[Array, Array]:
        """The mean and covariance of each recording's i-vector."""
        precision, projection = self._precision_and_projection(statistics)
        covariances = np.linalg.inv(precision)
        return (covariances @ projection)[:, :, 0], covariances

    def transform(self, statistics: Array) -> Array:
        batches = (statistics[first : first + _EM_BATCH] for first in range(0, len(statistics), _EM_BATCH))
        return np.concatenate([np.linalg.solve(*self._precision_and_projection(batch))[:, :, 0] for batch in batches])


@dataclass(frozen=True, eq=False)
class CosineScorer:
    """Each class is an i-vector, compared by cosine after the variation within classes is made round."""

    VERSION: ClassVar[int] = 1

    centre: Array
    whitening: Array
    classes: Array
    sharpness: Array

    @classmethod
    def fit(cls, ivectors: Array, labels: Labels) -> Self:
        from scipy.optimize import minimize_scalar
        from sklearn.covariance import ledoit_wolf

        means = class_means(ivectors, labels)
        centre = means.mean(axis=0)
        whitening = np.linalg.cholesky(np.linalg.inv(ledoit_wolf(ivectors - means[labels])[0]))
        classes = unit((means - centre) @ whitening)
        cosines = cls(centre, whitening, classes, np.ones(())).decision_function(ivectors)

        def surprise(sharpness: float) -> float:
            return -float(np.log(softmax(sharpness * cosines)[np.arange(len(labels)), labels]).mean())

        return cls(centre, whitening, classes, np.asarray(minimize_scalar(surprise, bounds=(1, 30)).x))

    def decision_function(self, ivectors: Array) -> Array:
        return self.sharpness * unit((ivectors - self.centre) @ self.whitening) @ self.classes.T

    def predict_proba(self, ivectors: Array) -> Array:
        return softmax(self.decision_function(ivectors))
