"""Results as pandas and xarray objects."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from texsel import tables
from texsel.db import reading, session
from texsel.errors import InputError, suggest
from texsel.lab.opening import ensure_connected
from texsel.lab.results import view_rows
from texsel.lab.scope import find_experiment
from texsel.models.layers import read_shape
from texsel.tables.views import VIEWS

if TYPE_CHECKING:
    import xarray

_AXES = {1: ("unit",), 2: ("token", "channel"), 3: ("row", "column", "channel")}
_PER_UNIT = {
    tables.ModulationIndex: {"index": "unit_index", "family_mean_index": "unit_family_mean_index"},
    tables.Sparseness: {name: name for name in ("lifetime", "kurtosis", "non_firing")},
}


def sql(query: str) -> pd.DataFrame:
    """One read-only statement."""
    ensure_connected()
    columns, rows = reading.read_only(session.current(), query)
    return pd.DataFrame.from_records(rows, columns=columns, coerce_float=True)


def results(
    experiment: str | None = None,
    view: str = "layer_stats",
    *,
    owner: str | None = None,
    revision: int | None = None,
) -> pd.DataFrame:
    """An experiment's rows of a view, in order, with a column for each swept variable."""
    ensure_connected()
    if view not in VIEWS:
        raise InputError(f"There is no view '{view}'. {suggest(view, VIEWS)}")
    key = find_experiment(experiment, owner, revision)
    if not (rows := view_rows(view, key)):
        return sql(f"SELECT * FROM {view} WHERE 1 = 0")
    frame = pd.DataFrame(rows)
    frame = frame.astype({name: float for name in frame if frame[name].isna().all()})
    factors = pd.DataFrame(view_rows("factors", key) if "arm_number" in frame else ())
    for name, own in factors.groupby("factor") if len(factors) else ():
        values = own.set_index("arm")["number" if own["number"].notna().all() else "value"]
        frame[f"swept_{name}" if name in frame else name] = frame["arm"].map(values)
    return frame.astype({"signed_layer": bool} if "signed_layer" in frame else {})


def unit_arrays(
    experiment: str | None = None,
    sublayer: str | None = None,
    arm: int | str = 1,
    *,
    owner: str | None = None,
    revision: int | None = None,
) -> "xarray.Dataset":
    """Every unit's modulation and sparseness in one sublayer, by default the highest.

    `arm` is an `arm_number` or a label. A signed sublayer has an axis `sign`. Silent units are NaN.
    """
    import xarray

    ensure_connected()
    arms = tables.Arm & find_experiment(experiment, owner, revision)
    listed = arms.proj("arm").to_dicts()
    if len(found := [row for row in listed if arm in (row["arm_number"], row["arm"])]) != 1:
        raise InputError(f"Name one arm by its number, 1 to {len(listed)}, or by its own label.")
    key = (arms & {"arm_number": found[0]["arm_number"]}).proj("model_id", "readout_id", "stats_id")
    read = (tables.Layer * tables.Layer.Sublayer & key).to_dicts(
        order_by=("depth", "sublayer_order")
    )
    shapes = {row["sublayer"]: read_shape(row["shape"]) for row in read}
    if (name := sublayer or read[-1]["sublayer"]) not in shapes:
        raise InputError(f"That arm did not read '{name}'. {suggest(name, shapes)}")
    shape, variables = shapes[name], {}
    axes = _AXES.get(len(shape), tuple(f"axis_{n}" for n in range(len(shape))))
    for table, names in _PER_UNIT.items():
        for row in (table.Sublayer & (tables.StatsRequest.Input & key)).to_dicts():
            if row["sublayer"] == name:
                stored = row[f"{table.method}_arrays"].load()
                for ours, theirs in names.items():
                    halves = stored[theirs].reshape(-1, *shape)
                    signs = {"sign": np.array([1, -1])[: len(halves)]}
                    variables[ours] = xarray.DataArray(halves, signs, ("sign", *axes))
    if not variables:
        raise InputError("Neither modulation nor sparseness has been computed for that arm.")
    aligned = xarray.align(*variables.values(), join="outer")
    units = xarray.Dataset(dict(zip(variables, aligned, strict=True)), attrs={"sublayer": name})
    return (
        units.sortby("sign", False) if units.sizes["sign"] > 1 else units.squeeze("sign", drop=True)
    )
