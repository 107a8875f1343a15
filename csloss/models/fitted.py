"""Several families fitted to the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from csloss.models.blend import Blend
from csloss.models.contract import Family, Fitted, Settings
from csloss.models.directions import encoded_directions
from csloss.models.graph import Graph
from csloss.preparation.encoding import Encoder
from csloss.preparation.examples import Examples
from csloss.preparation.features import Features

_SCORING_ROWS = 65_536


@dataclass(frozen=True)
class Models:
    """Fitted families, with the encoding that they share."""

    encoder: Encoder
    fitted: dict[Family, Fitted]

    @classmethod
    def fit(
        cls,
        families: Sequence[Family],
        train: Examples,
        validation: Examples | None,
        features: Features,
        settings: Settings,
        lengths: Mapping[Family, int] = {},
    ) -> Self:
        """Each trains until `validation` stops improving, or for its `lengths` entry."""
        encoder = Encoder.fit(train.x, train.y, features.calendar)
        directions = encoded_directions(families, encoder, features.directions)
        settings = replace(settings, directions=directions)
        encoded = train.mapped(encoder), validation and validation.mapped(encoder)
        fitted = {
            family: family.fit(
                *(encoded if family.encoded else (train, validation)), settings, lengths.get(family)
            )
            for family in families
        }
        return cls(encoder, fitted)

    def logits(self, examples: Examples) -> np.ndarray:
        """`(N, families)`."""
        logits = np.empty((len(examples), len(self.fitted)))
        for start in range(0, len(examples), _SCORING_ROWS):
            part = slice(start, start + _SCORING_ROWS)
            frame, costs = examples.x.iloc[part], examples.costs[part]
            x = self.encoder(frame)
            for column, (family, model) in enumerate(self.fitted.items()):
                logits[part, column] = model.logits(x if family.encoded else frame, costs)
        return logits

    def onnx(self, blend: Blend) -> bytes:
        """One graph, from encoded rows to the blend's logit."""
        graph = Graph(self.encoder.width)
        terms = [
            graph("Mul", model.onnx(graph), weight)
            for model, weight in zip(self.fitted.values(), blend.weights, strict=True)
            # One term stays even at weight 0, to give the result its rows.
            if weight > 0 or not blend.weights.any()
        ]
        return graph.serialized(graph("Sum", *terms, blend.intercept))
