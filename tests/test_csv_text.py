import numpy as np
import pandas as pd
import pytest

from farm.tables import csv_text


@pytest.mark.parametrize("header", [True, False])
def test_it_writes_what_pandas_does(header):
    random, count = np.random.default_rng(0), 2000
    numbers = random.normal(size=count) * 10.0 ** random.integers(-20, 20, count)
    numbers[:8] = 0, -0.0, np.nan, np.inf, -np.inf, 1, 1e-4, 1e16
    table = pd.DataFrame({"any": numbers, "round": numbers.round(2), "short": numbers.astype("f4")})
    table["whole"], table["flag"] = random.integers(-5, 5, count), numbers > 0
    table["text"] = random.choice(["a,b", '"q"', "x\ny", "", "é", "-3", None], count)
    table["mixed"] = [1, True, "x", None, -2.5e-9, [1, 2], np.nan, 1.0] * (count // 8)
    table["class"] = pd.Categorical(random.choice(["a", "b"], count))
    table["gaps"] = pd.array([1, None] * (count // 2), "Int64")
    table["none"] = None
    for own in (table, table[:0], table[1::3], table[["text"]], table[["any"]]):
        expected = own.to_csv(index=False, header=header, lineterminator="\n")
        assert csv_text(own, header=header) == expected
