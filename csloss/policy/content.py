"""A policy as the plain values that `policy.json` holds, and back."""

from typing import TYPE_CHECKING, Any

from csloss.costs.table import CostTable
from csloss.plain import from_plain, to_plain
from csloss.policy import format_1, storage
from csloss.policy.groups import Groups
from csloss.policy.learned_rows import LearnedRows
from csloss.policy.links import Links
from csloss.policy.model import Model
from csloss.policy.probe import Probe
from csloss.policy.reference import Reference
from csloss.policy.rules import saved_rule
from csloss.policy.scoring import Scorer
from csloss.preparation.encoding import Encoder
from csloss.preparation.history.plan import History

if TYPE_CHECKING:
    from csloss.policy.policy import Policy

_ROLES = ("target", "id", "time", "weight")
_PLAIN = (*_ROLES, "labels", "cutoffs", "typical", "explained_by", "table_columns", "evidence")
_PARTS = ("reference", "learned_rows", "links", "protected", "history", "probe")


def content_of(policy: "Policy") -> dict[str, Any]:
    scorer = policy.scorer
    return to_plain(
        {
            "rule": scorer.rule.name,
            "fixed_costs": scorer.rule.fixed,
            "costs": scorer.costs.to_dict(),
            "encoder": scorer.encoder,
            **{name: getattr(policy, name) for name in (*_PLAIN, *_PARTS)},
            "model_sha256": storage.checksum(scorer.model.graph),
        }
    )


def fields_of(content: dict[str, Any], graph: bytes) -> dict[str, Any]:
    """The arguments that make the policy again."""
    encoder, costs = from_plain(Encoder, content["encoder"]), CostTable(**content["costs"])
    rule, sketch = saved_rule(content["rule"], content["fixed_costs"]), content["learned_rows"]
    graph = graph if content["probe"] else format_1.graph_for_this_runtime(graph)
    return {name: content[name] for name in _PLAIN} | {
        "scorer": Scorer(encoder, Model(graph), costs, rule),
        "reference": from_plain(Reference, content["reference"]),
        "learned_rows": sketch and from_plain(LearnedRows, sketch),
        "links": from_plain(Links, content["links"]),
        "history": content["history"] and from_plain(History, content["history"]),
        "probe": content["probe"] and from_plain(Probe, content["probe"]),
        "protected": {name: from_plain(Groups, own) for name, own in content["protected"].items()},
    }
