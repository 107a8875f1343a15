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
        # New memory takes longer than arithmetic, so each buffer is used again.
        slope = up.mul_(b).sub_(down.mul_(a))
        line = down.copy_(z).relu_()
        total = b.dot(line) - b.dot(curve) if b.ndim else b * (line.sum() - curve.sum())
        return total + a.dot(line.sub_(z).sub_(curve)), slope

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, ...]) -> None:
        context.mark_non_differentiable(output[1])
        context.set_materialize_grads(False)
        context.save_for_backward(*inputs, output[1])

    @staticmethod
    def backward(context: Any, outer: Tensor | None, _: Any) -> tuple[Tensor | None, None, None]:
        z, a, b, slope = context.saved_tensors
        if torch.is_grad_enabled():  # For second derivatives, autograd must see how it is made.
            slope = b * z.sigmoid() - a * z.neg().sigmoid()
        return None if outer is None else outer * slope, None, None
