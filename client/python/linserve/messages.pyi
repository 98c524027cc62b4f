# Written by client/python/generate.py. Do not edit.
from collections.abc import Iterable, Mapping

from google.protobuf.internal import containers
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import ListValue
from google.protobuf.timestamp_pb2 import Timestamp
from pandas import DataFrame


ColumnRole: EnumTypeWrapper
COLUMN_ROLE_UNSPECIFIED: int
COLUMN_ROLE_INPUT: int
COLUMN_ROLE_TARGET: int
COLUMN_ROLE_WEIGHT: int
COLUMN_ROLE_EXPOSURE: int
COLUMN_ROLE_OFFSET: int
COLUMN_ROLE_GROUP: int
COLUMN_ROLE_TIME: int
COLUMN_ROLE_CLUSTER: int
COLUMN_ROLE_ABSORB: int
COLUMN_ROLE_CONTROL: int

Task: EnumTypeWrapper
TASK_UNSPECIFIED: int
TASK_REGRESSION: int
TASK_CLASSIFICATION: int

ColumnType: EnumTypeWrapper
COLUMN_TYPE_UNSPECIFIED: int
COLUMN_TYPE_NUMBER: int
COLUMN_TYPE_CATEGORY: int
COLUMN_TYPE_TEXT: int
COLUMN_TYPE_TIMESTAMP: int
COLUMN_TYPE_VECTOR: int

UnseenLevels: EnumTypeWrapper
UNSEEN_LEVELS_UNSPECIFIED: int
UNSEEN_LEVELS_WARN: int
UNSEEN_LEVELS_REFUSE: int

DateOrder: EnumTypeWrapper
DATE_ORDER_UNSPECIFIED: int
DATE_ORDER_DMY: int
DATE_ORDER_MDY: int
DATE_ORDER_YMD: int

DecimalMark: EnumTypeWrapper
DECIMAL_MARK_UNSPECIFIED: int
DECIMAL_MARK_POINT: int
DECIMAL_MARK_COMMA: int

Operation: EnumTypeWrapper
OPERATION_UNSPECIFIED: int
OPERATION_DIFFERENCE: int
OPERATION_SUM: int
OPERATION_PRODUCT: int
OPERATION_RATIO: int
OPERATION_LOG: int

TermWeighting: EnumTypeWrapper
TERM_WEIGHTING_UNSPECIFIED: int
TERM_WEIGHTING_COUNTS: int
TERM_WEIGHTING_NORMALIZED: int
TERM_WEIGHTING_TF_IDF: int

LinkKind: EnumTypeWrapper
LINK_KIND_UNSPECIFIED: int
LINK_KIND_IDENTITY: int
LINK_KIND_LOG: int
LINK_KIND_LOGIT: int

Loss: EnumTypeWrapper
LOSS_UNSPECIFIED: int
LOSS_SQUARED: int
LOSS_LOGISTIC: int
LOSS_HINGE: int
LOSS_SQUARED_HINGE: int
LOSS_EXPONENTIAL: int
LOSS_PERCEPTRON: int
LOSS_POISSON: int
LOSS_GAMMA: int
LOSS_TWEEDIE: int
LOSS_QUANTILE: int
LOSS_HUBER: int
LOSS_NEGATIVE_BINOMIAL: int
LOSS_BINOMIAL: int

Multiclass: EnumTypeWrapper
MULTICLASS_UNSPECIFIED: int
MULTICLASS_SOFTMAX: int
MULTICLASS_ONE_VS_ALL: int

Solver: EnumTypeWrapper
SOLVER_UNSPECIFIED: int
SOLVER_GRADIENT_DESCENT: int
SOLVER_SGD: int

ValidationMethod: EnumTypeWrapper
VALIDATION_METHOD_UNSPECIFIED: int
VALIDATION_METHOD_K_FOLD: int
VALIDATION_METHOD_LEAVE_ONE_OUT: int
VALIDATION_METHOD_HOLDOUT: int

Selection: EnumTypeWrapper
SELECTION_UNSPECIFIED: int
SELECTION_BEST: int
SELECTION_ONE_SE: int

StandardErrors: EnumTypeWrapper
STANDARD_ERRORS_UNSPECIFIED: int
STANDARD_ERRORS_CLASSICAL: int
STANDARD_ERRORS_HC0: int
STANDARD_ERRORS_HC1: int
STANDARD_ERRORS_HC3: int

WeightMeaning: EnumTypeWrapper
WEIGHT_MEANING_UNSPECIFIED: int
WEIGHT_MEANING_FREQUENCY: int
WEIGHT_MEANING_PRECISION: int
WEIGHT_MEANING_SAMPLING: int

class Spec(Message):
    targets: containers.RepeatedScalarFieldContainer[str]
    task: int
    weight_column: str
    inputs: InputSpec
    features: FeatureSpec
    loss: LossSpec
    penalty: PenaltySpec
    solver: SolverSpec
    validation: ValidationSpec
    decision: Decision
    exposure_column: str
    offset_column: str
    inference: InferenceSpec
    absorb_columns: containers.RepeatedScalarFieldContainer[str]
    control_columns: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        targets: Iterable[str] | None = ...,
        task: int | None = ...,
        weight_column: str | None = ...,
        inputs: InputSpec | None = ...,
        features: FeatureSpec | None = ...,
        loss: LossSpec | None = ...,
        penalty: PenaltySpec | None = ...,
        solver: SolverSpec | None = ...,
        validation: ValidationSpec | None = ...,
        decision: Decision | None = ...,
        exposure_column: str | None = ...,
        offset_column: str | None = ...,
        inference: InferenceSpec | None = ...,
        absorb_columns: Iterable[str] | None = ...,
        control_columns: Iterable[str] | None = ...,
    ) -> None: ...

class InputSpec(Message):
    columns: containers.RepeatedCompositeFieldContainer[ColumnSpec]
    drop: containers.RepeatedScalarFieldContainer[str]
    missing_markers: containers.RepeatedScalarFieldContainer[str]
    unseen_levels: int
    date_order: int
    decimal_mark: int
    only: containers.RepeatedScalarFieldContainer[str]
    time_zone: str
    def __init__(
        self,
        *,
        columns: Iterable[ColumnSpec] | None = ...,
        drop: Iterable[str] | None = ...,
        missing_markers: Iterable[str] | None = ...,
        unseen_levels: int | None = ...,
        date_order: int | None = ...,
        decimal_mark: int | None = ...,
        only: Iterable[str] | None = ...,
        time_zone: str | None = ...,
    ) -> None: ...

class ColumnSpec(Message):
    name: str
    type: int
    levels: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        name: str | None = ...,
        type: int | None = ...,
        levels: Iterable[str] | None = ...,
    ) -> None: ...

class FeatureSpec(Message):
    derived: containers.RepeatedCompositeFieldContainer[DerivedColumn]
    maps: containers.RepeatedCompositeFieldContainer[FeatureMap]
    intercept: bool
    standardize: bool
    automatic: bool
    increasing: containers.RepeatedScalarFieldContainer[str]
    decreasing: containers.RepeatedScalarFieldContainer[str]
    max_terms: int
    max_order: int
    no_interact: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        derived: Iterable[DerivedColumn] | None = ...,
        maps: Iterable[FeatureMap] | None = ...,
        intercept: bool | None = ...,
        standardize: bool | None = ...,
        automatic: bool | None = ...,
        increasing: Iterable[str] | None = ...,
        decreasing: Iterable[str] | None = ...,
        max_terms: int | None = ...,
        max_order: int | None = ...,
        no_interact: Iterable[str] | None = ...,
    ) -> None: ...

class DerivedColumn(Message):
    name: str
    operation: int
    left: str
    right: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        operation: int | None = ...,
        left: str | None = ...,
        right: str | None = ...,
    ) -> None: ...

class FeatureMap(Message):
    columns: containers.RepeatedScalarFieldContainer[str]
    polynomial: Polynomial
    gaussian: GaussianBasis
    bag_of_words: BagOfWords
    word_vectors: MeanWordVector
    char_ngrams: CharNgrams
    spline: Spline
    bins: Bins
    interaction: Interaction
    def __init__(
        self,
        *,
        columns: Iterable[str] | None = ...,
        polynomial: Polynomial | None = ...,
        gaussian: GaussianBasis | None = ...,
        bag_of_words: BagOfWords | None = ...,
        word_vectors: MeanWordVector | None = ...,
        char_ngrams: CharNgrams | None = ...,
        spline: Spline | None = ...,
        bins: Bins | None = ...,
        interaction: Interaction | None = ...,
    ) -> None: ...

class Spline(Message):
    knots: containers.RepeatedScalarFieldContainer[int]
    def __init__(
        self,
        *,
        knots: Iterable[int] | None = ...,
    ) -> None: ...

class Bins(Message):
    counts: containers.RepeatedScalarFieldContainer[int]
    edges: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        counts: Iterable[int] | None = ...,
        edges: Iterable[float] | None = ...,
    ) -> None: ...

class Interaction(Message):
    knots: containers.RepeatedScalarFieldContainer[int]
    def __init__(
        self,
        *,
        knots: Iterable[int] | None = ...,
    ) -> None: ...

class CharNgrams(Message):
    shortest: int
    longest: int
    def __init__(
        self,
        *,
        shortest: int | None = ...,
        longest: int | None = ...,
    ) -> None: ...

class Polynomial(Message):
    degrees: containers.RepeatedScalarFieldContainer[int]
    def __init__(
        self,
        *,
        degrees: Iterable[int] | None = ...,
    ) -> None: ...

