"""The part of the experiment language that declares models and their training."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from texsel.spec.fields import (
    Count,
    FilePath,
    LayerName,
    Modules,
    Name,
    Rate,
    Section,
    Seed,
    Side,
    Small,
    whole,
)
from texsel.spec.plugin_language import Plugged, or_plugin


class Training(Section):
    """Supervised training, from random weights."""

    stimuli: Name
    """The name of labelled photographs, or of pairs whose SM images are labelled by family."""
    size: Side | None = None
    """Pixels on a side of the training input. Default: the network's usual size."""
    epochs: Count = 30
    """Passes over the training images."""
    batch_size: Count = 64
    """Images in each step."""
    optimizer: Literal["adamw", "sgd"] = "adamw"
    """`sgd` has a momentum of 0.9."""
    learning_rate: Rate | None = None
    """Its peak. Default: 0.0005 for `adamw`, 0.01 for `sgd`."""
    weight_decay: Rate | None = None
    """Default: 0.05 for `adamw`, 0.0005 for `sgd`."""
    penalty: dict[Name, Rate] | None = None
    """The activity penalty's lambda (Eq. 4), by layer or module, as in `{LAYER4: 1e-4}`."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """Of the training's products."""
    stop_after: Annotated[int, *whole(0, 100_000)] | None = None
    """Take the weights as they are after so many of those epochs."""


class Threshold(Section):
    """Make layers sparser without training. The layers above receive the thresholded responses."""

    layers: Modules
    """Default layers, or modules."""
    non_firing: Annotated[Rate, Field(lt=1)]
    """The share of each channel's responses to photographs to silence. 0 is no threshold."""


class DictionaryTraining(Section):
    """Learning a dictionary for each layer in turn."""

    stimuli: Name
    """The name of photographs, or of pairs whose SM images are used."""
    size: Side = 224
    """Pixels on a side of the training input."""
    patches: Count = 200
    """Patches from each image, for each layer and epoch; at most one for each position."""
    epochs: Count = 1
    """Passes over the training images, for each layer."""


class Model(Section):
    seed: Seed = 0
    """Seeds random weights and training, and is otherwise ignored."""
    input_size: Side | None = None
    """Pixels on a side of the input. Default: the size that the model was trained at."""
    layers: Modules | Annotated[dict[LayerName, Modules], Field(min_length=1)] | None = None
    """Modules to read, or a mapping from a layer's name to the modules that it pools."""
    split: bool = False
    """Make every map of those layers a layer of its own, as in Figure S1."""
    stimulus_size: Side | None = None
    """Pixels on a side of a texture, centred on mean grey. Default: it fills the input."""
    aperture: bool = False
    """Show each texture in a disc with a raised-cosine edge."""
    equalise: bool | None = None
    """Give every texture one contrast. Default: only for a model that takes patches."""
    central: Annotated[Rate, Field(gt=0, le=1)] = 1
    """Read only this middle share of each map's height and width."""
    threshold: Threshold | None = None
    """Raise the thresholds of some layers."""


class Classifier(Model):
    weights: FilePath | None = None
    """`pretrained` (the default), `random` or a file. With `train`, the default is `trained`."""
    classes: Count | None = None
    """The classifier's width, for a file of weights that was trained on other classes."""
    train: Training | None = None
    """How to train it."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """Of the products while responses are measured. `bfloat16` is faster on recent processors."""


class LibraryNetwork(Classifier):
    """A network from timm or torchvision."""

    use: Literal["timm", "torchvision"]
    name: Name
    """The library's name for it, such as `resnet18.a1_in1k` or `vgg19`."""


class PaperNetwork(Classifier):
    """One of the networks of Zhuang et al. Its pretrained weights are MatConvNet's."""

    use: Literal["alexnet", "vgg16", "vgg19", "smcnn"]
    activation: Literal["relu", "sigmoid"] = "relu"
    """The nonlinearity after each convolution."""
    batch_norm: bool = False
    """Batch normalisation after each convolution."""
    two_paths: Small | None = None
    """Split this layer and the next into the sets a, b and c of Figure 10."""


class PluginModel(Classifier, Plugged):
    """A function of yours that returns a module, or `gabor`. It keeps the weights that it gets."""

    use: Literal["plugin"]


class Shmax(Model):
    """Sparse HMAX: AlexNet's geometry, with sparse coding in place of convolution."""

    use: Literal["shmax"]
    train: DictionaryTraining
    """What to learn the dictionaries from."""
    penalty: Annotated[
        list[Annotated[Rate, Field(gt=0, lt=1)]], Field(min_length=1, max_length=5)
    ] = [0.15, 0.15, 0.1, 0.1, 0.1]  # noqa: RUF012
    """Lambda (Eq. 1) for each layer, from the bottom. A shorter list makes fewer layers."""
    weights: ClassVar[str] = "trained"  # random atoms never reach lambda above the first layer
    colour: bool = False
    """Take colour input, not grey."""
    two_paths: Small | None = None
    """Split this layer and the next into the sets a, b and c of Figure 10."""


class PatchTraining(Section):
    """Maximising the evidence lower bound (ELBO), with Adam."""

    stimuli: Name
    """The name of whitened patches, which also set the size of the input."""
    epochs: Count = 60
    """Passes over the patches."""
    warm_up: Annotated[int, *whole(0, 100_000)] = 10
    """Epochs over which the weight of the KL term rises from 0 to 1."""
    batch_size: Annotated[int, *whole(4, 100_000)] = 256
    """Patches in each step."""
    learning_rate: Rate = 0.001
    """Constant."""


_Widths = Annotated[list[Annotated[int, *whole(1, 4096)]], Field(max_length=8)]


class LadderVae(Model):
    """The ladder variational autoencoder of Bányai et al. Its layers are z1, z2 and so on."""

    use: Literal["ladder_vae"]
    train: PatchTraining
    """What to learn from."""
    latents: Annotated[_Widths, Field(min_length=1)] = [20, 5]  # noqa: RUF012
    """Units in each layer, from the bottom."""
    encoder: _Widths = [32, 32]  # noqa: RUF012
    """Hidden layers on the way up from one layer to the next. With none, that step is linear."""
    decoder: _Widths = [32, 32]  # noqa: RUF012
    """The same, on the way down."""
    noise: Annotated[Rate, Field(ge=1e-4, le=100)] = 0.1
    """The SD of a pixel about its reconstruction."""
    weights: Literal["trained", "random"] = "trained"
    """`random` is the untrained control."""


class Pixels(Model):
    """The control with no model: one layer, which is the grey input itself, by default 32x32."""

    use: Literal["pixels"]
    patch: Side | None = None
    """Take whitened patches of this size, as a ladder VAE does."""
    weights: ClassVar[str] = "random"
    train: ClassVar[None] = None


class Recordings(Section):
    """Spike counts that you recorded. Each area is a layer."""

    use: Literal["recordings"]
    path: FilePath
    """A CSV file with the columns neuron, area, stimulus, trial and count, or an `.npz` file."""
    layers: Modules | None = None
    """The areas to read, from the lowest. Default: all."""
    manifest: FilePath | None = None
    """The manifest that `texsel synth` wrote, if the file gives stimuli by their numbers there."""
    train: ClassVar[None] = None


Computable = LibraryNetwork | PaperNetwork | PluginModel | Shmax | LadderVae | Pixels
_Models = Computable | Recordings
AnyModel = Annotated[_Models, Field(discriminator="use"), or_plugin("models", _Models)]
