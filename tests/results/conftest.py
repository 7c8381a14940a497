import matplotlib
import pytest
from matplotlib import pyplot

from tests.experiments.conftest import trained as trained
from tests.web.conftest import browser as browser

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")
