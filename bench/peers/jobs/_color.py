"""How far apart two pictures are."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float64]

_TO_XYZ = np.array(
    [[0.4124564, 0.3575761, 0.1804375], [0.2126729, 0.7151522, 0.0721750], [0.0193339, 0.1191920, 0.9503041]]
)


def psnr(a: Pixels, b: Pixels) -> float:
    return float(10 * np.log10(255**2 / np.mean((a.astype(np.int32) - b) ** 2)))


def _lab(packed: NDArray[np.int64]) -> Floats:
    coded = np.arange(256) / 255
    light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    t = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)) @ np.array(
        [light[packed >> shift & 255] for shift in (0, 8, 16)]
    )
    x, y, z = np.where(t > 216 / 24389, np.cbrt(t), t * 841 / 108 + 4 / 29)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def ciede2000(first: Floats, second: Floats) -> Floats:
    """Of colours whose first axis is L, a and b. Angles are in degrees."""

    def vividness(chroma: Floats) -> Floats:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    def cos(angle: Floats) -> Floats:
        return np.cos(np.radians(angle))

    (l1, a1, b1), (l2, a2, b2) = first, second
    stretch = 1.5 - vividness((np.hypot(a1, b1) + np.hypot(a2, b2)) / 2) / 2
    c1, c2 = np.hypot(a1 * stretch, b1), np.hypot(a2 * stretch, b2)
    h1, h2 = (np.degrees(np.arctan2(b, a * stretch)) for a, b in ((a1, b1), (a2, b2)))
    turn = (h2 - h1 + 180) % 360 - 180
    hue, chroma, from_grey = (h1 + turn / 2) % 360, (c1 + c2) / 2, ((l1 + l2) / 2 - 50) ** 2
    t = 1 - 0.17 * cos(hue - 30) + 0.24 * cos(2 * hue) + 0.32 * cos(3 * hue + 6) - 0.2 * cos(4 * hue - 63)
    dl = (l2 - l1) / (1 + 0.015 * from_grey / np.sqrt(20 + from_grey))
    dc = (c2 - c1) / (1 + 0.045 * chroma)
    dh = 2 * np.sqrt(c1 * c2) * np.sin(np.radians(turn / 2)) / (1 + 0.015 * chroma * t)
    rotation = -2 * vividness(chroma) * np.sin(np.radians(60 * np.exp(-(((hue - 275) / 25) ** 2))))
    difference: Floats = np.sqrt(dl**2 + dc**2 + dh**2 + rotation * dc * dh)
    return difference


def mean_ciede2000(a: Pixels, b: Pixels) -> float:
    """Each pair of colours is worked out once."""
    first, second = (pixels.reshape(-1, 3) @ np.array([1, 1 << 8, 1 << 16]) for pixels in (a, b))
    pairs, counts = np.unique(first << 24 | second, return_counts=True)
    return float(np.average(ciede2000(_lab(pairs >> 24), _lab(pairs)), weights=counts))
