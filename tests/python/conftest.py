import pytest

import leakrank


@pytest.fixture
def device():
    """Noisy enough for ranks that differ between settings, and clear enough for no warning."""
    return leakrank.simulate("hw", 120, samples=48, noise=3, seed=5)
