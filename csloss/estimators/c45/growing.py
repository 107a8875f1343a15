"""Growing a tree, then pruning it. Trees can be very deep, so nothing here recurses."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from csloss.estimators.c45.splits import TOLERANCE, Splitter, Test

SIMPLER_WINS_WITHIN = 0.1  # Estimated errors.
BATCH_CELLS = 50_000  # Enough to spread NumPy's overhead, and few enough to stay in the cache.


@dataclass(slots=True)
class Node:
    rows: np.ndarray
    weights: np.ndarray  # A row with a missing value goes down every branch, in part.
    counts: list[float]
    test: Test | None = None
    children: list["Node"] = field(default_factory=list)
    errors: float = 0.0  # Of the whole subtree, once a pass has been through it.

    def make_leaf(self) -> None:
        self.test, self.children = None, []


def breadth_first(root: Node) -> list[Node]:
    nodes = [root]
    for node in nodes:
        nodes.extend(node.children)
    return nodes


class Grower:
    def __init__(self, splitter: Splitter, confidence: float) -> None:
        self.splitter, self.confidence = splitter, confidence
        self.z = NormalDist().inv_cdf(1 - confidence)

    def grow(self, weights: np.ndarray) -> Node:
        root = self._leaf(np.arange(len(weights)), weights)
        waiting = [root] if self._may_split(root) else []
        while waiting:
            nodes = self._take_batch(waiting)
            tests = self.splitter.best_tests([n.rows for n in nodes], [n.weights for n in nodes])
            for node, test in zip(nodes, tests, strict=True):
                if test:
                    node.test, node.children = test, list(self._divide(node, test))
                    waiting.extend(filter(self._may_split, node.children))
        _collapse(root)
        return root

    def prune(self, root: Node) -> None:
        """From the leaves up, put a leaf or the largest branch where it is likely to err less."""
        waiting = [(root, False)]
        while waiting:
            node, children_done = waiting.pop()
            if not node.children:
                node.errors = self._likely_errors(node)
            elif not children_done:
                waiting += [(node, True), *((child, False) for child in node.children)]
            elif self._simplify(node):
                waiting.append((node, False))

    def _may_split(self, node: Node) -> bool:
        enough = sum(node.counts) >= 2 * self.splitter.min_leaf - TOLERANCE
        return enough and _mistakes(node) > TOLERANCE

    def _take_batch(self, waiting: list[Node]) -> list[Node]:
        nodes, room = [], BATCH_CELLS
        while waiting and room > 0:
            nodes.append(waiting.pop())
            room -= len(nodes[-1].rows) * len(self.splitter.values) + self.splitter.first_slots[-1]
        return nodes

    def _simplify(self, node: Node) -> bool:
        """Whether `node` changed, and so needs another look."""
        node.errors = sum(child.errors for child in node.children)
        largest = max(reversed(node.children), key=lambda child: round(sum(child.counts), 6))
        raised = self._refilled(largest, node)
        as_branch = sum(self._likely_errors(n) for n in breadth_first(raised) if not n.children)
        if self._likely_errors(node) <= min(node.errors, as_branch) + SIMPLER_WINS_WITHIN:
            node.make_leaf()
        elif as_branch <= node.errors + SIMPLER_WINS_WITHIN:
            node.test, node.children = raised.test, raised.children
        else:
            return False
        return True

    def _refilled(self, shape: Node, source: Node) -> Node:
        """A tree with the tests of `shape` and the rows of `source`."""
        root = Node(source.rows, source.weights, source.counts)
        waiting = [(root, shape)]
        while waiting:
            node, model = waiting.pop()
            if model.test:
                node.test, node.children = model.test, list(self._divide(node, model.test))
                waiting.extend(zip(node.children, model.children, strict=True))
        return root

    def _divide(self, node: Node, test: Test) -> Iterator[Node]:
        values = self.splitter.values[test.column].take(node.rows)
        missing = np.isnan(values).nonzero()[0]
        if math.isnan(test.threshold):
            sides = [(values == level).nonzero()[0] for level in range(test.n_branches)]
        else:
            sides = [
                (values <= test.threshold).nonzero()[0],
                (values > test.threshold).nonzero()[0],
            ]
        known = sum(node.counts) - node.weights[missing].sum() if missing.size else 0.0
        for side in sides:
            rows, weights = node.rows[side], node.weights[side]
            if missing.size and side.size:
                parts = node.weights[missing] * (weights.sum() / known)
                rows = np.concatenate([rows, node.rows[missing]])
                weights = np.concatenate([weights, parts])
            yield self._leaf(rows, weights)

    def _leaf(self, rows: np.ndarray, weights: np.ndarray) -> Node:
        counts = np.bincount(self.splitter.y[rows], weights, self.splitter.n_classes)
        return Node(rows, weights, counts.tolist())

    def _likely_errors(self, node: Node) -> float:
        """The upper confidence limit of the errors that `node` makes as a leaf."""
        n, wrong = sum(node.counts), _mistakes(node)
        if n < TOLERANCE:
            return 0.0
        if wrong >= 1:
            return self._upper_limit(n, wrong)
        # The normal approximation fails below one error: go from the exact limit at none.
        at_none = n * (1 - self.confidence ** (1 / n))
        return at_none + wrong * (self._upper_limit(n, 1) - at_none)

    def _upper_limit(self, n: float, wrong: float) -> float:
        """Wilson's, with a continuity correction."""
        seen, z2 = wrong + 0.5, self.z**2
        if seen >= n:
            return max(n, wrong)
        return n * (seen + z2 / 2 + self.z * math.sqrt(seen * (1 - seen / n) + z2 / 4)) / (n + z2)


def _mistakes(node: Node) -> float:
    return sum(node.counts) - max(node.counts)


def _collapse(root: Node) -> None:
    """Drop each subtree that gets no more training rows right than a leaf would."""
    for node in reversed(breadth_first(root)):
        node.errors = sum(c.errors for c in node.children) if node.children else _mistakes(node)
        if node.errors >= _mistakes(node) - 1e-3:
            node.make_leaf()
