"""A short name for all of a policy that decides, to tell later which one made a decision."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

COLUMN = "policy_fingerprint"
_DECIDING = ("model_sha256", "encoder", "costs", "rule", "fixed_costs", "cutoffs", "history")


def fingerprint_of(content: Mapping[str, Any]) -> str:
    """From a policy's saved content. The letter keeps a spreadsheet from reading a number."""
    deciding = json.dumps([content.get(name) for name in _DECIDING])
    return f"p{hashlib.sha256(deciding.encode()).hexdigest()[:11]}"
