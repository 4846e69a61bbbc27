"""Spectrally matched (SM) noise."""

import numpy as np
from scipy import fft

from texsel.arrays import Array, like
from texsel.stimuli.batches import Seed, checked_images, checked_seeds, content_stream


def phase_randomize(images: Array, seed: Seed = 0) -> Array:
    """Noise with each image's Fourier amplitudes and mean, in its units and not clipped.

    `images` is (n, height, width), of any size, and `seed` is one integer or one per image.
    The result is float32, like the syntheses that it is compared with.
    """
    pixels = checked_images(images)
    seeds = checked_seeds(seed, len(pixels))
    matched = np.empty(pixels.shape, np.float32)
    for index, image in enumerate(pixels):
        noise = content_stream(seeds[index], "phases", image).standard_normal(image.shape)
        spectrum = fft.rfft2(image.astype(np.float64, order="C"))
        # The phases of real noise have the symmetry of a real image, so no power is lost.
        scrambled = np.abs(spectrum) * np.exp(1j * np.angle(fft.rfft2(noise)))
        scrambled[0, 0] = spectrum[0, 0]
        matched[index] = fft.irfft2(scrambled, image.shape)
    return like(matched, images)
