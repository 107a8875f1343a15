"""One default AutoGluon fit, run by the Python that has it: it cannot share csloss's pandas.

Its argument is a folder with train.parquet, whose target is `label`, and test.parquet.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

folder = Path(sys.argv[1])
train, test = (pd.read_parquet(folder / f"{side}.parquet") for side in ("train", "test"))
predictor = TabularPredictor("label", eval_metric="log_loss", path=folder / "models", verbosity=0)
start = time.perf_counter()
predictor.fit(train)
result = {
    "seconds": time.perf_counter() - start,
    "models": predictor.model_names(),
    "proba": predictor.predict_proba(test)[1].tolist(),
}
(folder / "result.json").write_text(json.dumps(result))
