# Written by client/python/generate.py, from spec.proto. Do not edit.
# fmt: off
# ruff: noqa: E501
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

from linserve import messages

#: One column, or several.
Names: TypeAlias = str | Sequence[str]
Label: TypeAlias = str | bool | int | float
#: What each mistake costs, by (actual, predicted) label.
Costs: TypeAlias = Mapping[tuple[Any, Any], float]


class Option(NamedTuple):
    path: str
    adds: bool = False
    #: For an enum or a switch: the field's value for each of the option's.
    choices: Mapping[Any, Any] | None = None


class SpecOptions(TypedDict, total=False):
    spec: messages.Spec | Mapping[str, Any]
    "The whole spec; other options override it"
    target: Names
    "The column to predict"
    task: Literal["regression", "classification"]
    "The kind of answer (default: from the target)"
    exposure: str
    "A column that multiplies the prediction, such as years insured"
    offset: str
    "A column that is added to the score"
    absorb: Names
    "Solve out an effect for each level; it implies --lambda 0"
    control: Names
    "A column that is fitted, and then left out of scoring"
    drop: Names
    "A column that is not an input"
    missing: Label | Sequence[Label]
    "A cell that means missing, beside empty, NA, NaN, null and ?"
    refuse_unseen: bool
    "Refuse to predict for a level that training never saw"
    only: Names
    "An input; all columns not named so are dropped"
    time_zone: str
    "The zone of the times, such as Europe/Paris (default: their own)"
    reference: Mapping[str, Label]
    "The level that a category's others are compared with"
    number: Names
    "A column of quantities"
    categorical: Names
    "A column of categories"
    text: Names
    "A column of free text"
    timestamp: Names
    "A column of dates or times"
    derive: Mapping[str, str]
    "A new column: A-B, A+B, A*B, A/B or log(A)"
    no_intercept: bool
    "Fit no intercept"
    no_standardize: bool
    "Penalise coefficients on the columns' own scale"
    features: Literal["plain", "auto", "curves"]
    "auto finds curves and interactions; curves finds only curves"
    increasing: Names
    "The score never falls as this number grows"
    decreasing: Names
    "The score never rises as this number grows"
    max_terms: int
    "The most terms that automatic features may have"
    max_order: int
    "The most columns in an automatic term (default: 3, or 8 in a sum)"
    no_interact: str | tuple[str, str] | Sequence[str | tuple[str, str]]
    "Two columns that share no automatic term, or one that stays alone"
    char_ngrams: str | tuple[int, int]
    "Runs of so many characters are terms too"
    spline: Names
    "A curve in place of a straight line"
    bins: Names | Mapping[str, int | Sequence[float]]
    "A level for each range; by default ten of equal weight"
    interact: str | tuple[str, ...] | Sequence[str | tuple[str, ...]]
    "A table over several columns, beside their own features"
    poly: int | Sequence[int]
    "Polynomials of the numbers; validation picks from a list"
    gaussian: int | Sequence[int]
    "K Gaussian bases a number; validation picks from a list"
    term_weighting: Literal["counts", "normalized", "tf-idf"]
    "A term's value in a text (default: tf-idf)"
    ngrams: int
    "Runs of up to N words are terms"
    stem: str
    "Stem words, such as with english"
    loss: Literal["squared", "logistic", "hinge", "squared-hinge", "exponential", "perceptron", "poisson", "gamma", "tweedie", "quantile", "huber", "negative-binomial", "binomial"]
    "The loss (default: squared, or logistic for classes)"
    multiclass: Literal["softmax", "one-vs-all"]
    "How more than two classes are fitted"
    positive: Label
    "The positive one of two classes (default: the last)"
    class_weight: Literal["balanced"] | Mapping[Any, float]
    "balanced, or LABEL=W,..."
    calibrate: bool
    "Fit probabilities for a loss that has none"
    power: float
    "The tweedie loss's power, between 1 and 2 (default: 1.5)"
    quantile: float
    "The quantile loss's quantile (default: 0.5)"
    delta: float
    "Where the huber loss turns straight (default: from the residuals)"
    log_target: bool
    "Fit the target's logarithm, and predict in its own units"
    theta: float
    "The negative-binomial loss's shape (default: by maximum likelihood)"
    link: Literal["auto", "identity", "log", "logit"]
    "How a regression's score becomes its prediction (default: auto)"
    lambda_: Literal["auto"] | float | Iterable[float]
    "The penalty's strength; validation picks from a list"
    l1_ratio: float
    "0 is ridge (default), 1 the lasso, between the elastic net"
    threshold: float
    "Predict the positive class from this probability up"
    cost: Costs
    "Predict at least expected cost; other mistakes cost 1"
    folds: int | Literal["loo"]
    "Validate on K folds, or leave one out"
    holdout: float
    "Validate on this share of the rows"
    group_by: str
    "Hold out rows that share a value together"
    order_by: str
    "Validate only on rows later than those fitted"
    select: Literal["best", "one-se"]
    "one-se takes the largest lambda within one standard error"
    errors: Literal["auto", "classical", "hc0", "hc1", "hc3"]
    "The kind of standard errors (default: auto)"
    cluster: Names
    "Allow for dependence among rows that share a value; A,B for two ways"
    weights_are: Literal["frequency", "precision", "sampling"]
    "What the weights are (default: sampling)"
    solver: Literal["auto", "gd", "sgd"]
    "Gradient descent or SGD in place of the fastest method"
    tolerance: float
    "The relative distance to the optimum to stop at (default: 1e-8)"
    max_iterations: int
    "The most iterations, or epochs"
    learning_rate: float
    "The step of gd, or the first step of sgd"
    batch_size: int
    "The rows in each step of sgd"
    seed: int
    "Seeds the folds and the order of rows"


