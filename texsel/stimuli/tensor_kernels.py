"""The kernels that touch every sample, for tensors on a GPU.

Each has the name and the contract of a compiled one. Statistics are small, so they return to the
host as NumPy arrays, and all the algebra on them is shared.
"""

import numpy as np
import torch
from torch import Tensor

from texsel.arrays import like, to_numpy
from texsel.stimuli.kernels import TINY

rfft2, irfft2, fft2, ifft2 = (
    lambda planes, overwrite_x=False, name=name: getattr(torch.fft, name)(planes)
    for name in ("rfft2", "irfft2", "fft2", "ifft2")
)


def add_products(totals: Tensor, left: np.ndarray, right: Tensor) -> None:
    totals.baddbmm_(like(left, right), right)


def sandwich(stack: Tensor, left: np.ndarray, right: np.ndarray) -> Tensor:
    return like(left, stack) @ stack @ like(right, stack)


def covariance(first: Tensor, second: Tensor) -> np.ndarray:
    return to_numpy(first @ second.mT).astype(np.float64) / first.shape[2]


def centred_magnitudes(bands: Tensor) -> tuple[Tensor, np.ndarray]:
    means = (magnitudes := bands.abs()).mean(dim=2)
    return magnitudes - means[..., None], to_numpy(means)


def doubled_phase(bands: Tensor) -> Tensor:
    doubled = bands * bands / (bands.abs() + 1e-15)
    return torch.cat([-doubled.real, doubled.imag], dim=1)


def moments(images: Tensor) -> np.ndarray:
    pixels = images.flatten(1).double()
    return to_numpy(torch.stack([pixels.pow(k).mean(dim=1) for k in range(7)], dim=1))


def _power(spectra: Tensor) -> Tensor:
    return spectra.abs().square()


def _apply_power_gain(spectra: Tensor, gain: Tensor, step: float) -> None:
    spectra *= 1 - step + step * gain.abs().sqrt()


def magnitude_change(
    bands: Tensor, old: tuple[Tensor, np.ndarray], new: tuple[Tensor, np.ndarray], step: float
) -> Tensor:
    mean, shift = like(np.stack([old[1], new[1] - old[1]])[..., None], bands)
    move = step * (new[0] - old[0] + shift)
    return bands * (move / ((old[0] + mean).abs() + 1e-6 * mean + TINY)).clamp(min=-1)


def _apply_cubics(images: Tensor, cubics: np.ndarray) -> None:
    c0, c1, c2, c3 = like(cubics.T[..., None, None].copy(), images)
    images.copy_(c0 + images * (c1 + images * (c2 + images * c3)))


def _rows(gains: Tensor) -> tuple[Tensor, int]:
    """The vertical frequencies of a grid, without Nyquist's, and half its width."""
    _, height, width = gains.shape
    return torch.arange(1 - height // 2, height // 2, device=gains.device), width // 2


def _split(spectra: Tensor, gains: Tensor, phase: complex, planes: Tensor) -> None:
    rows, half = _rows(gains)
    positive = phase * spectra[:, None, rows, :half]
    negative = phase * spectra[:, None, -rows, 1 : half + 1].flip(-1).conj_physical()
    planes[:, :, rows, :half] = positive * gains[:, rows, :half]
    planes[:, :, rows, -half:] = negative * gains[:, rows, half:]


def _merge(spectra: Tensor, gains: Tensor, phase: complex, planes: Tensor) -> None:
    rows, half = _rows(gains)
    lines = (planes * gains).sum(dim=1)[:, rows]
    spectra[:, rows, :half] += phase.conjugate() * lines[..., :half]
    spectra[:, -rows, :half] += phase * lines.flip(-1).roll(1, -1)[..., :half].conj_physical()
