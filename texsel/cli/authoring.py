"""The commands that help to write an experiment."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from texsel.cli.options import named_values

app = typer.Typer()
Options = Annotated[
    list[str] | None, Option("--option", metavar="NAME=VALUE", help="An argument of a plugin.")
]
_PAPERS = "alexnet", "vgg16", "vgg19", "smcnn", "shmax"
_FROM_THE_EXPERIMENT = {
    "ladder_vae": "z1, z2 and so on, one for each of its 'latents'",
    "pixels": "only 'pixels', its input",
    "recordings": "the areas in its file",
}


@app.command()
def init(folder: Annotated[Path, Argument(help="Where your images are.")] = Path()) -> None:
    """Write a first experiment for the images in a folder."""
    from texsel.starter import write_starter

    file = write_starter(folder)
    print(f"{file.read_text(encoding='utf-8')}\nWrote that to {file}. Next: texsel run {file}")


@app.command()
def layers(
    model: Annotated[str, Argument(help="A timm name, one of the paper's networks, or a plugin.")],
    library: Annotated[Literal["timm", "torchvision"] | None, Option(help="Of that name.")] = None,
    size: Annotated[int | None, Option(min=16, max=2048, help="Default: its usual input.")] = None,
    every: Annotated[bool, Option("--all", help="Not only the default layers.")] = False,
    options: Options = None,
) -> None:
    """List a model's layers, with their shapes, signs and receptive fields."""
    if model in _FROM_THE_EXPERIMENT:
        print(f"The layers of {model} are {_FROM_THE_EXPERIMENT[model]}.")
        return
    from texsel import progress
    from texsel.models import Network, survey
    from texsel.models.layers import write_shape
    from texsel.models.outlines import Outlines
    from texsel.models.stacks import Variant
    from texsel.plugins import Plugin, is_plugin
    from texsel.report.tabular import print_records

    if is_plugin("models", model) and not library:
        plugin = Plugin.choose("models", model, named_values(options, "--option"), Path(), [])
        network = Network("plugin", plugin.function, plugin=plugin)
    elif model in _PAPERS and not library:
        variant = Variant(channels=1, penalties=(0.1,) * 5) if model == "shmax" else Variant()
        network = Network("paper", model, None, variant)
    else:
        network = Network(library or "timm", model)
    shown = replace(network.presentation(), input_size=size or network.presentation().input_size)
    outline, built = Outlines().of(network, shown), network.random(0)
    layer_of = {each: name for name, members in outline.defaults.items() for each in members}
    listed = outline.traced if every or not layer_of else list(layer_of)
    signed = survey.signed(built, listed, shown.input_shape)
    fields = {each.name: outline.receptive_fields.get(each.module) for each in listed}
    if not outline.receptive_fields:
        with progress.bar("Receptive fields", shown.input_size, "row") as bar:
            fields |= survey.receptive_fields(built, listed, shown.input_shape, bar.update)
    print_records(
        [
            {"default layer": layer_of.get(each), "name": each.name}
            | {
                "shape": write_shape(each.shape),
                "signed": "yes" if each.name in signed else "no",
            }
            | {"receptive field": fields[each.name]}
            for each in listed
        ]
    )
    if network.plugin and len(signed) == len(listed):
        print(survey.ONLY_MODULES)
    if not outline.receptive_fields:
        print(f"Fields are of central units, within the input's {shown.input_size} pixels.")


@app.command()
def check(
    plugin: Annotated[str, Argument(help="module:function, or an installed plugin's name.")],
    options: Options = None,
) -> None:
    """Test that a model, a kind of stimulus or a measure of yours keeps its contract."""
    from texsel import contracts

    for shown in contracts.check(plugin, named_values(options, "--option")):
        print(f"ok  {shown}", flush=True)
