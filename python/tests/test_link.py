import numpy as np
import pandas as pd
import pytest
import sparring

OURS = {
    "code": ["007", "008", "009"],
    "name": ["Pellam Mills Ltd", "Oster Forge", "Wrenfield Inks"],
    "street": ["4 Tarn Road", "19 Quill Lane", None],
    "zip": [20417, 88310, 51902],
}
THEIRS = {
    "code": ["b1", "b2", "b3"],
    "Street": ["19 Quill Ln", "80 Dunby Close", "4 Tarn Rd"],
    "Name": ["OSTER FORGE", "Zephrine Optical", "Pellam Mills"],
    "zip": [88310.0, np.nan, 20417.0],
}


@pytest.mark.parametrize(
    "library", ["builtins.dict", "pandas.DataFrame", "polars.DataFrame", "pyarrow.table"]
)
def test_any_frame_gives_the_same_links(library, device):
    module, name = library.split(".")
    frame = getattr(pytest.importorskip(module), name)
    found = sparring.link(frame(OURS), frame(THEIRS), id="code", device=device)
    assert list(found) == ["left_row", "left_id", "right_row", "right_id", "similarity"]
    assert (list(found["left_id"]), list(found["right_id"])) == (["007", "008"], ["b3", "b1"])
    assert list(found.weights) == ["name", "street", "zip"]
    assert sum(found.weights.values()) == pytest.approx(1)
    plain = sparring.link(OURS, THEIRS, id="code", device="cpu")
    np.testing.assert_array_equal(found["similarity"], plain["similarity"])


def test_one_table_is_grouped_by_position(device):
    together = pd.concat([pd.DataFrame(OURS), pd.DataFrame(THEIRS).rename(columns=str.lower)])
    found = sparring.link(together, id="code", device=device)
    assert found["group"].tolist() == [0, 1, 2, 1, 4, 0]
    assert list(sparring.link(together, columns="name", device=device)) == ["row", "group"]


def test_the_options_have_their_effect():
    left = {"payer": ["Oster Forge", "oster forge.", "Pellam Mills Ltd"]}
    options = {"columns": {"payer": "name"}, "many": True}
    assert sparring.link(left, THEIRS, **options)["right_row"].tolist() == [0, 0, 2]
    strict = sparring.link(left, THEIRS, min_similarity=1, **options)
    assert (strict["left_row"].tolist(), strict.cut) == ([0, 1], 1)


def test_bad_tables_are_refused():
    with pytest.raises(ValueError, match="no column in common"):
        sparring.link(OURS, {"title": ["a"]})
    with pytest.raises(ValueError, match="right: rows 0 and 1"):
        sparring.link(OURS, {"code": [1, 1], "name": ["a", "b"]}, id="code")
    with pytest.raises(ValueError, match="more than one column"):
        sparring.link(pd.DataFrame([["a", "b"]], columns=["name", "name"]))
    with pytest.raises(TypeError, match="data frame"):
        sparring.link(["a", "b"])