class GaussianBasis(Message):
    counts: containers.RepeatedScalarFieldContainer[int]
    centers: containers.RepeatedCompositeFieldContainer[GaussianCenter]
    def __init__(
        self,
        *,
        counts: Iterable[int] | None = ...,
        centers: Iterable[GaussianCenter] | None = ...,
    ) -> None: ...

class GaussianCenter(Message):
    position: containers.RepeatedScalarFieldContainer[float]
    width: float
    def __init__(
        self,
        *,
        position: Iterable[float] | None = ...,
        width: float | None = ...,
    ) -> None: ...

class BagOfWords(Message):
    weighting: int
    ngrams: int
    stemmer: str
    def __init__(
        self,
        *,
        weighting: int | None = ...,
        ngrams: int | None = ...,
        stemmer: str | None = ...,
    ) -> None: ...

class MeanWordVector(Message):
    def __init__(
        self,
    ) -> None: ...

class LossSpec(Message):
    kind: int
    multiclass: int
    positive_class: str
    class_weights: containers.ScalarMap[str, float]
    balance_classes: bool
    calibrate: bool
    power: float
    quantile: float
    delta: float
    log_target: bool
    theta: float
    link: int
    bounds: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        kind: int | None = ...,
        multiclass: int | None = ...,
        positive_class: str | None = ...,
        class_weights: Mapping[str, float] | None = ...,
        balance_classes: bool | None = ...,
        calibrate: bool | None = ...,
        power: float | None = ...,
        quantile: float | None = ...,
        delta: float | None = ...,
        log_target: bool | None = ...,
        theta: float | None = ...,
        link: int | None = ...,
        bounds: Iterable[float] | None = ...,
    ) -> None: ...

class PenaltySpec(Message):
    lambdas: containers.RepeatedScalarFieldContainer[float]
    l1_ratio: float
    def __init__(
        self,
        *,
        lambdas: Iterable[float] | None = ...,
        l1_ratio: float | None = ...,
    ) -> None: ...

class SolverSpec(Message):
    kind: int
    tolerance: float
    max_iterations: int
    learning_rate: float
    batch_size: int
    seed: int
    def __init__(
        self,
        *,
        kind: int | None = ...,
        tolerance: float | None = ...,
        max_iterations: int | None = ...,
        learning_rate: float | None = ...,
        batch_size: int | None = ...,
        seed: int | None = ...,
    ) -> None: ...

class ValidationSpec(Message):
    method: int
    folds: int
    holdout_fraction: float
    group_column: str
    time_column: str
    seed: int
    select: int
    def __init__(
        self,
        *,
        method: int | None = ...,
        folds: int | None = ...,
        holdout_fraction: float | None = ...,
        group_column: str | None = ...,
        time_column: str | None = ...,
        seed: int | None = ...,
        select: int | None = ...,
    ) -> None: ...

class InferenceSpec(Message):
    errors: int
    cluster_column: str
    weights_are: int
    second_cluster_column: str
    def __init__(
        self,
        *,
        errors: int | None = ...,
        cluster_column: str | None = ...,
        weights_are: int | None = ...,
        second_cluster_column: str | None = ...,
    ) -> None: ...

class Decision(Message):
    threshold: float
    costs: containers.RepeatedCompositeFieldContainer[Cost]
    def __init__(
        self,
        *,
        threshold: float | None = ...,
        costs: Iterable[Cost] | None = ...,
    ) -> None: ...

class Cost(Message):
    actual: str
    predicted: str
    cost: float
    def __init__(
        self,
        *,
        actual: str | None = ...,
        predicted: str | None = ...,
        cost: float | None = ...,
    ) -> None: ...

Zoning: EnumTypeWrapper
ZONING_UNSPECIFIED: int
ZONING_NONE: int
ZONING_OFFSET: int

class Table(Message):
    columns: containers.RepeatedCompositeFieldContainer[Column]
    def __init__(
        self,
        *,
        columns: Iterable[Column] | None = ...,
    ) -> None: ...

class Column(Message):
    name: str
    numbers: NumberValues
    integers: IntegerValues
    booleans: BooleanValues
    strings: StringValues
    dictionary: DictionaryValues
    timestamps: TimestampValues
    dense_vectors: DenseVectors
    sparse_vectors: SparseVectors
    missing_rows: containers.RepeatedScalarFieldContainer[int]
    def __init__(
        self,
        *,
        name: str | None = ...,
        numbers: NumberValues | None = ...,
        integers: IntegerValues | None = ...,
        booleans: BooleanValues | None = ...,
        strings: StringValues | None = ...,
        dictionary: DictionaryValues | None = ...,
        timestamps: TimestampValues | None = ...,
        dense_vectors: DenseVectors | None = ...,
        sparse_vectors: SparseVectors | None = ...,
        missing_rows: Iterable[int] | None = ...,
    ) -> None: ...

class NumberValues(Message):
    values: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        values: Iterable[float] | None = ...,
    ) -> None: ...

class IntegerValues(Message):
    values: containers.RepeatedScalarFieldContainer[int]
    def __init__(
        self,
        *,
        values: Iterable[int] | None = ...,
    ) -> None: ...

class BooleanValues(Message):
    values: containers.RepeatedScalarFieldContainer[bool]
    def __init__(
        self,
        *,
        values: Iterable[bool] | None = ...,
    ) -> None: ...

class StringValues(Message):
    values: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        values: Iterable[str] | None = ...,
    ) -> None: ...

class DictionaryValues(Message):
    values: containers.RepeatedScalarFieldContainer[str]
    codes: containers.RepeatedScalarFieldContainer[int]
    def __init__(
        self,
        *,
        values: Iterable[str] | None = ...,
        codes: Iterable[int] | None = ...,
    ) -> None: ...

class TimestampValues(Message):
    unix_micros: containers.RepeatedScalarFieldContainer[int]
    zoning: int
    time_zone: str
    offset_minutes: containers.RepeatedScalarFieldContainer[int]
    def __init__(
        self,
        *,
        unix_micros: Iterable[int] | None = ...,
        zoning: int | None = ...,
        time_zone: str | None = ...,
        offset_minutes: Iterable[int] | None = ...,
    ) -> None: ...

class DenseVectors(Message):
    width: int
    doubles: containers.RepeatedScalarFieldContainer[float]
    floats: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        width: int | None = ...,
        doubles: Iterable[float] | None = ...,
        floats: Iterable[float] | None = ...,
    ) -> None: ...

class SparseVectors(Message):
    width: int
    row_starts: containers.RepeatedScalarFieldContainer[int]
    indices: containers.RepeatedScalarFieldContainer[int]
    values: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        width: int | None = ...,
        row_starts: Iterable[int] | None = ...,
        indices: Iterable[int] | None = ...,
        values: Iterable[float] | None = ...,
    ) -> None: ...

class WordVectorChunk(Message):
    dimension: int
    words: containers.RepeatedScalarFieldContainer[str]
    values: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        dimension: int | None = ...,
        words: Iterable[str] | None = ...,
        values: Iterable[float] | None = ...,
    ) -> None: ...

FileFormat: EnumTypeWrapper
FILE_FORMAT_UNSPECIFIED: int
FILE_FORMAT_CSV: int
FILE_FORMAT_JSONL: int
FILE_FORMAT_LIBSVM: int

class FilePart(Message):
    data: bytes
    options: FileOptions
    more_columns: Table
    def __init__(
        self,
        *,
        data: bytes | None = ...,
        options: FileOptions | None = ...,
        more_columns: Table | None = ...,
    ) -> None: ...

class FileOptions(Message):
    missing: containers.RepeatedScalarFieldContainer[str]
    decimal_mark: int
    date_order: int
    years_from: int
    lowercase: containers.RepeatedScalarFieldContainer[str]
    ignore_lines: containers.RepeatedScalarFieldContainer[str]
    no_header: bool
    columns: containers.RepeatedScalarFieldContainer[str]
    encoding: str
    format: int
    delimiter: str
    literal_quotes: bool
    backslash_escapes: bool
    keep_empty_rows: bool
    keep_totals: bool
    allow_absent: bool
    zero_based: bool
    derive: containers.RepeatedScalarFieldContainer[str]
    keep: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        missing: Iterable[str] | None = ...,
        decimal_mark: int | None = ...,
        date_order: int | None = ...,
        years_from: int | None = ...,
        lowercase: Iterable[str] | None = ...,
        ignore_lines: Iterable[str] | None = ...,
        no_header: bool | None = ...,
        columns: Iterable[str] | None = ...,
        encoding: str | None = ...,
        format: int | None = ...,
        delimiter: str | None = ...,
        literal_quotes: bool | None = ...,
        backslash_escapes: bool | None = ...,
        keep_empty_rows: bool | None = ...,
        keep_totals: bool | None = ...,
        allow_absent: bool | None = ...,
        zero_based: bool | None = ...,
        derive: Iterable[str] | None = ...,
        keep: Iterable[str] | None = ...,
    ) -> None: ...

FaultReason: EnumTypeWrapper
FAULT_REASON_UNSPECIFIED: int
FAULT_REASON_SPEC: int
FAULT_REASON_UNKNOWN_COLUMN: int
FAULT_REASON_COLUMN_TYPE: int
FAULT_REASON_BAD_CELL: int
FAULT_REASON_UNSEEN_LEVEL: int
FAULT_REASON_MODEL_LACKS: int
FAULT_REASON_TOO_MANY_FEATURES: int
FAULT_REASON_TOO_MANY_CLASSES: int
FAULT_REASON_TOO_MANY_LEVELS: int

