import pytest

import csloss


@pytest.fixture
def quick(article_costs):
    """The linear model alone, which takes a moment."""
    return lambda table, **options: csloss.train(
        table, **{"target": "fraud", "model": "linear", **article_costs, **options}
    )
