"""Non-negative sparse coding, Eq. 1: min 1/2 |x - A s|^2 + lambda |s|_1 over s >= 0."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, pad

from texsel.arrays import Array, like, thread_count, to_floats, to_numpy
from texsel.devices import for_kernels, is_remote, portable
from texsel.errors import InputError
from texsel.models.stacks import Window

NORM_FLOOR = 0.2  # a fainter patch is not scaled up, so that flat patches stay silent
_TOLERANCE = {torch.float32: 1e-5, torch.float64: 1e-10}  # on the gradient, over the largest drive
STEPS_PER_ATOM = 2000
OVERSHOOT = 1.25  # of a correction, since similar atoms would soon call for another
or_on_gpu = portable(__package__)


def sparse_code(patches: Array, dictionary: Array, penalty: float) -> Array:
    """The codes (patches, atoms) that minimise Eq. 1. Each row is one patch, or one atom.

    >>> sparse_code([[1.0, -1.0]], [[1.0, 0.0], [0.0, 1.0]], 0.25)
    array([[0.75, 0.  ]])
    """
    x, atoms = to_floats(patches), to_floats(dictionary)
    if x.ndim != 2 or atoms.ndim != 2 or x.shape[1] != atoms.shape[1] or not atoms.size:
        raise InputError(
            f"patches are {x.shape} and the dictionary is {atoms.shape}. Give one patch, and one "
            "atom of the same length, in each row."
        )
    if not (np.isfinite(x).all() and np.isfinite(atoms).all() and 0 <= penalty < np.inf):
        raise InputError("Patches and atoms must be finite, and the penalty zero or more.")
    device = patches.device if is_remote(patches) else "cpu"
    rows, columns = (
        torch.from_numpy(np.require(each, x.dtype, ["C", "W"])).to(device) for each in (x, atoms)
    )
    return like(to_numpy(solve(inner(rows, columns), inner(columns, columns), penalty)), patches)


def inner(rows: Tensor, others: Tensor) -> Tensor:
    """`rows @ others.T`. On AMD's processors, a convolution takes under half the time."""
    if is_remote(rows) or rows.dtype != torch.float32 or not len(rows):
        return rows @ others.T
    line = rows[None, None].movedim(-1, 1)
    # A stride across one line changes nothing, but keeps torch from using the product after all.
    return conv2d(line, others[..., None, None], stride=(2, 1))[0, :, 0].T