class Fault(Message):
    reason: int
    cause: str
    columns: containers.RepeatedScalarFieldContainer[str]
    row: int
    remedies: containers.RepeatedCompositeFieldContainer[Remedy]
    def __init__(
        self,
        *,
        reason: int | None = ...,
        cause: str | None = ...,
        columns: Iterable[str] | None = ...,
        row: int | None = ...,
        remedies: Iterable[Remedy] | None = ...,
    ) -> None: ...

class Remedy(Message):
    advice: str
    field: str
    value: str
    def __init__(
        self,
        *,
        advice: str | None = ...,
        field: str | None = ...,
        value: str | None = ...,
    ) -> None: ...

class ErrorStatus(Message):
    code: int
    message: str
    details: containers.RepeatedCompositeFieldContainer[ErrorDetail]
    def __init__(
        self,
        *,
        code: int | None = ...,
        message: str | None = ...,
        details: Iterable[ErrorDetail] | None = ...,
    ) -> None: ...

class ErrorDetail(Message):
    type_url: str
    value: bytes
    def __init__(
        self,
        *,
        type_url: str | None = ...,
        value: bytes | None = ...,
    ) -> None: ...

WarningReason: EnumTypeWrapper
WARNING_REASON_UNSPECIFIED: int
WARNING_REASON_NOT_CONVERGED: int
WARNING_REASON_SEPARATION: int
WARNING_REASON_DEPENDENT_COLUMNS: int
WARNING_REASON_RARE_CLASS: int
WARNING_REASON_MISSING_TARGET: int
WARNING_REASON_TARGET_LEAK: int
WARNING_REASON_OVERFITTING: int
WARNING_REASON_ID_COLUMN: int
WARNING_REASON_ROW_COUNTER: int
WARNING_REASON_EMPTY_COLUMN: int
WARNING_REASON_FEW_TARGET_VALUES: int
WARNING_REASON_UNSEEN_LEVEL: int
WARNING_REASON_MISSING_VALUE: int
WARNING_REASON_NOT_VALIDATED: int
WARNING_REASON_NO_EXPOSURE: int
WARNING_REASON_OVERDISPERSION: int
WARNING_REASON_CURVES_DID_NOT_HELP: int
WARNING_REASON_NO_KNOWN_WORD: int
WARNING_REASON_MISSING_CODE: int
WARNING_REASON_WILD_CELL: int
WARNING_REASON_SIMILAR_LEVELS: int
WARNING_REASON_HEADER_IS_DATA: int
WARNING_REASON_NO_BETTER_THAN_CONSTANT: int
WARNING_REASON_NOT_SERVED: int
WARNING_REASON_OUT_OF_RANGE: int
WARNING_REASON_TIME_ZONE: int
WARNING_REASON_UNINFORMATIVE_LEVELS: int
WARNING_REASON_TOTALS_DIFFER: int
WARNING_REASON_PLAIN_ROWS: int
WARNING_REASON_NO_TEST: int
WARNING_REASON_FILE: int
WARNING_REASON_LOGGED_ROWS: int

class Warning(Message):
    reason: int
    message: str
    columns: containers.RepeatedScalarFieldContainer[str]
    cause: str
    remedies: containers.RepeatedCompositeFieldContainer[Remedy]
    row: int
    def __init__(
        self,
        *,
        reason: int | None = ...,
        message: str | None = ...,
        columns: Iterable[str] | None = ...,
        cause: str | None = ...,
        remedies: Iterable[Remedy] | None = ...,
        row: int | None = ...,
    ) -> None: ...

class LogRange(Message):
    since: str
    until: str
    def __init__(
        self,
        *,
        since: str | None = ...,
        until: str | None = ...,
    ) -> None: ...

class SetLogRequest(Message):
    name: str
    start: LogSettings
    stop: bool
    forget: LoggedIds
    erase: bool
    reason: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        start: LogSettings | None = ...,
        stop: bool | None = ...,
        forget: LoggedIds | None = ...,
        erase: bool | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class LogSettings(Message):
    id_column: str
    keep_days: float
    max_bytes: int
    def __init__(
        self,
        *,
        id_column: str | None = ...,
        keep_days: float | None = ...,
        max_bytes: int | None = ...,
    ) -> None: ...

class LoggedIds(Message):
    ids: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        ids: Iterable[str] | None = ...,
    ) -> None: ...

class SetLogResponse(Message):
    log: PredictionLog
    erased_rows: int
    def __init__(
        self,
        *,
        log: PredictionLog | None = ...,
        erased_rows: int | None = ...,
    ) -> None: ...

class GetLogRequest(Message):
    name: str
    def __init__(
        self,
        *,
        name: str | None = ...,
    ) -> None: ...

class GetLogResponse(Message):
    log: PredictionLog
    def __init__(
        self,
        *,
        log: PredictionLog | None = ...,
    ) -> None: ...

class PredictionLog(Message):
    settings: LogSettings
    running: bool
    rows: int
    labelled_rows: int
    bytes: int
    dropped_rows: int
    days: containers.RepeatedCompositeFieldContainer[LogDay]
    def __init__(
        self,
        *,
        settings: LogSettings | None = ...,
        running: bool | None = ...,
        rows: int | None = ...,
        labelled_rows: int | None = ...,
        bytes: int | None = ...,
        dropped_rows: int | None = ...,
        days: Iterable[LogDay] | None = ...,
    ) -> None: ...

class LogDay(Message):
    day: str
    version: int
    rows: int
    labelled_rows: int
    metric: str
    error: float
    validation_error: float
    def __init__(
        self,
        *,
        day: str | None = ...,
        version: int | None = ...,
        rows: int | None = ...,
        labelled_rows: int | None = ...,
        metric: str | None = ...,
        error: float | None = ...,
        validation_error: float | None = ...,
    ) -> None: ...

class ListLoggedRowsRequest(Message):
    name: str
    range: LogRange
    page_token: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        range: LogRange | None = ...,
        page_token: str | None = ...,
    ) -> None: ...

class ListLoggedRowsResponse(Message):
    columns: containers.RepeatedScalarFieldContainer[str]
    types: containers.RepeatedScalarFieldContainer[int]
    cells: containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(
        self,
        *,
        columns: Iterable[str] | None = ...,
        types: Iterable[int] | None = ...,
        cells: Iterable[str] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

class LabelRequest(Message):
    model: str
    table: Table
    rows: ListValue
    file: FilePart
    def __init__(
        self,
        *,
        model: str | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        file: FilePart | None = ...,
    ) -> None: ...

class LabelResponse(Message):
    added: int
    corrected: int
    unchanged: int
    unknown: int
    unknown_ids: containers.RepeatedScalarFieldContainer[str]
    repeated_rows: int
    empty_rows: int
    warnings: containers.RepeatedCompositeFieldContainer[Warning]
    def __init__(
        self,
        *,
        added: int | None = ...,
        corrected: int | None = ...,
        unchanged: int | None = ...,
        unknown: int | None = ...,
        unknown_ids: Iterable[str] | None = ...,
        repeated_rows: int | None = ...,
        empty_rows: int | None = ...,
        warnings: Iterable[Warning] | None = ...,
    ) -> None: ...

class LabelStreamRequest(Message):
    request: LabelRequest
    def __init__(
        self,
        *,
        request: LabelRequest | None = ...,
    ) -> None: ...

class LabelStreamResponse(Message):
    response: LabelResponse
    def __init__(
        self,
        *,
        response: LabelResponse | None = ...,
    ) -> None: ...

class ShadowReport(Message):
    rows: int
    disagreements: int
    mean_distance: float
    max_distance: float
    skipped_rows: int
    failed_rows: int
    def __init__(
        self,
        *,
        rows: int | None = ...,
        disagreements: int | None = ...,
        mean_distance: float | None = ...,
        max_distance: float | None = ...,
        skipped_rows: int | None = ...,
        failed_rows: int | None = ...,
    ) -> None: ...

Verdict: EnumTypeWrapper
VERDICT_UNSPECIFIED: int
VERDICT_BETTER: int
VERDICT_TIE: int
VERDICT_WORSE: int
VERDICT_INCONCLUSIVE: int

class CompareRequest(Message):
    model: str
    candidate: str
    table: Table
    rows: ListValue
    file: FilePart
    logged: LogRange
    candidate_table: Table
    weight_column: str
    weights_are: int
    tie_margin: float
    plain_rows: bool
    def __init__(
        self,
        *,
        model: str | None = ...,
        candidate: str | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        file: FilePart | None = ...,
        logged: LogRange | None = ...,
        candidate_table: Table | None = ...,
        weight_column: str | None = ...,
        weights_are: int | None = ...,
        tie_margin: float | None = ...,
        plain_rows: bool | None = ...,
    ) -> None: ...

class CompareResponse(Message):
    comparison: Comparison
    spec_changes: containers.RepeatedCompositeFieldContainer[SpecChange]
    effect_changes: containers.RepeatedCompositeFieldContainer[EffectChange]
    warnings: containers.RepeatedCompositeFieldContainer[Warning]
    def to_frame(self) -> DataFrame: ...
    def __init__(
        self,
        *,
        comparison: Comparison | None = ...,
        spec_changes: Iterable[SpecChange] | None = ...,
        effect_changes: Iterable[EffectChange] | None = ...,
        warnings: Iterable[Warning] | None = ...,
    ) -> None: ...

class CompareStreamRequest(Message):
    request: CompareRequest
    def __init__(
        self,
        *,
        request: CompareRequest | None = ...,
    ) -> None: ...

class CompareStreamResponse(Message):
    response: CompareResponse
    def __init__(
        self,
        *,
        response: CompareResponse | None = ...,
    ) -> None: ...

class Comparison(Message):
    model: str
    candidate: str
    rows: int
    metric: str
    model_error: float
    candidate_error: float
    difference: float
    lower: float
    upper: float
    verdict: int
    doubt: str
    def __init__(
        self,
        *,
        model: str | None = ...,
        candidate: str | None = ...,
        rows: int | None = ...,
        metric: str | None = ...,
        model_error: float | None = ...,
        candidate_error: float | None = ...,
        difference: float | None = ...,
        lower: float | None = ...,
        upper: float | None = ...,
        verdict: int | None = ...,
        doubt: str | None = ...,
    ) -> None: ...

class SpecChange(Message):
    field: str
    before: str
    after: str
    def __init__(
        self,
        *,
        field: str | None = ...,
        before: str | None = ...,
        after: str | None = ...,
    ) -> None: ...

class EffectChange(Message):
    term: str
    before: float
    after: float
    change: float
    def __init__(
        self,
        *,
        term: str | None = ...,
        before: float | None = ...,
        after: float | None = ...,
        change: float | None = ...,
    ) -> None: ...

class ModelInfo(Message):
    name: str
    version: int
    create_time: Timestamp
    aliases: containers.RepeatedScalarFieldContainer[str]
    spec: Spec
    schema: Schema
    summary: FitSummary
    warnings: containers.RepeatedCompositeFieldContainer[Warning]
    tags: containers.ScalarMap[str, str]
    data_fingerprint: str
    given_spec: Spec
    like: str
    digest: str
    updated_from: str
    forget: float
    trained_on_log: containers.RepeatedCompositeFieldContainer[LoggedSpan]
    also_wanted: containers.RepeatedCompositeFieldContainer[InputColumn]
    edits: containers.RepeatedCompositeFieldContainer[Edit]
    combined_from: containers.RepeatedScalarFieldContainer[str]
    def to_frame(self) -> DataFrame: ...
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        create_time: Timestamp | None = ...,
        aliases: Iterable[str] | None = ...,
        spec: Spec | None = ...,
        schema: Schema | None = ...,
        summary: FitSummary | None = ...,
        warnings: Iterable[Warning] | None = ...,
        tags: Mapping[str, str] | None = ...,
        data_fingerprint: str | None = ...,
        given_spec: Spec | None = ...,
        like: str | None = ...,
        digest: str | None = ...,
        updated_from: str | None = ...,
        forget: float | None = ...,
        trained_on_log: Iterable[LoggedSpan] | None = ...,
        also_wanted: Iterable[InputColumn] | None = ...,
        edits: Iterable[Edit] | None = ...,
        combined_from: Iterable[str] | None = ...,
    ) -> None: ...

