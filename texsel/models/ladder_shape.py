"""The shape of a ladder VAE, which planning needs without PyTorch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ladder:
    side: int  # of a patch
    latents: tuple[int, ...]
    encoder: tuple[int, ...]  # hidden units between one layer and the next, going up
    decoder: tuple[int, ...]
    noise: float  # the SD of a pixel about its reconstruction
