"""High dynamic range to sRGB, by the curves of ITU-R BT.2100.

FFmpeg's own mappings either clip every highlight, or darken the whole picture to make room for
10,000 nits. Here shadows and mid-tones keep their light, and only what is brighter is compressed.
"""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18  # Transfer curves and primaries go by their numbers in ITU-T H.273.
_BT2020_TO_SRGB = [
    [1.6605, -0.5876, -0.0728],
    [-0.1246, 1.1329, -0.0083],
    [-0.0182, -0.1006, 1.1187],
]
_P3_TO_SRGB = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
# BT.709, unspecified, BT.2020 and Display P3.
TO_SRGB_PRIMARIES = {1: np.eye(3), 2: _BT2020_TO_SRGB, 9: _BT2020_TO_SRGB, 12: _P3_TO_SRGB}
_BT2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
_WHITE_NITS, _PQ_PEAK_NITS, _HLG_PEAK_NITS = 203, 10_000, 1000
_HLG_SYSTEM_GAMMA = 1.2
_KNEE = 0.5  # Light up to this share of white is left as it is.
_FULL = 65535
_ROWS_AT_ONCE = 16  # They stay in the processor's cache from step to step.


def to_srgb(signal: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Map an (H, W, 3) uint16 PQ or HLG signal to uint16 sRGB."""
    peak = (_HLG_PEAK_NITS if transfer == HLG else _PQ_PEAK_NITS) / _WHITE_NITS
    matrix, shown = peak * np.array(TO_SRGB_PRIMARIES[primaries]), np.empty_like(signal)
    for top in range(0, len(signal), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        light = _light_of_signal(transfer).take(signal[rows])
        if transfer == HLG:  # Its signal is the scene's light, to which a display adds contrast.
            light *= cv2.transform(light, _BT2020_LUMINANCE)[..., None] ** (_HLG_SYSTEM_GAMMA - 1)
        halves = cv2.transform(light, matrix).astype(np.float16)
        shown[rows] = _srgb_of_light().take(halves.view(np.uint16))
    return shown


@cache
def _light_of_signal(transfer: int) -> np.ndarray:
    """Tabulate linear light, from 0 to 1, for every 16-bit signal."""
    signal = np.linspace(0, 1, _FULL + 1)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
    root = signal ** (1 / 78.84375)
    ratio = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
    return (ratio ** (1 / 0.1593017578125)).astype(np.float32)


@cache
def _srgb_of_light() -> np.ndarray:
    """Tabulate the sRGB of light, with white as 1, by the bits of every float16."""
    light = (
        np.nan_to_num(np.arange(_FULL + 1, dtype=np.uint16).view(np.float16)).astype(float).clip(0)
    )
    # Past the knee, a hyperbola goes on at the same slope and nears 1 without reaching it.
    excess, room = (light - _KNEE).clip(0), 1 - _KNEE
    light -= excess * excess / (excess + room)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (encoded * _FULL).round().astype(np.uint16)
