"""scikit-learn's own checks of an estimator."""

from typing import Any

import pytest
from sklearn.utils import estimator_checks

from linserve.sklearn import EXPECTED_FAILED_CHECKS, LinserveClassifier, LinserveRegressor


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [LinserveClassifier, LinserveRegressor])
def test_check_estimator(kind: Any) -> None:
    results = estimator_checks.check_estimator(
        kind(), expected_failed_checks=EXPECTED_FAILED_CHECKS
    )
    assert sum(result["status"] == "passed" for result in results) > 50
    for check in EXPECTED_FAILED_CHECKS:
        getattr(estimator_checks, check)(kind.__name__, kind(lambda_=0.01, tolerance=1e-16))