class Edit(Message):
    source: str
    create_time: Timestamp
    author: str
    reason: str
    dropped_terms: containers.RepeatedScalarFieldContainer[str]
    changes: containers.RepeatedCompositeFieldContainer[ChangedEffect]
    change_count: int
    intercept_shifts: containers.RepeatedScalarFieldContainer[float]
    rows: int
    data_fingerprint: str
    metric: str
    error_before: float
    error_after: float
    def __init__(
        self,
        *,
        source: str | None = ...,
        create_time: Timestamp | None = ...,
        author: str | None = ...,
        reason: str | None = ...,
        dropped_terms: Iterable[str] | None = ...,
        changes: Iterable[ChangedEffect] | None = ...,
        change_count: int | None = ...,
        intercept_shifts: Iterable[float] | None = ...,
        rows: int | None = ...,
        data_fingerprint: str | None = ...,
        metric: str | None = ...,
        error_before: float | None = ...,
        error_after: float | None = ...,
    ) -> None: ...

class ChangedEffect(Message):
    output: str
    term: str
    slots: containers.RepeatedScalarFieldContainer[str]
    before: float
    after: float
    def __init__(
        self,
        *,
        output: str | None = ...,
        term: str | None = ...,
        slots: Iterable[str] | None = ...,
        before: float | None = ...,
        after: float | None = ...,
    ) -> None: ...

class LoggedSpan(Message):
    name: str
    since: int
    until: int
    labelled_by: int
    def __init__(
        self,
        *,
        name: str | None = ...,
        since: int | None = ...,
        until: int | None = ...,
        labelled_by: int | None = ...,
    ) -> None: ...

class Schema(Message):
    inputs: containers.RepeatedCompositeFieldContainer[InputColumn]
    classes: containers.RepeatedScalarFieldContainer[str]
    numeric_classes: bool
    has_probabilities: bool
    outputs: containers.RepeatedScalarFieldContainer[str]
    feature_count: int
    roles: containers.RepeatedCompositeFieldContainer[RoleColumn]
    inputs_unordered: bool
    def __init__(
        self,
        *,
        inputs: Iterable[InputColumn] | None = ...,
        classes: Iterable[str] | None = ...,
        numeric_classes: bool | None = ...,
        has_probabilities: bool | None = ...,
        outputs: Iterable[str] | None = ...,
        feature_count: int | None = ...,
        roles: Iterable[RoleColumn] | None = ...,
        inputs_unordered: bool | None = ...,
    ) -> None: ...

class RoleColumn(Message):
    name: str
    role: int
    def __init__(
        self,
        *,
        name: str | None = ...,
        role: int | None = ...,
    ) -> None: ...

class InputColumn(Message):
    name: str
    type: int
    width: int
    sparse: bool
    level_count: int
    numeric_levels: bool
    time_zone: str
    zoning: int
    range: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        name: str | None = ...,
        type: int | None = ...,
        width: int | None = ...,
        sparse: bool | None = ...,
        level_count: int | None = ...,
        numeric_levels: bool | None = ...,
        time_zone: str | None = ...,
        zoning: int | None = ...,
        range: Iterable[float] | None = ...,
    ) -> None: ...

class FitSummary(Message):
    solver: str
    rows: int
    iterations: int
    passes: int
    objective: float
    stopping_measure: float
    converged: bool
    fit_seconds: float
    @property
    def lambda_(self) -> float: ...
    training_metrics: containers.ScalarMap[str, float]
    validation: ValidationReport
    no_inference_reason: str
    no_inference: Fault
    residual_std_devs: containers.RepeatedScalarFieldContainer[float]
    nonzero_count: int
    has_path: bool
    has_drift_baseline: bool
    terms: containers.RepeatedCompositeFieldContainer[TermImportance]
    curve_gain: float
    standard_errors: str
    def __init__(
        self,
        *,
        solver: str | None = ...,
        rows: int | None = ...,
        iterations: int | None = ...,
        passes: int | None = ...,
        objective: float | None = ...,
        stopping_measure: float | None = ...,
        converged: bool | None = ...,
        fit_seconds: float | None = ...,
        training_metrics: Mapping[str, float] | None = ...,
        validation: ValidationReport | None = ...,
        no_inference_reason: str | None = ...,
        no_inference: Fault | None = ...,
        residual_std_devs: Iterable[float] | None = ...,
        nonzero_count: int | None = ...,
        has_path: bool | None = ...,
        has_drift_baseline: bool | None = ...,
        terms: Iterable[TermImportance] | None = ...,
        curve_gain: float | None = ...,
        standard_errors: str | None = ...,
    ) -> None: ...

class TermImportance(Message):
    term: str
    importance: float
    def __init__(
        self,
        *,
        term: str | None = ...,
        importance: float | None = ...,
    ) -> None: ...

class ValidationReport(Message):
    method: int
    folds: int
    metric: str
    candidates: containers.RepeatedCompositeFieldContainer[Candidate]
    def __init__(
        self,
        *,
        method: int | None = ...,
        folds: int | None = ...,
        metric: str | None = ...,
        candidates: Iterable[Candidate] | None = ...,
    ) -> None: ...

class ValidationFigure(Message):
    metric: str
    error: float
    spread: float
    def __init__(
        self,
        *,
        metric: str | None = ...,
        error: float | None = ...,
        spread: float | None = ...,
    ) -> None: ...

class Candidate(Message):
    @property
    def lambda_(self) -> float: ...
    degrees: containers.RepeatedScalarFieldContainer[int]
    gaussian_counts: containers.RepeatedScalarFieldContainer[int]
    training_error: float
    training_spread: float
    validation_error: float
    validation_spread: float
    chosen: bool
    nonzero_count: int
    settings: containers.RepeatedCompositeFieldContainer[MapSetting]
    def __init__(
        self,
        *,
        degrees: Iterable[int] | None = ...,
        gaussian_counts: Iterable[int] | None = ...,
        training_error: float | None = ...,
        training_spread: float | None = ...,
        validation_error: float | None = ...,
        validation_spread: float | None = ...,
        chosen: bool | None = ...,
        nonzero_count: int | None = ...,
        settings: Iterable[MapSetting] | None = ...,
    ) -> None: ...

class MapSetting(Message):
    name: str
    value: int
    def __init__(
        self,
        *,
        name: str | None = ...,
        value: int | None = ...,
    ) -> None: ...

class Coefficient(Message):
    output: str
    feature: str
    value: float
    effect: float
    inference: Inference
    def __init__(
        self,
        *,
        output: str | None = ...,
        feature: str | None = ...,
        value: float | None = ...,
        effect: float | None = ...,
        inference: Inference | None = ...,
    ) -> None: ...

class Inference(Message):
    estimate: float
    reference: str
    std_error: float
    p_value: float
    lower: float
    upper: float
    statistic: float
    degrees_of_freedom: float
    def __init__(
        self,
        *,
        estimate: float | None = ...,
        reference: str | None = ...,
        std_error: float | None = ...,
        p_value: float | None = ...,
        lower: float | None = ...,
        upper: float | None = ...,
        statistic: float | None = ...,
        degrees_of_freedom: float | None = ...,
    ) -> None: ...

