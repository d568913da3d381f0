"""Whatever a file holds, a reader gives a value or an error that says why not."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aocones import AOConesError
from aocones.formats.points.reading import read_points
from aocones.manifest.dates import parse_dates, visit_numbers
from aocones.manifest.locations import eccentricity_in
from aocones.manifest.reading import read_manifest
from aocones.manifest.scales import read_scale_table

WORDS = 'image x y um_per_px px_per_degree al page a.tif # 1 0,5 2.5 -3 1e999 nan mm 2/3/2024 " \0 µ'.split()  # noqa: SIM905
tables = st.lists(st.sampled_from([*WORDS, *",,;;\t \n\n"]), max_size=30).map("".join)


@settings(max_examples=400)
@given(tables)
def test_a_reader_fails_only_on_purpose_and_gives_only_finite_numbers(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_text(text, "utf-8")
    for read in (
        lambda: read_points(path, (50, 50), 0),
        lambda: [entry.scale.um_per_px for entry in read_manifest(path) if entry.scale],
        lambda: [scale.um_per_px for _, scale in read_scale_table(path).rows],
        lambda: [place[0].um(None) for place in [eccentricity_in({"eccentricity": text})] if place],
        lambda: [day.toordinal() for day in parse_dates([text])],
        lambda: len(visit_numbers([text])),
    ):
        with suppress(AOConesError):
            assert np.isfinite(read()).all()


@pytest.mark.parametrize(
    ("delimiter", "decimal", "tail"), [(",", ".", ""), (";", ",", ""), ("\t", ".", "\t\n\n"), (",", ".", "#del,1,1\n")]
)
def test_a_long_points_file_reads_as_a_short_one_does(tmp_path, delimiter, decimal, tail):
    xy = np.random.default_rng(0).uniform(0, 99, (30_000, 2)).round(2)
    rows = "".join(f"{y}{delimiter}{x}\n".replace(".", decimal) for x, y in xy)
    (tmp_path / "a.csv").write_text(f"Cones\n\nY{delimiter}X\n{rows}{tail}")
    np.testing.assert_array_equal(read_points(tmp_path / "a.csv", (100, 100)), xy)


@pytest.mark.parametrize("read", [read_manifest, read_scale_table, lambda path: read_points(path, None)])
def test_a_table_past_its_limit_is_refused_unread(tmp_path, read):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(500_000_000)
    with pytest.raises(AOConesError, match="over the limit"):
        read(tmp_path / "a.csv")
