"""Masks as paint programs, quantisers and scripts save them."""

import shutil
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

import vidgraph as vg
from vidgraph.video.masks import open_labels, read_mask

Y, X = np.mgrid[:60, :90]
DISC = np.hypot(Y - 25, X - 30) < 12
WHITE_DISC = np.uint8(255 * DISC)
TWO = np.uint8(DISC + 2 * (np.hypot(Y - 40, X - 65) < 9))
INVERTING = np.arange(256)[::-1].repeat(3)
COLORS = np.uint8([(0, 0, 0), (128, 0, 0), (0, 128, 0)])


def indexed(indices, colors):
    image = Image.fromarray(np.uint8(indices))
    image.putpalette(np.uint8(colors).tobytes())
    return image


def write_hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["labels"] = values


def as_grey(path, values):
    Image.fromarray(values).save(path, lossless=True)


WRITERS = {
    "grey.png": as_grey,
    "grey.bmp": as_grey,
    "grey.webp": as_grey,
    "grey.tif": tifffile.imwrite,
    "deep.tif": lambda path, values: tifffile.imwrite(path, np.float32(values)),
    "colour.tif": lambda path, values: Image.fromarray(values).convert("RGB").save(path),
    "palette.png": lambda path, values: Image.fromarray(values).convert("P").save(path),
    "palette.tif": lambda path, values: Image.fromarray(values).convert("P").save(path),
    "plain.npy": np.save,
    "colour.npy": lambda path, values: np.save(path, np.dstack([values] * 3)),
    "columns.npz": lambda path, values: np.savez(path, np.asfortranarray(values)),
    "rows.npz": lambda path, values: np.savez_compressed(path, labels=values[None], other=0),
    "plain.h5": write_hdf5,
}


