"""The parts of an honest score: spatial folds, shifted labels, metrics and baselines."""