Stage: EnumTypeWrapper
STAGE_UNSPECIFIED: int
STAGE_QUEUED: int
STAGE_PREPARING: int
STAGE_VALIDATING: int
STAGE_FITTING: int

class TrainRequest(Message):
    name: str
    spec: Spec
    table: Table
    rows: ListValue
    file: FilePart
    logged: LogRange
    word_vectors: WordVectorChunk
    request_id: str
    no_promote: bool
    aliases: containers.RepeatedScalarFieldContainer[str]
    tags: containers.ScalarMap[str, str]
    like: str
    whole_spec: bool
    column_order: containers.RepeatedScalarFieldContainer[str]
    reason: str
    update: str
    forget: float
    def __init__(
        self,
        *,
        name: str | None = ...,
        spec: Spec | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        file: FilePart | None = ...,
        logged: LogRange | None = ...,
        word_vectors: WordVectorChunk | None = ...,
        request_id: str | None = ...,
        no_promote: bool | None = ...,
        aliases: Iterable[str] | None = ...,
        tags: Mapping[str, str] | None = ...,
        like: str | None = ...,
        whole_spec: bool | None = ...,
        column_order: Iterable[str] | None = ...,
        reason: str | None = ...,
        update: str | None = ...,
        forget: float | None = ...,
    ) -> None: ...

class TrainResponse(Message):
    model: ModelInfo
    default_version: int
    held_aliases: containers.RepeatedScalarFieldContainer[str]
    protected_aliases: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        model: ModelInfo | None = ...,
        default_version: int | None = ...,
        held_aliases: Iterable[str] | None = ...,
        protected_aliases: Iterable[str] | None = ...,
    ) -> None: ...

class TrainStreamRequest(Message):
    start: TrainRequest
    table: Table
    rows: ListValue
    word_vectors: WordVectorChunk
    file: FilePart
    def __init__(
        self,
        *,
        start: TrainRequest | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        word_vectors: WordVectorChunk | None = ...,
        file: FilePart | None = ...,
    ) -> None: ...

class TrainStreamResponse(Message):
    progress: Progress
    result: TrainResponse
    def __init__(
        self,
        *,
        progress: Progress | None = ...,
        result: TrainResponse | None = ...,
    ) -> None: ...

class Progress(Message):
    stage: int
    step: int
    fraction: float
    def __init__(
        self,
        *,
        stage: int | None = ...,
        step: int | None = ...,
        fraction: float | None = ...,
    ) -> None: ...

class Piece(Message):
    data: bytes
    last: bool
    def __init__(
        self,
        *,
        data: bytes | None = ...,
        last: bool | None = ...,
    ) -> None: ...

class TrainDistributedRequest(Message):
    start: TrainRequest
    word_vectors: WordVectorChunk
    sum: Piece
    def __init__(
        self,
        *,
        start: TrainRequest | None = ...,
        word_vectors: WordVectorChunk | None = ...,
        sum: Piece | None = ...,
    ) -> None: ...

class TrainDistributedResponse(Message):
    progress: Progress
    plan: Piece
    result: TrainResponse
    def __init__(
        self,
        *,
        progress: Progress | None = ...,
        plan: Piece | None = ...,
        result: TrainResponse | None = ...,
    ) -> None: ...

class ComputePassRequest(Message):
    plan: Piece
    table: Table
    sum: Piece
    partition: int
    def __init__(
        self,
        *,
        plan: Piece | None = ...,
        table: Table | None = ...,
        sum: Piece | None = ...,
        partition: int | None = ...,
    ) -> None: ...

class ComputePassResponse(Message):
    sum: Piece
    def __init__(
        self,
        *,
        sum: Piece | None = ...,
    ) -> None: ...

class GetDriftRequest(Message):
    model: str
    minutes: int
    def __init__(
        self,
        *,
        model: str | None = ...,
        minutes: int | None = ...,
    ) -> None: ...

class GetDriftResponse(Message):
    drift: Drift
    def __init__(
        self,
        *,
        drift: Drift | None = ...,
    ) -> None: ...

class MeasureDriftRequest(Message):
    model: str
    table: Table
    rows: ListValue
    file: FilePart
    def __init__(
        self,
        *,
        model: str | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        file: FilePart | None = ...,
    ) -> None: ...

class MeasureDriftResponse(Message):
    drift: Drift
    warnings: containers.RepeatedCompositeFieldContainer[Warning]
    def __init__(
        self,
        *,
        drift: Drift | None = ...,
        warnings: Iterable[Warning] | None = ...,
    ) -> None: ...

class MeasureDriftStreamRequest(Message):
    request: MeasureDriftRequest
    def __init__(
        self,
        *,
        request: MeasureDriftRequest | None = ...,
    ) -> None: ...

class MeasureDriftStreamResponse(Message):
    response: MeasureDriftResponse
    def __init__(
        self,
        *,
        response: MeasureDriftResponse | None = ...,
    ) -> None: ...

class Drift(Message):
    name: str
    version: int
    drifted: bool
    rows: int
    effective_rows: int
    baseline_rows: int
    columns: containers.RepeatedCompositeFieldContainer[ColumnDrift]
    score_shift: float
    output: str
    score_deviation: float
    outputs: containers.RepeatedScalarFieldContainer[str]
    score_shifts: containers.RepeatedScalarFieldContainer[float]
    prediction_bins: containers.RepeatedCompositeFieldContainer[DriftBin]
    prediction_psi: float
    expected_accuracy: float
    baseline_expected_accuracy: float
    start_time: Timestamp
    replicas: int
    too_few_rows: bool
    uncounted_rows: int
    def to_frame(self) -> DataFrame: ...
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        drifted: bool | None = ...,
        rows: int | None = ...,
        effective_rows: int | None = ...,
        baseline_rows: int | None = ...,
        columns: Iterable[ColumnDrift] | None = ...,
        score_shift: float | None = ...,
        output: str | None = ...,
        score_deviation: float | None = ...,
        outputs: Iterable[str] | None = ...,
        score_shifts: Iterable[float] | None = ...,
        prediction_bins: Iterable[DriftBin] | None = ...,
        prediction_psi: float | None = ...,
        expected_accuracy: float | None = ...,
        baseline_expected_accuracy: float | None = ...,
        start_time: Timestamp | None = ...,
        replicas: int | None = ...,
        too_few_rows: bool | None = ...,
        uncounted_rows: int | None = ...,
    ) -> None: ...

class ColumnDrift(Message):
    column: str
    drifted: bool
    psi: float
    p_value: float
    score_shift: float
    out_of_range: float
    missing: float
    baseline_missing: float
    unseen: float
    bins: containers.RepeatedCompositeFieldContainer[DriftBin]
    score_shifts: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        column: str | None = ...,
        drifted: bool | None = ...,
        psi: float | None = ...,
        p_value: float | None = ...,
        score_shift: float | None = ...,
        out_of_range: float | None = ...,
        missing: float | None = ...,
        baseline_missing: float | None = ...,
        unseen: float | None = ...,
        bins: Iterable[DriftBin] | None = ...,
        score_shifts: Iterable[float] | None = ...,
    ) -> None: ...

class DriftBin(Message):
    label: str
    baseline_share: float
    share: float
    def __init__(
        self,
        *,
        label: str | None = ...,
        baseline_share: float | None = ...,
        share: float | None = ...,
    ) -> None: ...

class TrafficSummary(Message):
    rows: int
    drifted_columns: int
    too_few_rows: bool
    uncounted_rows: int
    def __init__(
        self,
        *,
        rows: int | None = ...,
        drifted_columns: int | None = ...,
        too_few_rows: bool | None = ...,
        uncounted_rows: int | None = ...,
    ) -> None: ...

class ListEffectsRequest(Message):
    model: str
    page_size: int
    page_token: str
    def __init__(
        self,
        *,
        model: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
    ) -> None: ...

class ListEffectsResponse(Message):
    name: str
    version: int
    outputs: containers.RepeatedScalarFieldContainer[str]
    effects: containers.RepeatedCompositeFieldContainer[Effect]
    next_page_token: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        outputs: Iterable[str] | None = ...,
        effects: Iterable[Effect] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

class Effect(Message):
    term: str
    axes: containers.RepeatedCompositeFieldContainer[EffectAxis]
    values: containers.RepeatedScalarFieldContainer[float]
    errors: containers.RepeatedScalarFieldContainer[float]
    shares: containers.RepeatedScalarFieldContainer[float]
    importance: float
    deviations: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        term: str | None = ...,
        axes: Iterable[EffectAxis] | None = ...,
        values: Iterable[float] | None = ...,
        errors: Iterable[float] | None = ...,
        shares: Iterable[float] | None = ...,
        importance: float | None = ...,
        deviations: Iterable[float] | None = ...,
    ) -> None: ...

class EffectAxis(Message):
    name: str
    labels: containers.RepeatedScalarFieldContainer[str]
    knots: containers.RepeatedScalarFieldContainer[float]
    time_zone: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        labels: Iterable[str] | None = ...,
        knots: Iterable[float] | None = ...,
        time_zone: str | None = ...,
    ) -> None: ...

