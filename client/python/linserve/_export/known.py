"""Refuses a model that holds anything which the exports do not know.

A newer server may add a field that changes predictions. Leaving it out would give wrong numbers.
"""

from collections.abc import Mapping
from typing import Any, NoReturn

from linserve._errors import InvalidArgumentError

#: By the path of a message in the JSON form, the fields that the description follows or that change
#: no prediction. A message that is not listed is not looked into.
KNOWN_FIELDS = {
    "": "info features centers deviations means weights offsets intercepts calibration uncertainty"
    " baseline whole_spec smearing residual_quantiles level_totals path drift_baseline"
    " row_hashes curvature time_zones weighted_quantiles largest_rates term_spreads",
    "time_zones": "column changes offsets",
    "calibration": "slope shift",
    "features": "columns derivations complete_columns maps embedding required_columns"
    " closed_columns",
    "features.derivations": "operation left right summands element positive_divisor",
    "features.derivations.summands": "column factor fill",
    "features.maps": "columns means number missing one_hot polynomial gaussian bag_of_words"
    " word_vectors timestamp dense_vector sparse_vector tables",
    "features.maps.number": "",
    "features.maps.missing": "",
    "features.maps.one_hot": "levels missing_level literal",
    "features.maps.polynomial": "parents factors",
    "features.maps.gaussian": "centers",
    "features.maps.gaussian.centers": "position width",
    "features.maps.timestamp": "waves",
    "features.maps.timestamp.waves": "period_micros harmonic",
    "features.maps.dense_vector": "",
    "features.maps.sparse_vector": "width",
    "features.maps.tables": "axes terms",
    "features.maps.tables.axes": "column kind part points levels missing_slot fill literal"
    " skip_missing listed",
    "features.maps.tables.terms": "first second further errors",
    "info.schema.inputs": "name type width sparse level_count numeric_levels zoning range"
    " time_zone",
    "info.spec": "targets task weight_column inputs features loss penalty solver validation"
    " decision exposure_column offset_column inference absorb_columns control_columns",
    "info.spec.inputs": "columns drop only missing_markers unseen_levels date_order decimal_mark"
    " time_zone",
    "info.spec.loss": "kind multiclass positive_class class_weights balance_classes calibrate"
    " power quantile delta theta log_target link bounds",
    "info.spec.decision": "threshold costs",
}
_NEWEST_FORMAT = 3


def refuse(what: str) -> NoReturn:
    raise InvalidArgumentError(f"this model cannot be exported: {what}")


def unknown(what: str) -> NoReturn:
    refuse(f"it has {what}, which this release of the package does not know")


def check_known(document: Mapping[str, Any]) -> None:
    if document["format"] > _NEWEST_FORMAT:
        unknown(f"format {document['format']}")
    for path, names in KNOWN_FIELDS.items():
        parts = [document["model"]]
        for step in filter(None, path.split(".")):
            found = [part[step] for part in parts if step in part]
            parts = [item for one in found for item in (one if isinstance(one, list) else [one])]
        for name in sorted(set().union(*parts).difference(names.split())):
            unknown(f"the field {path}.{name}".replace(" .", " "))