def once_jpeg(values, quality):
    packed = cv2.imencode(".jpg", values, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(packed, cv2.IMREAD_UNCHANGED)


SOFT = {
    "blurred": cv2.GaussianBlur(WHITE_DISC, (0, 0), 0.6),
    "feathered": cv2.GaussianBlur(WHITE_DISC, (0, 0), 4),
    "halved": cv2.resize(WHITE_DISC, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "enlarged": cv2.resize(WHITE_DISC, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC),
    "two blurred": cv2.GaussianBlur(TWO * 100, (0, 0), 0.8),
    "inverse": cv2.GaussianBlur(255 - WHITE_DISC, (0, 0), 0.6),
    "box": cv2.GaussianBlur(np.pad(np.full((20, 30), 255, np.uint8), 15), (3, 3), 0),
    "stroke": cv2.line(np.zeros((60, 90), np.uint8), (5, 9), (80, 50), 255, 1, cv2.LINE_AA),
    **{f"jpeg {quality}": once_jpeg(WHITE_DISC, quality) for quality in (30, 75, 95, 100)},
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_ids_and_refusals(tmp_path, name):
    WRITERS[name](path := tmp_path / name, TWO)
    assert np.array_equal(read_mask(path), TWO)
    assert np.array_equal(vg.read_labels(path), [TWO])
    for kind in ("blurred", "jpeg 75"):
        WRITERS[name](path, SOFT[kind])
        with pytest.raises(vg.InputError, match=f"{name}.*anti-aliased"):
            vg.read_labels(path)


@pytest.mark.parametrize("kind", SOFT)
@pytest.mark.parametrize("form", ["grey", "red", "quantised", "alpha"])
def test_soft_edges_of_every_kind(tmp_path, kind, form):
    soft, none = SOFT[kind], np.zeros_like(SOFT[kind])
    planes = {"red": [soft, none, none], "alpha": [~none, none, none, soft]}.get(form, [soft] * 3)
    image = Image.fromarray(np.dstack(planes))
    (image.quantize(method=Image.Quantize.MEDIANCUT) if form == "quantised" else image).save(
        tmp_path / "m.png"
    )
    with pytest.raises(vg.InputError, match="anti-aliased|may be the background"):
        read_mask(tmp_path / "m.png")


def hard_masks():
    random = np.random.default_rng(0)
    spots, cells, dots = np.zeros((3, 60, 90), np.uint8)
    spots[2::6, 2::6] = np.arange(1, 151).reshape(10, 15)
    cells[6:36, 6:36] = random.permutation(100).reshape(10, 10).repeat(3, 0).repeat(3, 1) + 1
    dots[::7, ::7] = random.integers(1, 4, dots[::7, ::7].shape)
    outlined = np.where(cv2.dilate(TWO, None) > TWO, 255, TWO)
    ringed = cv2.dilate(np.uint8(DISC), None) + DISC
    return (
        spots,
        cells,
        dots,
        outlined,
        ringed,
        Y // 2 * 45 + X // 2,
        random.integers(0, 9, Y.shape),
    )


@pytest.mark.parametrize("ids", hard_masks())
def test_small_and_thin_ids_are_no_soft_edges(tmp_path, ids):
    np.save(tmp_path / "m.npy", ids)
    assert np.array_equal(read_mask(tmp_path / "m.npy"), ids)


def test_public_truth_is_read_as_stored(data):
    paths = sorted(data.glob("chen/truth/*/*.png"))[::60]
    assert paths
    for path in paths:
        assert np.array_equal(read_mask(path), Image.open(path))


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("m.png", Image.fromarray(WHITE_DISC).convert("RGB").quantize(2), {}),
        ("m.gif", Image.fromarray(WHITE_DISC).convert("RGB"), {}),
        ("m.bmp", indexed(~DISC, [(255, 0, 0), (0, 0, 0)]), {}),
        ("m.tif", indexed(~DISC, [(255, 255, 255), (0, 0, 0)]), {}),
        ("m.png", indexed(~DISC, [(255, 0, 0), (0, 0, 0)]), {"transparency": 1}),
        ("m.gif", indexed(~DISC, [(0, 0, 0), (255, 255, 255)]), {"transparency": 1}),
        ("m.png", indexed(DISC, [(255, 255, 255), (0, 0, 0)]), {"transparency": 0}),
        ("m.png", indexed(WHITE_DISC, INVERTING), {}),
        ("m.png", indexed(DISC, [(68, 1, 84), (253, 231, 37)]), {}),
        ("m.png", Image.fromarray(255 - WHITE_DISC), {"transparency": 255}),
        ("m.png", Image.fromarray(255 - WHITE_DISC).convert("RGB"), {"transparency": (255,) * 3}),
        ("m.png", Image.fromarray(np.dstack([0 * WHITE_DISC, WHITE_DISC // 2])), {}),
        ("m.tif", Image.fromarray(np.dstack([0 * WHITE_DISC, WHITE_DISC])), {}),
        ("m.tif", Image.fromarray(np.dstack([~WHITE_DISC] * 3 + [WHITE_DISC])), {}),
        ("m.tif", Image.fromarray(WHITE_DISC).convert("CMYK"), {}),
        ("m.tif", Image.fromarray(DISC), {"compression": "group4", "tiffinfo": {262: 0}}),
        ("m.tif", Image.fromarray(WHITE_DISC), {"tiffinfo": {262: 0}}),
    ],
)
def test_the_disc_is_the_object(tmp_path, name, image, options):
    image.save(tmp_path / name, **options)
    assert np.array_equal(read_mask(tmp_path / name) > 0, DISC)


def test_min_is_white_by_its_writer(tmp_path):
    path = tmp_path / "m.tif"
    for stored, options in ((DISC, {}), (WHITE_DISC, {"imagej": True}), (~WHITE_DISC, {})):
        tifffile.imwrite(path, stored, photometric="miniswhite", **options)
        assert np.array_equal(read_mask(path) > 0, DISC)


def test_a_doubtful_background_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", WHITE_DISC, photometric="miniswhite")
    indexed(DISC, [(255, 255, 255), (0, 0, 0)]).save(tmp_path / "m.png")
    indexed(~WHITE_DISC, INVERTING).save(tmp_path / "inverting.png")
    for name in ("m.tif", "m.png", "inverting.png"):
        with pytest.raises(vg.InputError, match="may be the background"):
            read_mask(tmp_path / name)


def test_a_black_or_transparent_void_leaves_the_indices(tmp_path):
    ids = np.where(X > 85, 255, TWO)
    indexed(ids, [(128, 64, 128), *COLORS[1:], *[(0, 0, 0)] * 253]).save(tmp_path / "black.png")
    indexed(ids, [*COLORS, *[(9, 9, 9)] * 253]).save(tmp_path / "clear.png", transparency=255)
    assert np.array_equal(read_mask(tmp_path / "black.png"), ids)
    assert np.array_equal(read_mask(tmp_path / "clear.png"), ids % 255)


def test_indices_that_shift_between_frames_are_refused(tmp_path):
    indexed(TWO, COLORS).save(tmp_path / "0.png")
    indexed(np.uint8([0, 2, 1])[TWO], COLORS[[0, 2, 1]]).save(tmp_path / "1.png")
    with pytest.raises(vg.InputError, match="1.png.*another palette index"):
        vg.read_labels(tmp_path)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif"])
@pytest.mark.parametrize("form", ["grey", "indexed"])
def test_animations_give_every_frame(tmp_path, suffix, form):
    ids = np.array([TWO, np.roll(TWO, 5, 1) & 2, np.roll(TWO, 9, 1)])
    first, *rest = (indexed(i, COLORS) if form == "indexed" else Image.fromarray(i) for i in ids)
    first.save(path := tmp_path / f"m.{suffix}", save_all=True, append_images=rest, lossless=True)
    found = vg.read_labels(path)
    by_colour = form == "indexed" and suffix in ("gif", "webp")
    assert np.array_equal(found, np.array([0, 128 << 16, 128 << 8])[ids] if by_colour else ids)
    with pytest.raises(vg.InputError, match="expected one mask"):
        read_mask(path)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("n_frames", [1, 3, 4, 5])
def test_a_bare_tiff_volume_is_frames(tmp_path, n_frames):
    tifffile.imwrite(tmp_path / "m.tif", ids := np.array([TWO] * n_frames))
    assert np.array_equal(vg.read_labels(tmp_path / "m.tif"), ids)


def test_a_folder_has_names_and_the_widest_type(tmp_path):
    Image.fromarray(TWO).save(tmp_path / "f9.png")
    Image.fromarray(TWO * np.uint16(300)).save(tmp_path / "f10.png")
    labels = open_labels(tmp_path)
    assert (labels.names, labels.shape, labels.volume().max()) == (["f9", "f10"], (2, 60, 90), 600)


@pytest.mark.parametrize("version", ["released", "current"])
def test_damaged_label_files_never_give_other_ids(tmp_path, graph, version):
    path = tmp_path / "labels.h5"
    if version == "released":
        shutil.copy(Path(__file__).parent / "stored/labels_v1.h5", path)
    else:
        vg.write_result(vg.segment(graph, n_segments=5), path)
    whole, ids = path.read_bytes(), vg.read_labels(path)
    heaps = range(whole.find(b"GCOL") + 16, whole.find(b"GCOL") + 1000, 40)
    n_refused = 0
    for at in [*range(0, 4000, 40), *heaps, *range(4000, len(whole), len(whole) // 50)]:
        path.write_bytes(whole[:at] + bytes(64) + whole[at + 64 :])
        try:
            assert np.array_equal(vg.read_labels(path), ids)
        except vg.InputError:
            n_refused += 1
    assert n_refused > 10
