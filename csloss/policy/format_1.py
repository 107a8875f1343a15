"""Opening a policy that release 0.1.0 saved."""

from typing import Any

import numpy as np

from csloss.costs.table import CLASSES, CostTable
from csloss.policy.fingerprint import fingerprint_of
from csloss.policy.model import runtime_version
from csloss.policy.reference import around
from csloss.policy.rules import AboveZero, LeastExpectedCost
from csloss.preparation.format_1 import migrated_encoder

_UNUSED_LEAVES = 2
_TRIED_BY_REASONS = 20


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    """Format 2's content from format 1's. It has no sketch of its rows, and watches no date."""
    evidence, reference = dict(content["evidence"]), content["reference"]
    if boundary := evidence.get("boundary"):
        evidence["boundary"] = {"amount": boundary["amount"], "starts": boundary["from"]}
    example = evidence["cost_examples"][0]
    constants = {
        name: value
        for name, value in example["values"].items()
        if name in reference["columns"] and reference["columns"][name]["range"] is None
    }
    columns = {
        name: _distribution(entry, constants.get(name))
        for name, entry in reference["columns"].items()
    }
    cost_trained = content["cost_trained"]
    return content | {
        "encoder": migrated_encoder(content["encoder"]),
        "rule": (AboveZero if cost_trained else LeastExpectedCost).name,
        "fixed_costs": _fixed(content["costs"], constants, example) if cost_trained else None,
        "explained_by": list(evidence["importance"])[:_TRIED_BY_REASONS],
        "table_columns": list(evidence["columns"]),
        "learned_rows": None,
        "protected": {},
        "links": _links(content),
        "fingerprint": fingerprint_of(content),
        "history": None,
        "probe": None,
        "reference": reference
        | {
            "score": _distribution(reference["score"]),
            "columns": columns,
            "table_rows": evidence["rows"],
        },
        "evidence": evidence,
    }


def graph_for_this_runtime(graph: bytes) -> bytes:
    """Format 1's trees lack the unused leaves that ONNX Runtime needs before 1.24."""
    if runtime_version() >= (1, 24):
        return graph
    import onnx

    model = onnx.load_from_string(graph)
    for trees in (node for node in model.graph.node if node.op_type == "TreeEnsemble"):
        fields = {field.name: field for field in trees.attribute}
        for side in ("true", "false"):
            ids, is_leaf = fields[f"nodes_{side}nodeids"].ints, fields[f"nodes_{side}leafs"].ints
            ids[:] = [id + _UNUSED_LEAVES * leaf for id, leaf in zip(ids, is_leaf, strict=True)]
        fields["leaf_targetids"].ints.extend([0] * _UNUSED_LEAVES)
        weights = np.pad(onnx.numpy_helper.to_array(fields["leaf_weights"].t), (_UNUSED_LEAVES, 0))
        fields["leaf_weights"].t.CopyFrom(onnx.numpy_helper.from_array(weights))
    return model.SerializeToString()


def _links(content: dict[str, Any]) -> dict[str, Any]:
    """Its only cases were those of a stated group, and it knows the kind of a date alone."""
    group, time = content["group"], content["time"]
    time = time if time in content["encoder"]["dates"] else None
    kinds = {name: kind for name, kind in ((group, "text"), (time, "date")) if name}
    return {"kinds": kinds, "time": time, "cases": group and {"columns": [group]}}


def _distribution(entry: dict[str, Any], constant: float | None = None) -> dict[str, Any]:
    """No value is commoner than its bin."""
    if constant is not None:
        return {"filled": 1.0, "commonest": 1.0, "shares": [0, 1, 0, 0], **around(constant)}
    filled = entry["shares"][:-1] if "edges" in entry else entry["shares"]
    return entry | {"filled": sum(filled), "commonest": max(filled) / (sum(filled) or 1)}


def _fixed(
    stated: dict[str, Any], constants: dict[str, float], example: dict[str, Any]
) -> dict[str, Any]:
    """The costs whose every column was constant in training."""
    values = [
        [
            cost if constants.keys() >= set(formula.columns) else None
            for formula, cost in zip(formulas, example[label], strict=True)
        ]
        for label, formulas in zip(CLASSES, CostTable(**stated).formulas, strict=True)
    ]
    return {"values": values}
