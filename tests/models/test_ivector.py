import numpy as np
from scipy.linalg import subspace_angles
from scipy.stats import norm

from models.ivector import BackgroundModel, TotalVariability


def test_baum_welch_statistics_match_their_definition():
    rng = np.random.default_rng(0)
    weights, means, deviations = np.array([0.2, 0.5, 0.3]), rng.normal(size=(3, 2)), rng.uniform(0.5, 2, (3, 2))
    frames = rng.normal(size=(40, 2))
    joint = weights * norm.pdf(frames[:, None], means, deviations).prod(axis=2)
    posteriors = joint / joint.sum(axis=1, keepdims=True)
    statistics = BackgroundModel(weights, means, deviations).statistics(frames)
    np.testing.assert_allclose(statistics[:, 0], posteriors.sum(axis=0))
    first_order = (posteriors[:, :, None] * (frames[:, None] - means)).sum(axis=0)
    np.testing.assert_allclose(statistics[:, 1:] * deviations, first_order)


def test_the_posterior_matches_conditioning_a_joint_gaussian_on_the_frames():
    rng = np.random.default_rng(1)
    means, deviations = 200.0 * np.arange(4)[:, None] + rng.normal(size=(4, 3)), rng.uniform(0.5, 2, (4, 3))
    matrix, owners = rng.normal(size=(4, 3, 5)), rng.integers(4, size=12)  # far apart, so each frame has one owner
    frames = means[owners] + rng.normal(size=(12, 3))

    loadings = (matrix * deviations[:, :, None])[owners].reshape(-1, 5)
    gain = loadings.T @ np.linalg.inv(loadings @ loadings.T + np.diag(deviations[owners].ravel() ** 2))
    expected = gain @ (frames - means[owners]).ravel()

    statistics = BackgroundModel(np.full(4, 0.25), means, deviations).statistics(frames)[None]
    (mean,), (covariance,) = TotalVariability(matrix).posterior(statistics)
    np.testing.assert_allclose(mean, expected, atol=1e-8)
    np.testing.assert_allclose(covariance, np.eye(5) - gain @ loadings, atol=1e-8)
    np.testing.assert_allclose(TotalVariability(matrix).transform(statistics)[0], expected, atol=1e-8)


def test_em_recovers_a_planted_subspace_and_its_scale():
    rng = np.random.default_rng(2)
    planted, factors = rng.normal(0, 0.4, (8, 5, 3)), rng.normal(size=(600, 3))
    counts = rng.integers(2, 30, (600, 8, 1)).astype(float)
    first_order = counts * np.einsum("cfd,rd->rcf", planted, factors) + np.sqrt(counts) * rng.normal(size=(600, 8, 5))
    found = TotalVariability.fit(np.concatenate([counts, first_order], axis=2), 3, iterations=10).matrix
    found, planted = found.reshape(-1, 3), planted.reshape(-1, 3)
    assert np.degrees(subspace_angles(found, planted)).max() < 4
    assert np.linalg.norm(found @ found.T - planted @ planted.T) < 0.15 * np.linalg.norm(planted @ planted.T)
