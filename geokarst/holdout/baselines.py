"""Ordinary classifiers on the neurons' tables, to compare the neurons with."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from geokarst.neurons import Table

Scorer = Callable[[Table], np.ndarray]
"""Gives each row a score, which is NaN if nothing was measured."""
Learner = Callable[[Table, np.ndarray, int], Scorer]
"""Learns from a table, whether each row is cave, and a seed."""


def learner(make: Callable[[int], Any]) -> Learner:
    """Return a learner for the scikit-learn classifier that ``make`` builds from a seed.

    Each class of a nominal layer becomes a column of its own, and tolerances are not used.
    """

    def learn(table: Table, is_cave: np.ndarray, seed: int) -> Scorer:
        known = {name: np.unique(c.values[np.isfinite(c.values)]) for name, c in table.items()}

        def encode(rows: Table) -> np.ndarray:
            columns = []
            for name, codes in sorted(known.items()):
                values = rows[name].values
                if table[name].kind == "nominal":
                    columns += [values == code for code in codes]
                elif codes.size:
                    columns.append(values)
            return np.column_stack(columns).astype(float)

        model = make(seed).fit(encode(table), is_cave)

        def score(rows: Table) -> np.ndarray:
            measured = np.any([np.isfinite(column.values) for column in rows.values()], axis=0)
            if hasattr(model, "predict_proba"):
                return np.where(measured, model.predict_proba(encode(rows))[:, 1], np.nan)
            return np.where(
                measured, 0.5 + np.tanh(model.decision_function(encode(rows))) / 2, np.nan
            )

        return score

    return learn


def standardised(classifier: Any) -> Any:
    """Return ``classifier`` behind steps that fill and flag gaps, and give unit variance."""
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    return make_pipeline(imputer, StandardScaler(), classifier)


logistic_regression = learner(
    lambda _: standardised(LogisticRegression(class_weight="balanced", max_iter=1000))
)
random_forest = learner(
    lambda seed: RandomForestClassifier(
        min_samples_leaf=5, class_weight="balanced", random_state=seed
    )
)
