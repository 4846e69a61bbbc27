"""Ladder VAEs, pixels and simulated recordings as rows."""

from itertools import product

import numpy as np
import pytest

import texsel
from tests.samples import TEXTURES, experiment, tile, write_experiment, write_image
from texsel.errors import TexselError
from texsel.measures.macaque import macaque_modulation
from texsel.tables import LayerStats, Training, UnitResponse

CODING = {"stimuli": "pairs", "ways": 3, "comparisons": 4, "trials": 4, "patches": 2}
LADDER = {"use": "ladder_vae", "latents": [4, 2], "train": {"stimuli": "patches", "epochs": 2}}
PATCHES = {"use": "whitened_patches", "images": "photos", "count": 300}


def test_one_query_has_both_signatures_for_every_kind_of_model(lab, sql, cli, folder):
    models = experiment()["models"] | {
        "ladder": LADDER,
        "on textures": LADDER | {"train": {"stimuli": "cuts", "epochs": 1}},
        "pixels": {"use": "pixels", "patch": 16},
    }
    write_experiment(
        folder,
        models=models,
        stimuli__patches=PATCHES,
        stimuli__cuts={"use": "whitened_patches", "pairs": "pairs", "count": 300},
        measure__coding=CODING,
        analyses={
            "plane": {"use": "embedding", "models": "net"},
            "samples": {"use": "samples", "models": "on textures"},
        },
    )
    assert "variance ratio" in cli("run", "experiment.yaml")
    columns = "pmi, lifetime, family_decoding, identity_decoding, variance_ratio"
    rows = sql(f"SELECT layer, {columns} FROM layer_stats ORDER BY arm_number, depth")
    assert [row["layer"] for row in rows] == ["act1", "layer2", "z1", "z2", "z1", "z2", "pixels"]
    assert all(value is not None for row in rows for value in row.values())
    assert rows[-1]["identity_decoding"] == 1
    latents = sql("SELECT layer, kl, elbo FROM latents WHERE model = 'ladder'")
    assert sorted(row["layer"] for row in latents) == ["z1"] * 4 + ["z2"] * 2
    last = (Training.Epoch & {"epoch": 2}).fetch1("held_out_loss")
    assert latents[0]["elbo"] == pytest.approx(-last, rel=0.1)
    drawn = {path.stem for path in folder.glob("tiny-report/figures/*.png")}
    assert drawn >= {"decoding", "latents", "patches", "embedding", "samples"}
    (UnitResponse & (texsel.tables.Probe & {"probe_method": "trial_responses"})).delete(
        prompt=False
    )
    assert not LayerStats()


def test_another_noise_model_runs_no_network_and_texture_options_no_photographs(lab, folder):
    texsel.populate(texsel.submit(write_experiment(folder, measure__coding=CODING)))
    noisier = write_experiment(folder, measure__coding=CODING | {"spikes": 1, "population": 5})
    assert texsel.plan(noisier).new == texsel.plan(noisier).tables["LayerStats"].new == 2
    planned = texsel.plan(write_experiment(folder, models__net__aperture=True))
    assert (planned.tables["ModulationIndex"].new, planned.tables["Sparseness"].new) == (1, 0)


def test_labelled_arrays_are_decoded_from_their_pixels(lab, sql, folder):
    labels = np.arange(24) % 3
    images = np.random.default_rng(0).integers(100, size=(24, 16, 16), dtype=np.uint8)
    images[np.arange(24), 5 * labels] += 150
    np.savez(folder / "digits.npz", images=images, labels=labels)
    file = write_experiment(
        folder,
        images={"digits": {"path": "digits.npz"}},
        stimuli={"digits": {"use": "labelled_photographs", "images": "digits"}},
        models={"pixels": {"use": "pixels", "input_size": 16}},
        measure={"coding": CODING | {"stimuli": "digits", "population": 256, "spikes": 100}},
    )
    texsel.populate(texsel.submit(file))
    (row,) = sql("SELECT family_decoding, units, pmi FROM layer_stats")
    assert row == {"family_decoding": 1, "units": 512, "pmi": None}
    assert "Identity and family" in texsel.write_report().read_text()


def test_simulated_neurons_give_their_known_answers(lab, sql, cli, tmp_path):
    """Simulated V2 has macaque V2's index for each family. Simulated V1 codes each image."""
    rng, macaque = np.random.default_rng(0), dict(list(macaque_modulation().items())[::3])
    lines = ["neuron,area,stimulus,trial,count"]
    for i, (number, means) in enumerate(macaque.items()):
        write_image(tmp_path / f"freeman/im-{number}.png", tile(TEXTURES[i % 3], i))
        by_family, by_image = rng.uniform(200, 600, 12), rng.uniform(200, 600, (4, 12))
        for sample, (kind, sign), neuron, trial in product(
            range(4), [("cm", 1), ("sm", -1)], range(12), range(20)
        ):
            rates = {
                "V1": by_image[sample, neuron],
                "V2": by_family[neuron] * (1 + sign * means["v2"]),
            }
            stimulus = f"im-{number}-seed0-{sample + 1}-{kind}"
            lines += [f"{neuron},{a},{stimulus},{trial},{rng.poisson(r)}" for a, r in rates.items()]
    (tmp_path / "spikes.csv").write_text("\n".join(lines))
    file = write_experiment(
        tmp_path,
        images={"textures": {"path": "freeman", "families": "files"}},
        stimuli={"pairs": experiment()["stimuli"]["pairs"] | {"samples": 4}},
        models={"simulated": {"use": "recordings", "path": "spikes.csv"}},
        measure__sparseness=None,
        measure__coding={"stimuli": "pairs", "comparisons": 20},
        analyses={"like": {"use": "macaque", "search": True}},
    )
    cli("run", file)
    v1, v2 = sql("SELECT * FROM layer_stats ORDER BY depth")
    truth = np.mean([means["v2"] for means in macaque.values()])
    assert [v1["pmi"], v2["pmi"], v2["family_mean_index"]] == pytest.approx(
        [0, truth, truth], abs=0.005
    )
    assert min(v1["identity_decoding"], v2["family_decoding"]) > 0.99
    assert [v1["family_decoding"], v2["identity_decoding"]] == pytest.approx([0.25, 0.25], abs=0.12)
    assert v1["variance_ratio"] < 0.5 and v2["variance_ratio"] > 20
    (best,) = sql("SELECT * FROM findings WHERE term = 'v2' AND subject LIKE '%V2%'")
    assert best["estimate"] == pytest.approx(1) and best["p"] == pytest.approx(2 / 120, abs=0.005)
    assert (tmp_path / "tiny-report/figures/macaque.png").exists()

    cli("synth", "freeman", "--size", 32, "--scales", 2, "--neighborhood", 3, "--samples", 4)
    written = {path.stem for path in tmp_path.glob("stimuli/*.png")}
    assert written == {line.split(",")[2] for line in lines[1:]}
    (tmp_path / "spikes.csv").write_text("Simulated\n" + "\n".join(lines).upper().replace(",", ";"))
    assert texsel.plan(file).new == 0
    (tmp_path / "spikes.csv").write_text("\n".join([*lines[:5], "0,V1,im-1-seed0-1-cm,0,3"]))
    with pytest.raises(TexselError, match="row 6: the set has no stimulus"):
        texsel.plan(file)