def solve(drive: Tensor, gram: Tensor, penalty: float) -> Tensor:
    """The codes from each patch's inner products with the atoms, and the atoms' with each other."""
    slack = (drive - penalty).contiguous()
    codes, tolerance = torch.zeros_like(slack), _TOLERANCE[slack.dtype]
    parts = 1 if is_remote(slack) else min(thread_count(), 1 + len(slack) // 256)

    def descend(slacks: Tensor, own: Tensor) -> None:
        _descend(*map(for_kernels, (slacks, own, gram)), penalty, tolerance)

    if parts == 1:
        descend(slack, codes)
    else:
        with ThreadPoolExecutor(parts) as pool:
            list(pool.map(descend, slack.chunk(parts), codes.chunk(parts)))
    return codes


@or_on_gpu
@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _descend(
    slacks: np.ndarray, codes: np.ndarray, gram: np.ndarray, penalty: float, tolerance: float
) -> None:
    """Greedy coordinate descent: always take the one step that most violates optimality.

    A slack is minus the objective's gradient. At the optimum it is zero for an active atom, and at
    most zero for any other.
    """
    atoms, real = len(gram), gram.dtype.type
    reach = real(1) / np.diag(gram)
    floor, places = np.empty(atoms, gram.dtype), np.arange(atoms).astype(np.int32)
    low_bits, enough = np.int32(2 ** math.ceil(math.log2(atoms)) - 1), 0.0
    for patch in range(len(slacks)):
        slack, code = slacks[patch], codes[patch]
        atom, step, floor[:] = 0, real(0), 0  # a slack's floor is minus code times curvature
        for steps in range(STEPS_PER_ATOM * atoms):
            worst = np.int32(0)
            for other in range(atoms):
                slack[other] = left = slack[other] - step * gram[atom, other]
                worst = max(worst, _ranked(max(left, floor[other]), places[other], low_bits))
            atom = int(worst & low_bits)
            if steps == 0:  # when the worst atom is the one with the largest drive
                enough = tolerance * abs(slack[atom] + penalty)
            if abs(max(slack[atom], floor[atom])) <= enough:
                break
            boldness = real(OVERSHOOT if code[atom] else 1)
            step = max(boldness * slack[atom] * reach[atom], -code[atom])
            code[atom] += step
            floor[atom] = -code[atom] * gram[atom, atom]
        for other in range(atoms):  # a trace within the tolerance would count as a response
            if -floor[other] <= enough:
                code[other] = 0


@njit(cache=True, inline="always")
def _ranked(violation: float, place: np.int32, low_bits: np.int32) -> np.int32:
    """Non-negative floats order as their bits do, so one integer carries a size and its place."""
    return np.int32(np.float32(abs(violation)).view(np.int32) & ~low_bits | place)


class SparseCoding(nn.Module):
    """A layer of SHMAX: the code of the patch at every position, where a convolution would be.

    Each patch loses its mean and is scaled to unit norm, which is what gives lambda its meaning.
    """

    def __init__(self, channels: int, atoms: int, window: Window, penalty: float) -> None:
        super().__init__()
        self.window, self.penalty = window, penalty
        weight = torch.randn(atoms, channels, window.kernel, window.kernel)
        weight /= weight.square().sum(dim=(1, 2, 3), keepdim=True).sqrt()
        self.weight = nn.Parameter(weight, requires_grad=False)

    def extra_repr(self) -> str:
        return f"{tuple(self.weight.shape)}, {self.window}, penalty={self.penalty}"

    def forward(self, below: Tensor) -> Tensor:
        padded = pad(below, [self.window.padding] * 4)
        # An atom's product with a centred patch is the centred atom's product with the patch.
        centred = self.weight - self.weight.mean(dim=(1, 2, 3), keepdim=True)
        drive = conv2d(padded, centred, stride=self.window.stride) / self._norms(padded)
        atoms, drive = self.weight.flatten(1), drive.movedim(1, -1)
        codes = solve(drive.reshape(-1, len(atoms)), inner(atoms, atoms), self.penalty)
        return codes.view(drive.shape).movedim(-1, 1)

    def _norms(self, padded: Tensor) -> Tensor:
        """Of each centred patch. float64, since a bright, flat patch's moments nearly cancel."""
        values = padded.double()
        moments = torch.stack([values.mean(dim=1), values.square().mean(dim=1)], dim=1)
        mean, square = avg_pool2d(moments, self.window.kernel, self.window.stride).chunk(2, dim=1)
        energy = (square - mean**2) * self.weight[0].numel()
        return energy.clamp(min=NORM_FLOOR**2).sqrt().to(padded.dtype)

    def patches(self, below: Tensor, count: int, rng: np.random.Generator) -> Tensor:
        """Up to `count` random patches of each image, one to a row, scaled as `forward` does."""
        kernel, stride = self.window.kernel, self.window.stride
        windows = pad(below, [self.window.padding] * 4).unfold(2, kernel, stride)
        windows = windows.unfold(3, kernel, stride)
        images, _, height, width = windows.shape[:4]
        places = torch.from_numpy(rng.random((images, height * width)).argsort()[:, :count])
        chosen = windows[torch.arange(images)[:, None], :, places // width, places % width]
        rows = chosen.flatten(2).flatten(0, 1)
        rows = rows - rows.mean(dim=1, keepdim=True)
        return rows / rows.norm(dim=1, keepdim=True).clamp(min=NORM_FLOOR)
