"""Pictures in few colours."""

from dataclasses import dataclass
from typing import Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from nearkit import _core
from nearkit._arrays import Array, Data, Integers, Reals, as_array
from nearkit._cuda import on_host
from nearkit._execution import Keywords, execution, forwards_to


@dataclass(frozen=True, eq=False)
class QuantizeResult:
    """What `quantize` returns.

    Attributes
    ----------
    palette : uint8 array of shape (colours, channels), or (colours,) for two axes
        At most k different colours, all in use.
    indices : int32 array of shape (height, width)
        Each pixel's place in the palette.
    counts : int64 array
        The number of pixels with each index.
    scores : float64 array
        The mean squared distance to the nearest colour before each update, and last that of the palette.
    iterations : int
        The number of updates on the distinct colours.
    psnr : float
        Of `image` against the original, in decibels. Infinite when nothing was lost.
    """

    palette: NDArray[np.uint8]
    indices: NDArray[np.int32]
    counts: Integers
    scores: Reals
    iterations: int
    psnr: float

    @property
    def image(self) -> NDArray[np.uint8]:
        """The picture in the palette's colours, in the shape of the original."""
        return self.palette.take(self.indices, axis=0)


def _as_palette(colors: Data) -> Array:
    array = as_array("use_palette", on_host(colors))
    if array.dtype.kind not in "iu" or np.any((array < 0) | (array > 255)):
        raise ValueError("use_palette: the elements must be integers from 0 to 255")
    return (array[:, None] if array.ndim == 1 else array).astype(np.uint8)


@forwards_to(execution)
def quantize(
    image: Data,
    k: int | None = None,
    *,
    use_palette: Data | None = None,
    space: Literal["rgb", "lab"] = "rgb",
    dither: bool = False,
    max_iter: int = 100,
    seed: int = 0,
    **keywords: Unpack[Keywords],
) -> QuantizeResult:
    """Reduces a picture to at most k colours by k-means, or to the colours of a given palette.

    Parameters
    ----------
    image : uint8 array of shape (height, width) or (height, width, channels), or a Pillow image
        The channels are grey, grey and alpha, RGB, or RGB and alpha. Colours are not multiplied by alpha.
    k : int, optional
    use_palette : integers from 0 to 255 of shape (colours, channels), or (colours,) for greys, optional
        In place of k. The result's palette is then this one, in its order, and a clear colour if the picture needs one.
    space : {"rgb", "lab"}
        Where distances are measured: "rgb" gives the best PSNR, and "lab" the least perceived error.
    dither : bool
        Passes each pixel's error on to its neighbours. Otherwise each pixel gets its nearest colour.
    max_iter : int
        The most updates in each stage of k-means.
    seed : int
    threads, target, memory, profile, progress
        See `help(nearkit)`.
    """
    if (k is None) == (use_palette is None):
        raise TypeError("give either k or use_palette")
    if hasattr(image, "getbands") and (mode := getattr(image, "mode", None)) not in ("L", "LA", "RGB", "RGBA"):
        raise ValueError(f"image: its mode is {mode}; convert it to L, LA, RGB or RGBA first")
    array = as_array("image", on_host(image))
    if array.dtype != np.uint8:
        raise TypeError(f"image: the elements must be uint8, not {array.dtype}")
    if array.ndim not in (2, 3):
        raise ValueError(f"image: the array must have 2 or 3 axes, but has {array.ndim}")
    pixels = np.atleast_3d(array)
    if not pixels[:1].flags.c_contiguous or abs(pixels.strides[0]) < pixels[:1].size:
        pixels = pixels.copy()  # The library takes a stride only between lines.
    palette, indices, counts, scores, iterations, psnr = _core.quantize(
        image=pixels,
        k=0 if k is None else k,
        palette=None if use_palette is None else _as_palette(use_palette),
        space=space,
        dither=dither,
        max_iter=max_iter,
        seed=seed,
        **execution(**keywords),
    )
    if array.ndim == 2 and palette.shape[1] == 1:
        palette = palette.ravel()
    return QuantizeResult(palette, indices, counts, scores, iterations, psnr)
