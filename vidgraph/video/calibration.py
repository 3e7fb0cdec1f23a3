"""What a source states about time and scale."""

import json
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Calibration:
    """The time between frames, and the size and shape of a pixel.

    Each is None where the source does not state it.

    Attributes
    ----------
    interval : float or None
        Seconds from one frame to the next; the mean, where it varies.
    pixel_size : (float, float) or None
        A pixel's height and width, in `unit`.
    unit : str or None
        The source's unit of length. Micrometres are "um", however the source spells them.
    aspect : float or None
        A pixel's width over its height.

    Examples
    --------
    >>> Calibration(interval=30.0, pixel_size=(0.5, 0.5), unit="um").pixel_size
    (0.5, 0.5)
    """

    interval: float | None = None
    pixel_size: tuple[float, float] | None = None
    unit: str | None = None
    aspect: float | None = None

    def resampled(self, stride: int, zoom: tuple[float, float]) -> "Calibration":
        """Return the calibration of every `stride`-th frame, enlarged by `zoom`, as (y, x).

        Examples
        --------
        >>> Calibration(30.0, (0.5, 0.5), "um").resampled(2, (0.5, 0.5))
        Calibration(interval=60.0, pixel_size=(1.0, 1.0), unit='um', aspect=None)
        """
        size = self.pixel_size
        return Calibration(
            self.interval and self.interval * stride,
            size and (size[0] / zoom[0], size[1] / zoom[1]),
            self.unit,
            self.aspect and self.aspect * zoom[0] / zoom[1],
        )

    def to_json(self) -> str:
        """Return the text that `from_json` reads.

        Examples
        --------
        >>> Calibration(aspect=2.0).to_json()
        '{"interval": null, "pixel_size": null, "unit": null, "aspect": 2.0}'
        """
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Calibration":
        """Read the text that `to_json` wrote.

        Examples
        --------
        >>> Calibration.from_json('{"pixel_size": [2, 1], "unit": "mm"}').pixel_size
        (2, 1)
        """
        stated = json.loads(text)
        size = stated.pop("pixel_size", None)
        return cls(pixel_size=size and tuple(size), **stated)


UNCALIBRATED = Calibration()
