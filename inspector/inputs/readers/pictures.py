"""Picture files, and arrays that hold pixels."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Tensor
from opscope.inspector.inputs.images import ImageLayout
from opscope.inspector.inputs.origin import PictureView, Region
from opscope.inspector.inputs.picture_files import (
    READABLE_SUFFIXES,
    UNREADABLE_SUFFIXES,
    DecodedPicture,
    read_picture,
)
from opscope.inspector.inputs.preprocessing import PixelMap, pixel_map
from opscope.inspector.inputs.values import fitting_shape

from .base import Loaded, Reader


class PictureReader(Reader):
    # A picture that cannot be read is then reported, and not passed over in silence.
    suffixes = READABLE_SUFFIXES | UNREADABLE_SUFFIXES
    is_media = True

    def load(self, path: Path, tensor: Tensor) -> Loaded:
        layout = _layout(tensor, path)
        picture = read_picture(path, layout, self.preprocessing.fit)
        return self._preprocessed(tensor, layout, picture, path.name, path)

    def unprocessed(self, path: Path, tensor: Tensor) -> Array:
        return read_picture(path, ImageLayout("HWC", 1, None, None, 3)).pixels

    def as_pixels(self, loaded: Loaded, tensor: Tensor) -> Loaded:
        """Preprocesses an array that holds pixels. Any other array keeps its values."""
        array, sets_range = loaded.array, self.preprocessing.sets_range
        is_foreign = array.dtype.kind in "iu" and array.dtype != tensor.type.dtype
        layout, shape = ImageLayout.of(tensor), fitting_shape(tensor, array.shape)
        if is_foreign and layout and shape and array.size:
            is_pixels = array.dtype == np.uint8 and ("C" in layout.axes or sets_range)
            if is_pixels or (loaded.is_text and sets_range):
                batch = array.reshape(shape if "N" in layout.axes else (1, *shape))
                single = replace(layout, batch=1)
                images = (single.first_image(b[None] if "N" in layout.axes else b) for b in batch)
                made = [
                    self._preprocessed(tensor, single, _whole(image), loaded.source)
                    for image in images
                ]
                return replace(made[-1], array=np.stack([m.array for m in made]).reshape(shape))
        if sets_range and layout:
            note = "The pixel range applies only to images: arrays were used as they are."
            return replace(loaded, notes=(*loaded.notes, note))
        return loaded

    def suited_inputs(self, path: Path, free: list[Tensor]) -> list[Tensor]:
        if self.front_end:
            return free
        layouts = {tensor: layout for tensor in free if (layout := ImageLayout.of(tensor))}
        best = min(layouts, key=lambda t: "C" not in layouts[t].axes, default=free[0])
        self._pixel_map(best, _layout(best, path))  # raises if the settings do not fit
        return [best]

    @cached_property
    def _pixel_maps(self) -> dict[Tensor, PixelMap]:
        return {}

    def _pixel_map(self, tensor: Tensor, layout: ImageLayout) -> PixelMap:
        if tensor not in self._pixel_maps:
            found = pixel_map(self.inputs.model, tensor, layout.channels, self.preprocessing)
            self._pixel_maps[tensor] = found
        return self._pixel_maps[tensor]

    def _preprocessed(
        self,
        tensor: Tensor,
        layout: ImageLayout,
        picture: DecodedPicture,
        source: str,
        path: Path | None = None,
    ) -> Loaded:
        pixels = picture.pixels
        if self.preprocessing.bgr and layout.channels > 1:
            pixels = pixels[..., [2, 1, 0, 3][: layout.channels]]
        to_real = self._pixel_map(tensor, layout)
        notes = tuple(filter(None, [*picture.notes, to_real.note]))
        view = PictureView(path, picture.size, picture.region, to_real.span)
        real = to_real(pixels)
        if tensor.type.is_integer and not tensor.is_quantized:
            real = np.clip(np.rint(real), *tensor.type.bounds)
        return Loaded(layout.arrange(real), source, is_final=True, place=view, notes=notes)


def _whole(pixels: Array) -> DecodedPicture:
    height, width, _ = pixels.shape
    return DecodedPicture(pixels, (width, height), Region(0, 0, width, height), ())


def _layout(tensor: Tensor, path: Path) -> ImageLayout:
    if not (layout := ImageLayout.of(tensor)):
        raise InputError(
            f"{path.name} is an image, but {tensor.label} takes {tensor.summary}, which is not "
            "the shape of one."
        )
    return layout
