"""The fields that say why a row did not take the first action: ours, and a customer's."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from csloss.policy.letters import FIELDS, Letters, Wording
from csloss.policy.reasons import reasons
from csloss.policy.scoring import Scored
from csloss.tables import ReadOptions
from csloss.tables.user_table import UserTable

if TYPE_CHECKING:
    from csloss.policy.policy import Policy


class Why:
    def __init__(self, policy: "Policy", reason: bool, letter: bool | Wording) -> None:
        self._policy, self._reason, self._letters = policy, reason, None
        if letter is not False:
            wording, known = {} if letter is True else letter, policy.table_columns
            self._letters = Letters.worded(policy.scorer, policy.typical, wording, known)

    def fields(self, scored: Scored, action: np.ndarray) -> dict[str, Any]:
        policy, found = self._policy, {}
        if self._reason:
            tried = policy.explained_by
            why = reasons(policy.scorer, scored, action, policy.typical, tried, policy.history)
            found["reason"] = pd.array(why, dtype="str")
        return found | (self._letters.fields(scored, action) if self._letters else {})

    def of_one(
        self, row: Mapping[str, Any], action: str, read: ReadOptions
    ) -> dict[str, str | None]:
        if action == self._policy.actions[0]:
            return dict.fromkeys(["reason"] * self._reason + (FIELDS if self._letters else []))
        [(scored, _, taken)] = self._policy.decided(UserTable.of(pd.DataFrame([dict(row)]), read))
        found = self.fields(scored, taken).items()
        return {name: None if pd.isna(texts[0]) else texts[0] for name, texts in found}