class EvaluateRequest(Message):
    model: str
    table: Table
    rows: ListValue
    file: FilePart
    logged: LogRange
    weight_column: str
    decision: Decision
    curves: bool
    interval_level: float
    top_k: int
    abstain_below: float
    by: str
    bands: bool
    weights_are: int
    plain_rows: bool
    def __init__(
        self,
        *,
        model: str | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        file: FilePart | None = ...,
        logged: LogRange | None = ...,
        weight_column: str | None = ...,
        decision: Decision | None = ...,
        curves: bool | None = ...,
        interval_level: float | None = ...,
        top_k: int | None = ...,
        abstain_below: float | None = ...,
        by: str | None = ...,
        bands: bool | None = ...,
        weights_are: int | None = ...,
        plain_rows: bool | None = ...,
    ) -> None: ...

class EvaluateResponse(Message):
    name: str
    version: int
    evaluation: Evaluation
    baseline: Evaluation
    warnings: containers.RepeatedCompositeFieldContainer[Warning]
    segments: containers.RepeatedCompositeFieldContainer[Segment]
    gaps: containers.RepeatedCompositeFieldContainer[SegmentGap]
    validation: ValidationFigure
    days: containers.RepeatedCompositeFieldContainer[LogDay]
    def to_frame(self) -> DataFrame: ...
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        evaluation: Evaluation | None = ...,
        baseline: Evaluation | None = ...,
        warnings: Iterable[Warning] | None = ...,
        segments: Iterable[Segment] | None = ...,
        gaps: Iterable[SegmentGap] | None = ...,
        validation: ValidationFigure | None = ...,
        days: Iterable[LogDay] | None = ...,
    ) -> None: ...

class EvaluateStreamRequest(Message):
    request: EvaluateRequest
    def __init__(
        self,
        *,
        request: EvaluateRequest | None = ...,
    ) -> None: ...

class EvaluateStreamResponse(Message):
    response: EvaluateResponse
    def __init__(
        self,
        *,
        response: EvaluateResponse | None = ...,
    ) -> None: ...

class Evaluation(Message):
    rows: int
    mean_loss: float
    regression: containers.RepeatedCompositeFieldContainer[RegressionMetrics]
    classification: ClassificationMetrics
    undefined: containers.RepeatedCompositeFieldContainer[UndefinedMetric]
    interval_level: float
    intervals: containers.RepeatedCompositeFieldContainer[MetricInterval]
    def __init__(
        self,
        *,
        rows: int | None = ...,
        mean_loss: float | None = ...,
        regression: Iterable[RegressionMetrics] | None = ...,
        classification: ClassificationMetrics | None = ...,
        undefined: Iterable[UndefinedMetric] | None = ...,
        interval_level: float | None = ...,
        intervals: Iterable[MetricInterval] | None = ...,
    ) -> None: ...

class MetricInterval(Message):
    metric: str
    subject: str
    lower: float
    upper: float
    def __init__(
        self,
        *,
        metric: str | None = ...,
        subject: str | None = ...,
        lower: float | None = ...,
        upper: float | None = ...,
    ) -> None: ...

class Segment(Message):
    value: str
    missing: bool
    evaluation: Evaluation
    balances: containers.RepeatedCompositeFieldContainer[Balance]
    def __init__(
        self,
        *,
        value: str | None = ...,
        missing: bool | None = ...,
        evaluation: Evaluation | None = ...,
        balances: Iterable[Balance] | None = ...,
    ) -> None: ...

class Balance(Message):
    subject: str
    actual: float
    expected: float
    actual_over_expected: float
    lower: float
    upper: float
    positive_rate: float
    false_positive_rate: float
    false_negative_rate: float
    positive_rate_ratio: float
    false_positive_rate_ratio: float
    false_negative_rate_ratio: float
    def __init__(
        self,
        *,
        subject: str | None = ...,
        actual: float | None = ...,
        expected: float | None = ...,
        actual_over_expected: float | None = ...,
        lower: float | None = ...,
        upper: float | None = ...,
        positive_rate: float | None = ...,
        false_positive_rate: float | None = ...,
        false_negative_rate: float | None = ...,
        positive_rate_ratio: float | None = ...,
        false_positive_rate_ratio: float | None = ...,
        false_negative_rate_ratio: float | None = ...,
    ) -> None: ...

class SegmentGap(Message):
    metric: str
    label: str
    gap: float
    lowest: str
    highest: str
    def __init__(
        self,
        *,
        metric: str | None = ...,
        label: str | None = ...,
        gap: float | None = ...,
        lowest: str | None = ...,
        highest: str | None = ...,
    ) -> None: ...

class UndefinedMetric(Message):
    metric: str
    subject: str
    reason: str
    fault: Fault
    def __init__(
        self,
        *,
        metric: str | None = ...,
        subject: str | None = ...,
        reason: str | None = ...,
        fault: Fault | None = ...,
    ) -> None: ...

class RegressionMetrics(Message):
    target: str
    mse: float
    rmse: float
    mae: float
    r2: float
    deviance: float
    deviance_explained: float
    mean_bias: float
    gini: float
    interval_coverage: float
    interval_width: float
    tenths: containers.RepeatedCompositeFieldContainer[PredictionTenth]
    def __init__(
        self,
        *,
        target: str | None = ...,
        mse: float | None = ...,
        rmse: float | None = ...,
        mae: float | None = ...,
        r2: float | None = ...,
        deviance: float | None = ...,
        deviance_explained: float | None = ...,
        mean_bias: float | None = ...,
        gini: float | None = ...,
        interval_coverage: float | None = ...,
        interval_width: float | None = ...,
        tenths: Iterable[PredictionTenth] | None = ...,
    ) -> None: ...

class PredictionTenth(Message):
    exposure: float
    actual: float
    expected: float
    def __init__(
        self,
        *,
        exposure: float | None = ...,
        actual: float | None = ...,
        expected: float | None = ...,
    ) -> None: ...

class ClassificationMetrics(Message):
    accuracy: float
    zero_one_error: float
    log_loss: float
    brier_score: float
    expected_cost: float
    macro_f1: float
    roc_auc: float
    pr_auc: float
    share_cross_entropy: float
    share_kl_divergence: float
    classes: containers.RepeatedCompositeFieldContainer[ClassMetrics]
    confusion: containers.RepeatedCompositeFieldContainer[ConfusionCell]
    calibration: containers.RepeatedCompositeFieldContainer[CalibrationBin]
    top_k_accuracy: float
    coverage: float
    covered_accuracy: float
    def __init__(
        self,
        *,
        accuracy: float | None = ...,
        zero_one_error: float | None = ...,
        log_loss: float | None = ...,
        brier_score: float | None = ...,
        expected_cost: float | None = ...,
        macro_f1: float | None = ...,
        roc_auc: float | None = ...,
        pr_auc: float | None = ...,
        share_cross_entropy: float | None = ...,
        share_kl_divergence: float | None = ...,
        classes: Iterable[ClassMetrics] | None = ...,
        confusion: Iterable[ConfusionCell] | None = ...,
        calibration: Iterable[CalibrationBin] | None = ...,
        top_k_accuracy: float | None = ...,
        coverage: float | None = ...,
        covered_accuracy: float | None = ...,
    ) -> None: ...

class ClassMetrics(Message):
    label: str
    support: float
    precision: float
    recall: float
    f1: float
    false_positive_rate: float
    roc_auc: float
    pr_auc: float
    curve: Curve
    def __init__(
        self,
        *,
        label: str | None = ...,
        support: float | None = ...,
        precision: float | None = ...,
        recall: float | None = ...,
        f1: float | None = ...,
        false_positive_rate: float | None = ...,
        roc_auc: float | None = ...,
        pr_auc: float | None = ...,
        curve: Curve | None = ...,
    ) -> None: ...

class Curve(Message):
    thresholds: containers.RepeatedScalarFieldContainer[float]
    true_positive_rates: containers.RepeatedScalarFieldContainer[float]
    false_positive_rates: containers.RepeatedScalarFieldContainer[float]
    precisions: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        thresholds: Iterable[float] | None = ...,
        true_positive_rates: Iterable[float] | None = ...,
        false_positive_rates: Iterable[float] | None = ...,
        precisions: Iterable[float] | None = ...,
    ) -> None: ...

class ConfusionCell(Message):
    actual: str
    predicted: str
    count: float
    def __init__(
        self,
        *,
        actual: str | None = ...,
        predicted: str | None = ...,
        count: float | None = ...,
    ) -> None: ...

class CalibrationBin(Message):
    predicted: float
    observed: float
    count: float
    def __init__(
        self,
        *,
        predicted: float | None = ...,
        observed: float | None = ...,
        count: float | None = ...,
    ) -> None: ...

class PredictRequest(Message):
    model: str
    table: Table
    rows: ListValue
    file: FilePart
    options: PredictOptions
    routing_key: str
    trial: bool
    unsent_columns: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        model: str | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        file: FilePart | None = ...,
        options: PredictOptions | None = ...,
        routing_key: str | None = ...,
        trial: bool | None = ...,
        unsent_columns: Iterable[str] | None = ...,
    ) -> None: ...

class PredictOptions(Message):
    omit_probabilities: bool
    top_k: int
    scores: bool
    distances: bool
    contributions: bool
    interval_level: float
    decision: Decision
    reasons: int
    abstain_below: float
    toward: str
    omit_labels: bool
    def __init__(
        self,
        *,
        omit_probabilities: bool | None = ...,
        top_k: int | None = ...,
        scores: bool | None = ...,
        distances: bool | None = ...,
        contributions: bool | None = ...,
        interval_level: float | None = ...,
        decision: Decision | None = ...,
        reasons: int | None = ...,
        abstain_below: float | None = ...,
        toward: str | None = ...,
        omit_labels: bool | None = ...,
    ) -> None: ...

