"""Pixel sizes and intervals, from the source or the user to the outputs; and lazy arrays."""

import csv
import json
import pickle
import struct

import h5py
import numpy as np
import pytest
import tifffile

import vidgraph as vg

MOVIE = np.arange(6 * 16 * 24, dtype=np.uint16).reshape(6, 16, 24)


def micro_manager(path, description):
    """Write an MMStack: a TIFF with a summary after its header, and an index of its pages."""
    summary = json.dumps({"MicroManagerVersion": "2.0", "Frames": 1, "Interval_ms": 2500}).encode()
    with open(path, "wb") as file, tifffile.TiffWriter(file) as writer:
        marks = [54773648, 40 + len(summary), 483765892, 0, 99384722, 0, 2355492, len(summary)]
        file.write(struct.pack("<8I", *marks) + summary)
        row_at = file.tell() + 8
        file.write(struct.pack("<II", 3453623, 1) + bytes(20))
        tags = [(270, "s", 0, "ImageJ=1.53c\nunit=um\n"), (51123, "s", 0, '{"Camera": "Demo"}')]
        options = {"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER", "metadata": None}
        writer.write(MOVIE[0], description=description or tags[0][3], extratags=tags[1:], **options)
    data = bytearray(path.read_bytes())
    data[row_at + 16 : row_at + 20] = data[4:8]
    path.write_bytes(data)
    with tifffile.TiffFile(path) as tiff:
        assert tiff.series[0].kind == "mmstack"
    return path


OME = (
    '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image>'
    '<Pixels SizeT="1" PhysicalSizeX="0.325" PhysicalSizeY="0.325" TimeIncrement="30"/>'
    "</Image></OME>"
)


@pytest.mark.parametrize(("description", "size", "interval"), [(OME, 0.325, 30), (None, 0.5, 2.5)])
def test_micro_manager(tmp_path, description, size, interval):
    stated = vg.read_video(micro_manager(tmp_path / "a_MMStack.ome.tif", description)).calibration
    assert (stated.unit, stated.interval) == ("um", interval)
    assert stated.pixel_size == pytest.approx((size, size))


def test_the_users_calibration_describes_what_is_passed(tmp_path):
    video = vg.read_video(MOVIE, stride=2, scale=0.5, pixel_size=(1, 2), unit="µm", interval=30)
    assert video.calibration == vg.Calibration(60, (2, 4), "um", 2)
    assert video.times.tolist() == [0, 60, 120]
    again = vg.read_video(video, pixel_size=3, unit="nm", interval=5)
    assert again.calibration == vg.Calibration(5, (3, 3), "nm", 1)
    assert np.array_equal(again, video)
    notes = {"axes": "TYX", "unit": "mm", "finterval": 9}
    tifffile.imwrite(tmp_path / "a.tif", MOVIE, imagej=True, resolution=(2, 2), metadata=notes)
    sent = pickle.loads(pickle.dumps(vg.read_video(tmp_path / "a.tif", interval=4)))
    assert sent.calibration == vg.Calibration(4, (0.5, 0.5), "mm", 1)


@pytest.mark.parametrize(
    "given",
    [{"interval": 0}, {"interval": np.nan}, {"unit": "nm"}]
    + [{"pixel_size": size} for size in (-1, "12", (1, 2, 3), (1, 0))],
)
def test_a_wrong_calibration_is_named(given):
    with pytest.raises(vg.InputError, match=min(given)):
        vg.read_video(MOVIE, **given)


def test_small_units_reach_the_csv_and_napari(tmp_path, cli):
    masks = np.pad(np.ones((6, 4, 4), np.uint8), [(0, 0), (6, 6), (10, 10)])
    np.save(tmp_path / "v.npy", MOVIE), np.save(tmp_path / "m.npy", masks)
    stated = "--pixel-size", 3e-5, "--unit", "cm", "--interval", 1e-7
    cli("track", tmp_path / "v.npy", tmp_path / "m.npy", *stated, "--positions", tmp_path / "p.csv")
    row = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))[1]
    assert [float(row["area_cm2"]), float(row["time"])] == pytest.approx([1.44e-8, 1e-7], 1e-6, 0)
    video = vg.read_video(MOVIE, pixel_size=0.5)
    for _, options, _ in vg.napari_layers(vg.track(video, masks), video):
        assert (options["scale"], options["units"]) == ((1, 0.5, 0.5), ("pixel", "um", "um"))


class Counted:
    """Frames that can be had only one at a time."""

    shape, dtype = MOVIE.shape, "uint16"

    def __init__(self):
        self.asked = []

    def __getitem__(self, t):
        self.asked.append(t)
        return MOVIE[int(t)]


def test_a_lazy_array_is_read_only_where_it_is_needed():
    lazy = Counted()
    assert np.array_equal(np.asarray(vg.read_video(lazy, start=3, stride=2))[..., 0], MOVIE[3::2])
    assert set(lazy.asked) <= {0, 3, 5}


@pytest.mark.parametrize("library", ["h5py", "dask.array", "zarr"])
def test_lazy_arrays_with_any_axes(tmp_path, library):
    module, stack = pytest.importorskip(library), np.stack([MOVIE, 2 * MOVIE])[None].repeat(3, 0)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        lazy = file.create_dataset("a", data=stack) if module is h5py else module.array(stack)
        for z in (1, "max"):
            video = vg.read_video(lazy, axes="ZCTYX", z=z, channels=[1])
            assert np.array_equal(np.asarray(video)[..., 0], 2 * MOVIE)


@pytest.mark.parametrize("white", [1023, 4095, 65535])
def test_a_deep_pgm_keeps_its_counts(tmp_path, white):
    counts = np.linspace(0, white, 1024).astype(">u2").reshape(32, 32)
    (tmp_path / "a.pgm").write_bytes(f"P5 32 32 {white}\n".encode() + counts.tobytes())
    assert np.array_equal(vg.read_video(tmp_path / "a.pgm")[0][..., 0], counts)
    assert np.array_equal(vg.read_labels(tmp_path / "a.pgm")[0], counts)
