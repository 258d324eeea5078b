"""How probes vary together in clutter, and templates that discount exactly that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from streamshape.arrays import Array, Image
from streamshape.model.types import CHANNELS, ORIENTATIONS
from streamshape.vision.features.probes import picture_probes

PERIOD = 48  # cells: clutter is modelled on a torus, twice as wide as any window
CELLS_PX = (5.0, 8.0)  # at which clutter is sampled
NOISE = 0.5  # of a probe's variance: what the object's own variation adds to it
COLOUR_NOISE = 0.3


@dataclass(frozen=True)
class Clutter:
    mean: Array  # (channels,)
    spectrum: Array  # complex (PERIOD, PERIOD / 2 + 1, channels, channels)

    @classmethod
    def measure(cls, pictures: list[Image], coloured: bool) -> "Clutter":
        channels = CHANNELS if coloured else ORIENTATIONS
        grids = [
            picture_probes(picture, cell)[:PERIOD, :PERIOD, :channels]
            for picture in pictures
            for cell in CELLS_PX
        ]
        cells = np.concatenate([grid.reshape(-1, channels) for grid in grids])
        mean = cells.mean(0)
        waves = np.stack([fft.rfft2(grid - mean, (PERIOD, PERIOD), axes=(0, 1)) for grid in grids], axis=3)
        covariance = fft.irfft2(waves @ waves.conj().swapaxes(2, 3), (PERIOD, PERIOD), axes=(0, 1)) / len(
            cells
        )
        # Long lags are mostly sampling noise. A Gaussian taper keeps the covariance positive.
        taper = np.exp(-0.5 * (fft.fftfreq(PERIOD, 1 / PERIOD) / (PERIOD / 5)) ** 2)
        return cls(mean, fft.rfft2(covariance * np.outer(taper, taper)[..., None, None], axes=(0, 1)))

    @cached_property
    def covariance(self) -> Array:
        """[dy, dx, a, b]: between channel a, and channel b at a place (dy, dx) before it."""
        return fft.irfft2(self.spectrum, (PERIOD, PERIOD), axes=(0, 1)).astype(np.float32)

    @cached_property
    def noise(self) -> Array:
        variance = np.diagonal(self.covariance[0, 0])
        return variance * np.where(np.arange(len(variance)) < ORIENTATIONS, NOISE, COLOUR_NOISE)

    @cached_property
    def _precision(self) -> Array:
        return np.linalg.inv(self.spectrum + np.diag(self.noise)).astype(np.complex64)

    def template(self, difference: Array) -> tuple[Array, float]:
        """Weights and bias of the linear discriminant for probes that exceed clutter's by `difference`."""
        rows, columns = difference.shape[:2]
        channels = len(self.mean)
        waves = fft.rfft2(difference[..., :channels], (PERIOD, PERIOD), axes=(0, 1))
        whitened = fft.irfft2((self._precision @ waves[..., None])[..., 0], (PERIOD, PERIOD), axes=(0, 1))
        weights = np.zeros((rows, columns, CHANNELS), np.float32)
        weights[..., :channels] = whitened[:rows, :columns]
        weights /= max(self._deviation(weights[..., :channels]), 1e-12)
        return weights, -float((weights[..., :channels] @ self.mean).sum())

    def sparse_template(self, difference: Array, count: int) -> tuple[Array, Array]:
        """The same with only `count` probes, chosen greedily: their row, column and channel, and weights."""
        rows, columns = difference.shape[:2]
        channels = len(self.mean)
        unexplained = difference[..., :channels].astype(np.float64).ravel()
        variance = np.tile(np.diagonal(self.covariance[0, 0]) + self.noise, rows * columns)
        factors, gains, chosen = np.zeros((count, len(variance))), np.zeros(count), np.zeros(count, int)
        lags = np.roll(self.covariance, (rows, columns), axis=(0, 1))
        for k in range(count):
            best = chosen[k] = (unexplained**2 / variance).argmax()
            y, x, channel = best // channels // columns, best // channels % columns, best % channels
            column = lags[rows - y : 2 * rows - y, columns - x : 2 * columns - x, :, channel].flatten()
            column[best] += self.noise[channel]
            factors[k] = (column - factors[:k, best] @ factors[:k]) / np.sqrt(variance[best])
            gains[k] = unexplained[best] / np.sqrt(variance[best])
            unexplained -= gains[k] * factors[k]
            variance = variance - factors[k] ** 2
            variance[best] = np.inf
        weights = np.linalg.solve(np.triu(factors[:, chosen]), gains)
        probes = np.column_stack(np.unravel_index(chosen, (rows, columns, channels)))
        dense = np.zeros((rows, columns, channels), np.float32)
        dense[tuple(probes.T)] = weights
        weights /= max(self._deviation(dense), 1e-12)
        return probes, weights

    def _deviation(self, weights: Array) -> float:
        waves = fft.rfft2(weights, (PERIOD, PERIOD), axes=(0, 1))
        spread = fft.irfft2((self.spectrum @ waves[..., None])[..., 0], (PERIOD, PERIOD), axes=(0, 1))
        return float(np.sqrt(max((spread[: weights.shape[0], : weights.shape[1]] * weights).sum(), 0)))
