"""Run experiments from a script, with plain DataJoint: python populate.py FILE..."""

import sys

import texsel
from texsel.tables import COMPUTED, Layer, LayerStats, Model

texsel.connect()
for file in sys.argv[1:]:
    texsel.submit(file)
for table in COMPUTED:
    table.populate(display_progress=True)

results = (LayerStats * Layer * Model).proj("architecture", "weights_origin", "depth", "pmi")
frame = results.to_pandas(order_by=("model_id", "depth")).reset_index()
print(frame[["architecture", "weights_origin", "layer", "pmi"]].to_string(index=False))