class PredictResponse(Message):
    name: str
    version: int
    row_count: int
    labels: containers.RepeatedScalarFieldContainer[str]
    classes: containers.RepeatedScalarFieldContainer[str]
    probabilities: containers.RepeatedScalarFieldContainer[float]
    targets: containers.RepeatedScalarFieldContainer[str]
    values: containers.RepeatedScalarFieldContainer[float]
    lower: containers.RepeatedScalarFieldContainer[float]
    upper: containers.RepeatedScalarFieldContainer[float]
    top_labels: containers.RepeatedScalarFieldContainer[str]
    top_probabilities: containers.RepeatedScalarFieldContainer[float]
    outputs: containers.RepeatedScalarFieldContainer[str]
    scores: containers.RepeatedScalarFieldContainer[float]
    distances: containers.RepeatedScalarFieldContainer[float]
    contributions: Contributions
    warnings: containers.RepeatedCompositeFieldContainer[Warning]
    reasons: containers.RepeatedScalarFieldContainer[str]
    reason_values: containers.RepeatedScalarFieldContainer[float]
    abstained: containers.RepeatedScalarFieldContainer[bool]
    digest: str
    kept_columns: containers.RepeatedScalarFieldContainer[str]
    kept: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        row_count: int | None = ...,
        labels: Iterable[str] | None = ...,
        classes: Iterable[str] | None = ...,
        probabilities: Iterable[float] | None = ...,
        targets: Iterable[str] | None = ...,
        values: Iterable[float] | None = ...,
        lower: Iterable[float] | None = ...,
        upper: Iterable[float] | None = ...,
        top_labels: Iterable[str] | None = ...,
        top_probabilities: Iterable[float] | None = ...,
        outputs: Iterable[str] | None = ...,
        scores: Iterable[float] | None = ...,
        distances: Iterable[float] | None = ...,
        contributions: Contributions | None = ...,
        warnings: Iterable[Warning] | None = ...,
        reasons: Iterable[str] | None = ...,
        reason_values: Iterable[float] | None = ...,
        abstained: Iterable[bool] | None = ...,
        digest: str | None = ...,
        kept_columns: Iterable[str] | None = ...,
        kept: Iterable[str] | None = ...,
    ) -> None: ...

class Contributions(Message):
    columns: containers.RepeatedScalarFieldContainer[str]
    baselines: containers.RepeatedScalarFieldContainer[float]
    values: containers.RepeatedScalarFieldContainer[float]
    def __init__(
        self,
        *,
        columns: Iterable[str] | None = ...,
        baselines: Iterable[float] | None = ...,
        values: Iterable[float] | None = ...,
    ) -> None: ...

class PredictStreamRequest(Message):
    request: PredictRequest
    def __init__(
        self,
        *,
        request: PredictRequest | None = ...,
    ) -> None: ...

class PredictStreamResponse(Message):
    response: PredictResponse
    def __init__(
        self,
        *,
        response: PredictResponse | None = ...,
    ) -> None: ...

class GetModelRequest(Message):
    model: str
    routing_key: str
    def __init__(
        self,
        *,
        model: str | None = ...,
        routing_key: str | None = ...,
    ) -> None: ...

class GetModelResponse(Message):
    model: ModelInfo
    def __init__(
        self,
        *,
        model: ModelInfo | None = ...,
    ) -> None: ...

class ListCoefficientsRequest(Message):
    model: str
    page_size: int
    page_token: str
    largest_first: bool
    confidence_level: float
    def __init__(
        self,
        *,
        model: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
        largest_first: bool | None = ...,
        confidence_level: float | None = ...,
    ) -> None: ...

class ListCoefficientsResponse(Message):
    name: str
    version: int
    coefficients: containers.RepeatedCompositeFieldContainer[Coefficient]
    next_page_token: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        coefficients: Iterable[Coefficient] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

class ListModelsRequest(Message):
    name: str
    page_size: int
    page_token: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
    ) -> None: ...

class ListModelsResponse(Message):
    models: containers.RepeatedCompositeFieldContainer[ModelListing]
    next_page_token: str
    def __init__(
        self,
        *,
        models: Iterable[ModelListing] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

class ModelListing(Message):
    name: str
    version: int
    create_time: Timestamp
    aliases: containers.RepeatedScalarFieldContainer[str]
    task: int
    targets: containers.RepeatedScalarFieldContainer[str]
    rows: int
    digest: str
    traffic: TrafficSummary
    validation: ValidationFigure
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        create_time: Timestamp | None = ...,
        aliases: Iterable[str] | None = ...,
        task: int | None = ...,
        targets: Iterable[str] | None = ...,
        rows: int | None = ...,
        digest: str | None = ...,
        traffic: TrafficSummary | None = ...,
        validation: ValidationFigure | None = ...,
    ) -> None: ...

