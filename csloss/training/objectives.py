"""What a network learns by each loss: a probability, or the decision itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import logsigmoid

from csloss.costs.decision import cheapest_action
from csloss.costs.fixed import FixedCosts
from csloss.errors import require_choice
from csloss.nn import rows
from csloss.nn.loss import LossKind, stakes
from csloss.nn.rows import TensorCost


@dataclass(frozen=True)
class Probability:
    """Cross-entropy, then the least expected cost. Tensors are flat, and matrices `(N, 2, 2)`."""

    name: str
    kind: LossKind = "log"
    cost_trained = False

    def stakes(self, y: Tensor, costs: Sequence[TensorCost]) -> tuple[Tensor, Tensor]:
        """What the loss charges each row if passed and if flagged."""
        return y, 1 - y

    def pooled(self, members: Tensor) -> Tensor:
        """The logit of the members' mean probability, in which one's doubt still counts."""
        if len(members) == 1:
            return members.mean(0)
        return logsigmoid(members).logsumexp(0) - logsigmoid(-members).logsumexp(0)

    def require_followed(self, fixed: FixedCosts, matrices: Tensor) -> None:
        """The decision layer follows any costs."""

    def flagged(self, logits: Tensor, matrices: Tensor) -> Tensor:
        return cheapest_action(logits.to(matrices.dtype).sigmoid(), matrices).bool()

    def shown(self, logits: Tensor) -> dict[str, Tensor]:
        return {"proba": logits.float().sigmoid()}


@dataclass(frozen=True)
class Decision:
    """A cost loss, whose score flags above 0."""

    name: str
    kind: LossKind
    cost_trained = True

    def stakes(self, y: Tensor, costs: Sequence[TensorCost]) -> tuple[Tensor, Tensor]:
        return stakes(y, costs, "log")  # Without benefits for either kind: it moves no minimum.

    def pooled(self, members: Tensor) -> Tensor:
        return members.mean(0)

    def require_followed(self, fixed: FixedCosts, matrices: Tensor) -> None:
        fixed.require_unchanged(matrices, rows.require_all)

    def flagged(self, logits: Tensor, matrices: Tensor) -> Tensor:
        return logits > 0

    def shown(self, logits: Tensor) -> dict[str, Tensor]:
        return {"score": logits}


Objective = Probability | Decision
_OBJECTIVES: list[Objective] = [
    Decision("cost", "log"),
    Decision("expected", "expected"),
    Probability("bce"),
]


def objective_named(loss: str) -> Objective:
    by_name = {objective.name: objective for objective in _OBJECTIVES}
    require_choice("loss", loss, by_name)
    return by_name[loss]
