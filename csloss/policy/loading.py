"""From a saved folder to a policy."""

from csloss.files import PathLike
from csloss.policy import storage
from csloss.policy.content import fields_of
from csloss.policy.model import require_runtime
from csloss.policy.policy import Policy


def load(folder: PathLike) -> Policy:
    """Open a saved policy. It runs no code from the folder, and imports no training library."""
    require_runtime()
    content, graph = storage.read(folder)
    try:
        policy = Policy(**fields_of(content, graph))
        vars(policy)["fingerprint"] = content["fingerprint"]  # It outlives a change of format.
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise storage.damaged(folder, str(error).partition("\n")[0]) from error
    if policy.probe:
        policy.probe.check(policy.scorer.model)
    return policy
