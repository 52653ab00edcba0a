"""DuckDB and Polars, which share no code with pyarrow, find nothing changed in a corrected file but its labels."""

import datetime
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import psi_exact
from psi_exact.tables.verified import fingerprint

pytestmark = pytest.mark.filterwarnings("ignore::psi_exact.base.notes.Note")
OLD, NEW = [*"12121"], [*"22112"]
FAR = datetime.datetime(9999, 12, 31)


def by_pyarrow(kind, make=str, **options):
    def save(path, labels):
        table = {
            "x": [1, 2, 1, 2, 2],
            "until": pa.array([FAR, None, FAR, datetime.datetime(2020, 1, 1, 0, 0, 0, 5), FAR], pa.timestamp("us")),
            "pairs": pa.array([[("k", 1)]] * 5, pa.map_(pa.string(), pa.int8())),
            "label": pa.array(list(map(make, labels)), kind),
            "price": pa.array([Decimal("1.25")] * 5, pa.decimal128(5, 2)),
        }
        parquet.write_table(pa.table(table), path, 2, **options)

    return save


def by_duckdb(path, labels):
    rows = ", ".join(f"({k}, {label})" for k, label in enumerate(labels))
    duckdb.sql(
        f"""copy (select k % 2 as x, 1.25::decimal(4, 2) as price, 1.5::decimal(30, 1) as large,
        interval 3 month as wait,
        '00000000-0000-0000-0000-000000000001'::uuid as key, '{{}}'::json as document, time '01:02:03' as clock,
        {{'a': [k], 'b': 'c'}} as nested, label::utinyint as label from (values {rows}) as t(k, label)) to '{path}'"""
    )


SAVERS = {
    "Spark": by_pyarrow(pa.string(), flavor="spark", store_schema=False, store_decimal_as_integer=True),
    "decimal labels": by_pyarrow(pa.decimal128(3, 0), Decimal, store_decimal_as_integer=True),
    "indexed, version 2 pages": by_pyarrow(pa.uint64(), int, write_page_index=True, data_page_version="2.0"),
    "old lists": by_pyarrow(pa.list_(pa.int8()), lambda label: [int(label)], use_compliant_nested_type=False),
    "DuckDB": by_duckdb,
    "Polars": lambda path, labels: (
        pl.DataFrame({"x": [1, 2, 1, 2, 2], "label": labels}).cast({"label": pl.Enum(["1", "2"])}).write_parquet(path)
    ),
}
if int(pa.__version__.split(".")[0]) >= 21:
    SAVERS["string views"] = by_pyarrow(pa.string_view())


@pytest.mark.parametrize("kind", SAVERS)
def test_only_the_labels_change(kind, tmp_path):
    old, ours, theirs = (tmp_path / f"{name}.parquet" for name in ("old", "ours", "theirs"))
    SAVERS[kind](old, OLD)
    SAVERS[kind](theirs, NEW)
    train = psi_exact.read_tables(old, label="label").train
    psi_exact.write_corrected(train, [train.y[OLD.index(label)] for label in NEW], ours)
    for query in ("select t::varchar from '{}' t", "select * exclude (file_name) from parquet_schema('{}')"):
        assert duckdb.sql(query.format(ours)).fetchall() == duckdb.sql(query.format(theirs)).fetchall()
    assert duckdb.sql(f"select count(*) from '{ours}' where label::varchar like '%2%'").fetchall() == [(3,)]
    if kind != "DuckDB":  # Polars has no type for its intervals
        assert (
            pl.read_parquet(ours, columns=["x", "label"]).rows()
            == pl.read_parquet(theirs, columns=["x", "label"]).rows()
        )


@pytest.mark.parametrize("kind", SAVERS)
def test_a_dropped_row_changes_no_other_value_or_type(kind, tmp_path):
    SAVERS[kind](old := tmp_path / "old.parquet", OLD)
    train, ours = psi_exact.read_tables(old, label="label").train, tmp_path / "ours.parquet"
    labels = [*train.y[:2], psi_exact.DROP, *train.y[3:]]
    if kind == "DuckDB":  # pyarrow cannot store two columns of decimals in different ways
        with pytest.raises(psi_exact.InputError, match="without changing how its column"):
            psi_exact.write_corrected(train, labels, ours)
        return
    psi_exact.write_corrected(train, labels, ours)
    rows, schema = "select t::varchar from '{}' t", "select * exclude (file_name) from parquet_schema('{}')"
    before = duckdb.sql(rows.format(old)).fetchall()
    assert duckdb.sql(rows.format(ours)).fetchall() == before[:2] + before[3:]
    assert duckdb.sql(schema.format(ours)).fetchall() == duckdb.sql(schema.format(old)).fetchall()


def test_sparks_far_dates_are_read_right_and_saved_fingerprints_still_match(tmp_path):
    SAVERS["Spark"](path := tmp_path / "train.parquet", OLD)
    contents = psi_exact.read_tables(path, label="label").train.contents
    assert contents["until"][0] == "9999-12-31"
    assert fingerprint({"until": contents["until"][0]}) == fingerprint({"until": "1816-03-29 05:56:08.066277376"})