OPTIONS = {
    "target": Option("targets"),
    "task": Option("task", choices={'regression': 1, 'classification': 2}),
    "weight": Option("weight_column"),
    "exposure": Option("exposure_column"),
    "offset": Option("offset_column"),
    "absorb": Option("absorb_columns"),
    "control": Option("control_columns"),
    "drop": Option("inputs.drop", adds=True),
    "missing": Option("inputs.missing_markers"),
    "refuse_unseen": Option("inputs.unseen_levels", choices={True: 2, False: 0}),
    "only": Option("inputs.only"),
    "time_zone": Option("inputs.time_zone"),
    "reference": Option("inputs.columns.levels"),
    "number": Option("COLUMN_TYPE_NUMBER"),
    "categorical": Option("COLUMN_TYPE_CATEGORY"),
    "text": Option("COLUMN_TYPE_TEXT"),
    "timestamp": Option("COLUMN_TYPE_TIMESTAMP"),
    "derive": Option("features.derived"),
    "no_intercept": Option("features.intercept", choices={True: False, False: True}),
    "no_standardize": Option("features.standardize", choices={True: False, False: True}),
    "features": Option("features.automatic"),
    "increasing": Option("features.increasing", adds=True),
    "decreasing": Option("features.decreasing", adds=True),
    "max_terms": Option("features.max_terms"),
    "max_order": Option("features.max_order"),
    "no_interact": Option("features.no_interact", adds=True),
    "vectors": Option("word_vectors"),
    "char_ngrams": Option("char_ngrams"),
    "spline": Option("spline"),
    "bins": Option("bins"),
    "interact": Option("interaction"),
    "poly": Option("polynomial.degrees"),
    "gaussian": Option("gaussian.counts"),
    "term_weighting": Option("bag_of_words.weighting", choices={'counts': 1, 'normalized': 2, 'tf-idf': 3}),
    "ngrams": Option("bag_of_words.ngrams"),
    "stem": Option("bag_of_words.stemmer"),
    "loss": Option("loss.kind", choices={'squared': 1, 'logistic': 2, 'hinge': 3, 'squared-hinge': 4, 'exponential': 5, 'perceptron': 6, 'poisson': 7, 'gamma': 8, 'tweedie': 9, 'quantile': 10, 'huber': 11, 'negative-binomial': 12, 'binomial': 13}),
    "multiclass": Option("loss.multiclass", choices={'softmax': 1, 'one-vs-all': 2}),
    "positive": Option("loss.positive_class"),
    "class_weight": Option("loss.class_weights"),
    "calibrate": Option("loss.calibrate", choices={True: True, False: False}),
    "power": Option("loss.power"),
    "quantile": Option("loss.quantile"),
    "delta": Option("loss.delta"),
    "log_target": Option("loss.log_target", choices={True: True, False: False}),
    "theta": Option("loss.theta"),
    "link": Option("loss.link", choices={'auto': 0, 'identity': 1, 'log': 2, 'logit': 3}),
    "lambda_": Option("penalty.lambdas"),
    "l1_ratio": Option("penalty.l1_ratio"),
    "threshold": Option("decision.threshold"),
    "cost": Option("decision.costs"),
    "folds": Option("validation.folds"),
    "holdout": Option("validation.holdout_fraction"),
    "group_by": Option("validation.group_column"),
    "order_by": Option("validation.time_column"),
    "select": Option("validation.select", choices={'best': 1, 'one-se': 2}),
    "errors": Option("inference.errors", choices={'auto': 0, 'classical': 1, 'hc0': 2, 'hc1': 3, 'hc3': 4}),
    "cluster": Option("inference.cluster_column"),
    "weights_are": Option("inference.weights_are", choices={'frequency': 1, 'precision': 2, 'sampling': 3}),
    "solver": Option("solver.kind", choices={'auto': 0, 'gd': 1, 'sgd': 2}),
    "tolerance": Option("solver.tolerance"),
    "max_iterations": Option("solver.max_iterations"),
    "learning_rate": Option("solver.learning_rate"),
    "batch_size": Option("solver.batch_size"),
    "seed": Option("solver.seed"),
}
