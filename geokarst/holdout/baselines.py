"""Ordinary classifiers on the neurons' tables, to compare the neurons with.

scikit-learn is slow to import, so it loads when the first of them is trained.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from geokarst.neurons import Table
from geokarst.neurons.gaps import donors

Scorer = Callable[[Table], np.ndarray]
"""Gives each row a score, which is NaN if nothing was measured."""
Learner = Callable[[Table, np.ndarray, int], Scorer]
"""Learns from a table, whether each row is cave, and a seed."""


def learner(make: Callable[[int], Any], *, keep_gaps: bool = False) -> Learner:
    """Return a learner for the scikit-learn classifier that ``make`` builds from a seed.

    Each class of a nominal layer becomes a column of its own, and tolerances are not used.

    Parameters
    ----------
    make
        Takes the seed, and returns an unfitted classifier.
    keep_gaps
        Pass gaps on as NaN, which lets the classifier learn where layers were measured. By
        default they are filled: in training as for the neurons, and later from the background.

    Returns
    -------
    Learner
        For the ``models`` of :func:`geokarst.comparison.compare`.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from geokarst.neurons import Column
    >>> table = {"sp": Column(np.array([-9.0, -7.0, 7.0, 9.0]))}
    >>> learn = learner(lambda seed: LogisticRegression())
    >>> learn(table, np.array([True, True, False, False]), 0)(table).round().tolist()
    [1.0, 1.0, 0.0, 0.0]
    """
    return partial(_learn, make, keep_gaps)


def _learn(
    make: Callable[[int], Any], keep_gaps: bool, table: Table, is_cave: np.ndarray, seed: int
) -> Scorer:
    is_cave = np.asarray(is_cave, bool)
    names = [name for name in sorted(table) if np.isfinite(table[name].values).any()]
    taught = np.array([table[name].values for name in names], float)
    if not keep_gaps:
        chosen = donors(taught, is_cave, np.random.default_rng(seed))
        taught = np.take_along_axis(taught, chosen, axis=1)
    classes = [
        np.unique(values[np.isfinite(values)]) if table[name].kind == "nominal" else None
        for name, values in zip(names, taught, strict=True)
    ]

    def encode(values: np.ndarray) -> np.ndarray:
        columns = [
            own[:, None] if codes is None else own[:, None] == codes
            for own, codes in zip(values, classes, strict=True)
        ]
        return np.hstack(columns, dtype=float)

    model = make(seed).fit(encode(taught), is_cave)
    background = taught[:, ~is_cave]

    def score(rows: Table) -> np.ndarray:
        values = np.array([rows[name].values for name in names], float)
        # One median for every gap would be a value that a forest could tell from the rest.
        drawn = np.random.default_rng(seed).integers(background.shape[1], size=values.shape[1])
        fill = np.nan if keep_gaps else background[:, drawn]
        design = encode(np.where(np.isfinite(values), values, fill))
        if hasattr(model, "predict_proba"):
            scores = model.predict_proba(design)[:, 1]
        else:
            scores = 0.5 + np.tanh(model.decision_function(design)) / 2
        return np.where(np.isfinite(values).any(axis=0), scores, np.nan)

    return score


def standardised(classifier: Any) -> Any:
    """Return ``classifier`` behind a step that gives each column unit variance."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), classifier)


@dataclass
class BalancedForest:
    """A random forest of scikit-learn's trees, in which the two classes count equally.

    Attributes
    ----------
    downsampled
        Grow each tree in full, on a bootstrap of each class that is as large as the smaller one
        (Valavi and others 2022). Otherwise the bootstrap is of all the rows, the classes are
        weighted, and a leaf holds at least five rows.

    References
    ----------
    Valavi, Guillera-Arroita, Lahoz-Monfort and Elith (2022), Predictive performance of
    presence-only species distribution models. Ecological Monographs 92(1), e01486.
    """

    seed: int
    downsampled: bool
    trees: int = 100

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Grow the trees. On 0 and 1, the squared error is the Gini impurity."""
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        random = np.random.RandomState(self.seed)
        classes = np.flatnonzero(y), np.flatnonzero(~y)
        class_sizes = np.where(y, *map(len, classes))
        smaller = class_sizes.min()
        X = X.astype(np.float32)
        self.grown_ = []
        # On a site's few hundred rows, scikit-learn's checks take longer than growing a tree.
        with config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(self.trees):
                if self.downsampled:
                    drawn = [own[random.randint(len(own), size=smaller)] for own in classes]
                    rows = np.concatenate(drawn)
                    weights = None
                else:
                    counts = np.bincount(random.randint(len(y), size=len(y)))
                    rows = np.flatnonzero(counts)
                    weights = counts[rows] / class_sizes[rows]
                tree = DecisionTreeRegressor(
                    max_features="sqrt",
                    min_samples_leaf=1 if self.downsampled else 5,
                    random_state=random,
                )
                has_gaps = bool(np.isnan(X[rows]).any())
                self.grown_.append(tree.fit(X[rows], y[rows], weights, check_input=has_gaps).tree_)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the trees' mean votes against cave and for it."""
        X = np.ascontiguousarray(X, np.float32)
        votes = sum(tree.predict(X).ravel() for tree in self.grown_) / self.trees
        return np.column_stack([1 - votes, votes])


def _logistic_regression(_: int) -> Any:
    from sklearn.linear_model import LogisticRegression

    return standardised(LogisticRegression(class_weight="balanced", max_iter=1000))


logistic_regression = learner(_logistic_regression)
random_forest = learner(partial(BalancedForest, downsampled=False))
downsampled_forest = learner(partial(BalancedForest, downsampled=True))