class DeleteModelRequest(Message):
    model: str
    all_versions: bool
    force: bool
    reason: str
    def __init__(
        self,
        *,
        model: str | None = ...,
        all_versions: bool | None = ...,
        force: bool | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class DeleteModelResponse(Message):
    name: str
    versions: containers.RepeatedScalarFieldContainer[int]
    def __init__(
        self,
        *,
        name: str | None = ...,
        versions: Iterable[int] | None = ...,
    ) -> None: ...

class PruneModelRequest(Message):
    name: str
    keep: int
    dry_run: bool
    reason: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        keep: int | None = ...,
        dry_run: bool | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class PruneModelResponse(Message):
    name: str
    versions: containers.RepeatedScalarFieldContainer[int]
    needed_versions: containers.RepeatedScalarFieldContainer[int]
    def to_frame(self) -> DataFrame: ...
    def __init__(
        self,
        *,
        name: str | None = ...,
        versions: Iterable[int] | None = ...,
        needed_versions: Iterable[int] | None = ...,
    ) -> None: ...

class EditRequest(Message):
    model: str
    table: Table
    rows: ListValue
    file: FilePart
    effects: bytes
    drop_terms: containers.RepeatedScalarFieldContainer[str]
    reason: str
    def __init__(
        self,
        *,
        model: str | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        file: FilePart | None = ...,
        effects: bytes | None = ...,
        drop_terms: Iterable[str] | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class EditResponse(Message):
    model: ModelInfo
    default_version: int
    warnings: containers.RepeatedCompositeFieldContainer[Warning]
    def __init__(
        self,
        *,
        model: ModelInfo | None = ...,
        default_version: int | None = ...,
        warnings: Iterable[Warning] | None = ...,
    ) -> None: ...

class EditStreamRequest(Message):
    request: EditRequest
    def __init__(
        self,
        *,
        request: EditRequest | None = ...,
    ) -> None: ...

class EditStreamResponse(Message):
    response: EditResponse
    def __init__(
        self,
        *,
        response: EditResponse | None = ...,
    ) -> None: ...

class CombineRequest(Message):
    name: str
    model: str
    other_model: str
    target: str
    no_promote: bool
    aliases: containers.RepeatedScalarFieldContainer[str]
    reason: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        model: str | None = ...,
        other_model: str | None = ...,
        target: str | None = ...,
        no_promote: bool | None = ...,
        aliases: Iterable[str] | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class CombineResponse(Message):
    model: ModelInfo
    default_version: int
    protected_aliases: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        model: ModelInfo | None = ...,
        default_version: int | None = ...,
        protected_aliases: Iterable[str] | None = ...,
    ) -> None: ...

class GetDossierRequest(Message):
    model: str
    page_size: int
    page_token: str
    def __init__(
        self,
        *,
        model: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
    ) -> None: ...

class GetDossierResponse(Message):
    name: str
    version: int
    pieces: containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        pieces: Iterable[str] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

PromotionOutcome: EnumTypeWrapper
PROMOTION_OUTCOME_UNSPECIFIED: int
PROMOTION_OUTCOME_PROMOTED: int
PROMOTION_OUTCOME_DECLINED: int
PROMOTION_OUTCOME_ALREADY_THERE: int

MoveCause: EnumTypeWrapper
MOVE_CAUSE_UNSPECIFIED: int
MOVE_CAUSE_TRAIN: int
MOVE_CAUSE_IMPORT: int
MOVE_CAUSE_SET: int
MOVE_CAUSE_ROLLBACK: int
MOVE_CAUSE_DELETE: int
MOVE_CAUSE_PROTECT: int
MOVE_CAUSE_UNPROTECT: int
MOVE_CAUSE_PRUNE: int
MOVE_CAUSE_START_LOG: int
MOVE_CAUSE_STOP_LOG: int
MOVE_CAUSE_FORGET: int
MOVE_CAUSE_ERASE_LOG: int

ExportFormat: EnumTypeWrapper
EXPORT_FORMAT_UNSPECIFIED: int
EXPORT_FORMAT_BINARY: int
EXPORT_FORMAT_JSON: int

class AliasTarget(Message):
    version: int
    candidate_version: int
    candidate_share: float
    shadow_version: int
    def __init__(
        self,
        *,
        version: int | None = ...,
        candidate_version: int | None = ...,
        candidate_share: float | None = ...,
        shadow_version: int | None = ...,
    ) -> None: ...

class AliasChange(Message):
    name: str
    alias: str
    previous: AliasTarget
    target: AliasTarget
    def __init__(
        self,
        *,
        name: str | None = ...,
        alias: str | None = ...,
        previous: AliasTarget | None = ...,
        target: AliasTarget | None = ...,
    ) -> None: ...

class SetAliasRequest(Message):
    name: str
    alias: str
    target: AliasTarget
    expected_version: int
    reason: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        alias: str | None = ...,
        target: AliasTarget | None = ...,
        expected_version: int | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class SetAliasResponse(Message):
    change: AliasChange
    def __init__(
        self,
        *,
        change: AliasChange | None = ...,
    ) -> None: ...

class PromoteRequest(Message):
    model: str
    alias: str
    table: Table
    rows: ListValue
    file: FilePart
    logged: LogRange
    candidate_table: Table
    weight_column: str
    weights_are: int
    plain_rows: bool
    allow_tie: bool
    expected_version: int
    tie_margin: float
    reason: str
    def __init__(
        self,
        *,
        model: str | None = ...,
        alias: str | None = ...,
        table: Table | None = ...,
        rows: ListValue | None = ...,
        file: FilePart | None = ...,
        logged: LogRange | None = ...,
        candidate_table: Table | None = ...,
        weight_column: str | None = ...,
        weights_are: int | None = ...,
        plain_rows: bool | None = ...,
        allow_tie: bool | None = ...,
        expected_version: int | None = ...,
        tie_margin: float | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class PromoteResponse(Message):
    outcome: int
    change: AliasChange
    result: CompareResponse
    def to_frame(self) -> DataFrame: ...
    def __init__(
        self,
        *,
        outcome: int | None = ...,
        change: AliasChange | None = ...,
        result: CompareResponse | None = ...,
    ) -> None: ...

class PromoteStreamRequest(Message):
    request: PromoteRequest
    def __init__(
        self,
        *,
        request: PromoteRequest | None = ...,
    ) -> None: ...

class PromoteStreamResponse(Message):
    response: PromoteResponse
    def __init__(
        self,
        *,
        response: PromoteResponse | None = ...,
    ) -> None: ...

class RollbackAliasRequest(Message):
    name: str
    alias: str
    expected_version: int
    reason: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        alias: str | None = ...,
        expected_version: int | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class RollbackAliasResponse(Message):
    change: AliasChange
    def __init__(
        self,
        *,
        change: AliasChange | None = ...,
    ) -> None: ...

class DeleteAliasRequest(Message):
    name: str
    alias: str
    expected_version: int
    reason: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        alias: str | None = ...,
        expected_version: int | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class DeleteAliasResponse(Message):
    change: AliasChange
    def __init__(
        self,
        *,
        change: AliasChange | None = ...,
    ) -> None: ...

class ProtectAliasRequest(Message):
    name: str
    alias: str
    off: bool
    reason: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        alias: str | None = ...,
        off: bool | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class ProtectAliasResponse(Message):
    alias: Alias
    def __init__(
        self,
        *,
        alias: Alias | None = ...,
    ) -> None: ...

class ListAliasesRequest(Message):
    name: str
    page_size: int
    page_token: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
    ) -> None: ...

class ListAliasesResponse(Message):
    aliases: containers.RepeatedCompositeFieldContainer[Alias]
    next_page_token: str
    def __init__(
        self,
        *,
        aliases: Iterable[Alias] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

class Alias(Message):
    alias: str
    target: AliasTarget
    is_protected: bool
    shadow: ShadowReport
    def __init__(
        self,
        *,
        alias: str | None = ...,
        target: AliasTarget | None = ...,
        is_protected: bool | None = ...,
        shadow: ShadowReport | None = ...,
    ) -> None: ...

class ListAliasMovesRequest(Message):
    name: str
    alias: str
    page_size: int
    page_token: str
    all_changes: bool
    def __init__(
        self,
        *,
        name: str | None = ...,
        alias: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
        all_changes: bool | None = ...,
    ) -> None: ...

class ListAliasMovesResponse(Message):
    moves: containers.RepeatedCompositeFieldContainer[AliasMove]
    next_page_token: str
    def __init__(
        self,
        *,
        moves: Iterable[AliasMove] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

class AliasMove(Message):
    move_time: Timestamp
    alias: str
    target: AliasTarget
    cause: int
    evidence: Comparison
    who: str
    reason: str
    def __init__(
        self,
        *,
        move_time: Timestamp | None = ...,
        alias: str | None = ...,
        target: AliasTarget | None = ...,
        cause: int | None = ...,
        evidence: Comparison | None = ...,
        who: str | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class ExportModelRequest(Message):
    model: str
    format: int
    def __init__(
        self,
        *,
        model: str | None = ...,
        format: int | None = ...,
    ) -> None: ...

class ExportModelResponse(Message):
    name: str
    version: int
    data: bytes
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        data: bytes | None = ...,
    ) -> None: ...

class ImportModelRequest(Message):
    name: str
    no_promote: bool
    aliases: containers.RepeatedScalarFieldContainer[str]
    data: bytes
    reason: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        no_promote: bool | None = ...,
        aliases: Iterable[str] | None = ...,
        data: bytes | None = ...,
        reason: str | None = ...,
    ) -> None: ...

class ImportModelResponse(Message):
    model: ModelInfo
    default_version: int
    protected_aliases: containers.RepeatedScalarFieldContainer[str]
    def __init__(
        self,
        *,
        model: ModelInfo | None = ...,
        default_version: int | None = ...,
        protected_aliases: Iterable[str] | None = ...,
    ) -> None: ...

class GetInferenceRequest(Message):
    model: str
    page_size: int
    page_token: str
    confidence_level: float
    def __init__(
        self,
        *,
        model: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
        confidence_level: float | None = ...,
    ) -> None: ...

class GetInferenceResponse(Message):
    name: str
    version: int
    estimates: containers.RepeatedCompositeFieldContainer[Estimate]
    next_page_token: str
    joint_tests: containers.RepeatedCompositeFieldContainer[JointTest]
    statistics: containers.RepeatedCompositeFieldContainer[FitStatistics]
    degrees_of_freedom: float
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        estimates: Iterable[Estimate] | None = ...,
        next_page_token: str | None = ...,
        joint_tests: Iterable[JointTest] | None = ...,
        statistics: Iterable[FitStatistics] | None = ...,
        degrees_of_freedom: float | None = ...,
    ) -> None: ...

class Estimate(Message):
    output: str
    feature: str
    inference: Inference
    ratio: float
    ratio_lower: float
    ratio_upper: float
    note: str
    untested: float
    def __init__(
        self,
        *,
        output: str | None = ...,
        feature: str | None = ...,
        inference: Inference | None = ...,
        ratio: float | None = ...,
        ratio_lower: float | None = ...,
        ratio_upper: float | None = ...,
        note: str | None = ...,
        untested: float | None = ...,
    ) -> None: ...

class JointTest(Message):
    output: str
    column: str
    statistic: float
    degrees_of_freedom: int
    p_value: float
    denominator_degrees_of_freedom: float
    def __init__(
        self,
        *,
        output: str | None = ...,
        column: str | None = ...,
        statistic: float | None = ...,
        degrees_of_freedom: int | None = ...,
        p_value: float | None = ...,
        denominator_degrees_of_freedom: float | None = ...,
    ) -> None: ...

class FitStatistics(Message):
    output: str
    observations: float
    log_likelihood: float
    deviance: float
    dispersion: float
    aic: float
    adjusted_r2: float
    def __init__(
        self,
        *,
        output: str | None = ...,
        observations: float | None = ...,
        log_likelihood: float | None = ...,
        deviance: float | None = ...,
        dispersion: float | None = ...,
        aic: float | None = ...,
        adjusted_r2: float | None = ...,
    ) -> None: ...

class GetRatingTableRequest(Message):
    model: str
    page_size: int
    page_token: str
    confidence_level: float
    scale: PointScale
    def __init__(
        self,
        *,
        model: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
        confidence_level: float | None = ...,
        scale: PointScale | None = ...,
    ) -> None: ...

class PointScale(Message):
    points: float
    odds: float
    doubling: float
    def __init__(
        self,
        *,
        points: float | None = ...,
        odds: float | None = ...,
        doubling: float | None = ...,
    ) -> None: ...

class GetRatingTableResponse(Message):
    name: str
    version: int
    ratings: containers.RepeatedCompositeFieldContainer[Rating]
    next_page_token: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        ratings: Iterable[Rating] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

class Rating(Message):
    column: str
    level: str
    relativity: float
    lower: float
    upper: float
    exposure: float
    claims: float
    further_levels: containers.RepeatedScalarFieldContainer[str]
    points: float
    reading: str
    def __init__(
        self,
        *,
        column: str | None = ...,
        level: str | None = ...,
        relativity: float | None = ...,
        lower: float | None = ...,
        upper: float | None = ...,
        exposure: float | None = ...,
        claims: float | None = ...,
        further_levels: Iterable[str] | None = ...,
        points: float | None = ...,
        reading: str | None = ...,
    ) -> None: ...

class GetPathRequest(Message):
    model: str
    page_size: int
    page_token: str
    def __init__(
        self,
        *,
        model: str | None = ...,
        page_size: int | None = ...,
        page_token: str | None = ...,
    ) -> None: ...

class GetPathResponse(Message):
    name: str
    version: int
    coefficients: containers.RepeatedCompositeFieldContainer[PathCoefficient]
    next_page_token: str
    def __init__(
        self,
        *,
        name: str | None = ...,
        version: int | None = ...,
        coefficients: Iterable[PathCoefficient] | None = ...,
        next_page_token: str | None = ...,
    ) -> None: ...

class PathCoefficient(Message):
    @property
    def lambda_(self) -> float: ...
    output: str
    feature: str
    coefficient: float
    effect: float
    def __init__(
        self,
        *,
        output: str | None = ...,
        feature: str | None = ...,
        coefficient: float | None = ...,
        effect: float | None = ...,
    ) -> None: ...
