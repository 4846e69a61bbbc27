"""The commands in a lab of 10,000 models and 100,000 layer rows.

One real experiment of ten layers is computed, and its rows are copied under other ids.
"""

from collections.abc import Iterator
from pathlib import Path

import yaml
from skimage import data, io

import texsel
from benchmarks.timing import Inputs, row
from texsel import tables
from texsel.db import session
from texsel.digests import content_id
from texsel.lab.lineage import Lineage

EXPERIMENTS, ARMS = 100, 100
OF_A_MODEL = "model_id readout_id probe_id measurement_id stats_id modulation_probe modulation_id"
COMMANDS = {
    "`status`": ["status"],
    "A mean by layer, over every row of `layer_stats`": [
        "sql",
        "SELECT layer, avg(pmi), count(*) FROM layer_stats GROUP BY layer",
    ],
    "One experiment's `layer_stats`, joined to `factors`": [
        "sql",
        "SELECT number, layer, pmi FROM layer_stats JOIN factors "
        "USING (owner, experiment, revision, arm) WHERE experiment = 'copy 7'",
    ],
    "`work`, with nothing to do": ["work"],
    "`retract`, as a preview": ["retract", "copy 7"],
}


def one_experiment(folder: Path) -> None:
    for name in "brick", "grass":
        (folder / "textures" / name).mkdir(parents=True)
        io.imsave(folder / "textures" / name / "1.png", getattr(data, name)()[:64, :64])
    layers = [f"layer{stage}.0.act{n}" for stage in (1, 2, 3, 4) for n in (1, 2)]
    experiment = {
        "name": "original",
        "images": {"textures": {"path": "textures"}},
        "stimuli": {"pairs": {"use": "texture_pairs", "images": "textures", "size": 64}},
        "models": {
            "net": {"use": "timm", "name": "resnet10t", "weights": "random", "seed": "$seed"}
            | {"input_size": 64, "layers": ["act1", "maxpool", *layers]}
        },
        "sweep": {"seed": [0]},
        "measure": {"modulation": {"stimuli": "pairs", "shuffles": 100}},
    }
    (folder / "original.yaml").write_text(yaml.safe_dump(experiment))
    texsel.populate(texsel.submit(folder / "original.yaml"))


def multiply() -> None:
    names = [f"copy {number}" for number in range(EXPERIMENTS)]
    owner, connection = tables.base.user(), session.current().connection
    experiments = [f"SELECT '{n}' AS name, '{content_id(owner, n)}' AS id" for n in names]
    changes = {"experiment_id": "id", "experiment": "name", "arm_count": str(ARMS)}
    changes |= {"arm_number": "n", "arm": "concat('seed=', n)"}
    changes |= {each: f"md5(concat({each}, id, n))" for each in OF_A_MODEL.split()}
    for table in Lineage().tables.values():
        if (columns := set(table.heading.names)) & {"model_id", "experiment_id"}:
            arms = range(1, ARMS + 1) if columns & {"model_id", "arm_number"} else [1]
            values = (changes.get(each, f"t.{each}") for each in table.heading.names)
            connection.query(
                f"INSERT INTO {table.full_table_name} "
                f"SELECT {', '.join(values)} "
                f"FROM {table.full_table_name} t, ({' UNION '.join(experiments)}) e, "
                f"({' UNION '.join(f'SELECT {n} AS n' for n in arms)}) a"
            )
            # A lab that grew over years has statistics, which both servers gather by themselves.
            mysql = connection.server.backend == "mysql"
            connection.query(f"ANALYZE {'TABLE' * mysql} {table.full_table_name}")


def rows(inputs: Inputs) -> Iterator[str]:
    for server, lab in {"Embedded": str(inputs.scratch / "lab"), "MySQL": inputs.mysql}.items():
        if lab:
            texsel.connect(lab, store := inputs.scratch / "store")
            one_experiment(inputs.scratch / server)
            multiply()
            assert (len(tables.Model()), len(tables.LayerStats())) == (10_001, 100_010)
            session.close()
            for what, arguments in COMMANDS.items():
                time = inputs.command("--lab", lab, "--store", store, *arguments)
                yield row(what, time, note=server)
