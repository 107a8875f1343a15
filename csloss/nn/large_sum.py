"""The summed log loss of many rows, where time goes to passes over memory and not to autograd."""

from typing import Any

import torch
from torch import Tensor


def suits_large_sum(y: Tensor, *costs: float | Tensor) -> bool:
    """Only the CPU can look at values without waiting, and a compiler fuses the plain sum."""
    learns_prices = any(getattr(values, "requires_grad", False) for values in (y, *costs))
    return y.is_cpu and not learns_prices and not torch.compiler.is_compiling()


class LargeLogLoss(torch.autograd.Function):
    """`sum(a softplus(-z) + b softplus(z))` and each row's slope. `b` may be one number."""

    generate_vmap_rule = True

    @staticmethod
    def forward(z: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        up, down = z.sigmoid(), z.neg().sigmoid_()
        # Each softplus is a straight line on one side of 0, less this curve.
        curve = torch.minimum(up, down).neg_().log1p_()
        flagged = z.relu().sub_(curve)
        total = b.dot(flagged) if b.ndim else b * flagged.sum()
        total = total - a.dot(curve.add_(z.clamp_max(0)))
        return total, _slope(up, down, a, b)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, ...]) -> None:
        context.mark_non_differentiable(output[1])
        context.set_materialize_grads(False)
        context.save_for_backward(*inputs, output[1])

    @staticmethod
    def backward(context: Any, outer: Tensor | None, _: Any) -> tuple[Tensor | None, None, None]:
        z, a, b, slope = context.saved_tensors
        if torch.is_grad_enabled():  # For second derivatives, autograd must see how it is made.
            slope = _slope(z.sigmoid(), z.neg().sigmoid(), a, b)
        return None if outer is None else outer * slope, None, None


def _slope(up: Tensor, down: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return torch.addcmul(b * up, a, down, value=-1)
