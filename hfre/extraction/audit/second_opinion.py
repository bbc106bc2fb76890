"""A judge of each sentence that has never seen that sentence's label, and so cannot have memorised it."""

from typing import Any

import numpy as np

from hfre.data.bags.table import Bags
from hfre.parallel import shared_map
from hfre.processing.features import Features

FOLDS = 10
_MOST_PER_RELATION = 2000  # sentences that one fit learns from, which bounds its time on a large corpus
_MOST_FEATURES = 100_000
_PENALTY = 2.0
_TO_LOGITS = 20  # a first guess, which `Judge.fit` corrects


def held_out_logits(bags: Bags, targets: np.ndarray) -> np.ndarray:
    """Estimate `targets` [instances, relations] for each fold of the pairs, from the other folds.

    It is ridge regression on lexical features: unlike a logistic loss, a squared one does not chase wrong labels.
    Every process must call it.
    """
    used = targets.any(0)
    logits = np.zeros(targets.shape, np.float32)
    if used.sum() > 1:
        features, wanted = _weighted_features(bags), targets[:, used].astype(np.float32)
        # A pair and its reverse share their sentences, so they share a fold.
        _, groups = np.unique(np.array(["\t".join(sorted(pair)) for pair in bags.pairs], object), return_inverse=True)
        folds = groups[bags.bag_of] % FOLDS
        parts = shared_map(lambda fold: _estimates(features, wanted, folds == fold), range(folds.max() + 1), "Checking")
        for fold, part in enumerate(parts):
            logits[np.ix_(folds == fold, used)] = _TO_LOGITS * part
    return logits


def _weighted_features(bags: Bags) -> Any:
    """A sparse matrix [instances, features] with unit rows, in which rare features weigh more."""
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfTransformer

    features = Features.of(bags.instances)
    known = features.commonest(bags.bag_of, _MOST_FEATURES, fewest_bags=2)
    features = features.only(known)
    columns, bounds = np.searchsorted(known, features.hashes).astype(np.int32), np.append(0, features.counts.cumsum())
    present = csr_matrix((np.ones(len(columns), np.float32), columns, bounds), (len(bags.instances), len(known)))
    return TfidfTransformer().fit(present).transform(present, copy=False)


def _estimates(features: Any, targets: np.ndarray, held: np.ndarray) -> np.ndarray:
    """[held rows, relations], from a fit to the other rows in which every relation weighs the same."""
    from sklearn.linear_model import Ridge

    sizes = targets @ targets.sum(0) / targets.sum(1).clip(1)  # how common each row's relation is
    drawn = np.random.default_rng(0).random(len(held)) * sizes < _MOST_PER_RELATION
    rows = np.flatnonzero(~held & drawn & (sizes > 0))
    if not len(rows):
        return np.zeros_like(targets[held])
    weights = 1 / sizes[rows].clip(max=_MOST_PER_RELATION)
    return (
        Ridge(_PENALTY, tol=1e-2).fit(features[rows], targets[rows], weights / weights.mean()).predict(features[held])
    )
