"""The version of each method, which is part of every id that it produces.

Raise one whenever a change alters its numbers: the next run then recomputes its descendants,
and workers of another version leave its jobs alone.
"""

VERSIONS = {
    "texture_pairs": 1,
    "noise_pairs": 1,
    "plugin_pairs": 1,
    "photographs": 1,
    "labelled_photographs": 1,
    "whitened_patches": 1,
    "timm": 1,
    "torchvision": 1,
    "paper": 1,
    "ladder_vae": 1,
    "pixels": 1,
    "recordings": 1,
    "plugin": 1,
    "supervised": 1,
    "dictionary": 1,
    "variational": 1,
    "pair_responses": 1,
    "photograph_responses": 1,
    "trial_responses": 1,
    "modulation": 1,
    "sparseness": 1,
    "coding": 1,
    "own": 1,
    "layer_stats": 2,
    "ranking": 2,
    "regression": 2,
    "sparseness_fit": 1,
    "tornado": 1,
    "accuracy": 1,
    "agreement": 1,
    "contrast": 2,
    "embedding": 1,
    "samples": 1,
    "macaque": 1,
    "trend": 1,
    "ablation": 1,
    "neurometric": 1,
}


def images_shown(probe_method: str, set_size: int) -> int:
    """A set's size counts pairs, of which only one method shows both images."""
    return set_size * (1 + (probe_method == "pair_responses"))
