import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nearkit

CALLS = {
    "KMeans": lambda rows, **options: nearkit.KMeans(4, random_state=0, **options).fit(rows).cluster_centers_,
    "nearest": lambda rows, **options: nearkit.nearest(rows, rows, k=3, **options)[1],
    "SearchIndex": lambda rows, **options: nearkit.SearchIndex(rows, **options).search(rows, k=3, **options)[1],
    "Assigner": lambda rows, **options: nearkit.Assigner(rows[:4], **options).run(rows),
    "interpolate": lambda rows, **options: nearkit.interpolate(rows[:, :2], rows[:, 2], size=(4, 4), **options),
    "kl_divergence": lambda rows, **options: nearkit.kl_divergence(rows, np.flip(rows), logits=True, **options).value,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CALLS)
def test_a_profile_from_the_tool_is_taken_and_changes_no_result(name, rows, tool, tmp_path):
    path = tmp_path / "profile"
    np.save(tmp_path / "rows.npy", rows)
    tool("tune", tmp_path / "rows.npy", "-k", 4, "--seconds", 0, "-o", path)
    path.write_text(path.read_text().removesuffix("end\n") + "block_bytes 16384\nquery_block_rows 48\nend\n")
    assert_array_equal(CALLS[name](rows, profile=path), CALLS[name](rows))


@pytest.mark.parametrize("name", CALLS)
def test_a_damaged_profile_is_ignored_with_a_warning(name, rows, tmp_path):
    path = tmp_path / "profile"
    path.write_text("nothing of the kind")
    with pytest.warns(UserWarning, match="it is not a profile"):
        result = CALLS[name](rows, profile=str(path))
    assert_array_equal(result, CALLS[name](rows))


@pytest.mark.parametrize("name", CALLS)
def test_neither_a_profile_nor_its_name_need_be_utf_8(name, rows, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    path.write_bytes(b"nearkit-profile \xff\n")
    with pytest.warns(UserWarning, match=r"caf\\xe9 is ignored: it has version \\xff"):
        result = CALLS[name](rows, profile=path)
    assert_array_equal(result, CALLS[name](rows))
