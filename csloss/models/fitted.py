"""Several families fitted to the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from csloss.models.blend import Blend
from csloss.models.contract import Family, Fitted, Settings
from csloss.models.directions import encoded_directions
from csloss.models.graph import Graph
from csloss.preparation.encoder_fitting import fit_encoded
from csloss.preparation.encoding import Encoder
from csloss.preparation.examples import Examples
from csloss.preparation.features import Features

_SCORING_ROWS = 65_536


@dataclass(frozen=True)
class Models:
    """Fitted families, with the encoding that they share.

    `validated` holds the validation rows, with the families' logits `(N, families)` as `x`.
    """

    encoder: Encoder
    fitted: dict[Family, Fitted]
    validated: Examples | None = None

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
        features = replace(features, derives=features.derives and settings.recipe.derives)
        encoder, encoded, checked = fit_encoded(train, validation, features)
        directions = encoded_directions(families, encoder, features.directions)
        settings = replace(settings, directions=directions)
        fitted = {
            family: family.fit(
                *((encoded, checked) if family.encoded else (train, validation)),
                settings,
                lengths.get(family),
            )
            for family in families
        }
        if validation is None or checked is None:
            return cls(encoder, fitted)
        return cls(encoder, fitted, replace(validation, x=_logits(fitted, validation, checked.x)))

    def logits(self, examples: Examples) -> np.ndarray:
        """`(N, families)`."""
        n_parts = len(examples) // _SCORING_ROWS + 1
        parts = map(examples.take, np.array_split(np.arange(len(examples)), n_parts))
        return np.vstack([_logits(self.fitted, part, self.encoder(part.x)) for part in parts])

    def onnx(self, blend: Blend) -> bytes:
        """One graph, from encoded rows to the blend's logit."""
        graph = Graph(self.encoder.width)
        logits = [model.onnx(graph) for model in self.fitted.values()]
        return graph.serialized(blend.onnx(graph, logits))


def _logits(fitted: Mapping[Family, Fitted], rows: Examples, encoded: np.ndarray) -> np.ndarray:
    return np.column_stack(
        [
            model.logits(encoded if family.encoded else rows.x, rows.costs)
            for family, model in fitted.items()
        ]
    )
