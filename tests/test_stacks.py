"""TIFF stacks and folders of frames, as microscopes and scripts save them."""

import pickle

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import vidgraph as vg
from vidgraph.video.calibration import Calibration

SCHEMA = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
RED = (200, 30, 30)


def stack(n):
    """Frames that each hold their own number, from 1."""
    return np.broadcast_to(np.arange(1, n + 1, dtype=np.uint16)[:, None, None], (n, 16, 24))


def numbers(source, **options):
    return [frame[0, 0, 0] for frame in vg.read_video(source, **options)]


def describe(n_times, names, n_channels=1, inside=None):
    """Return OME's description of planes that lie in the named files, or `inside` one."""
    planes = [
        f'<TiffData FirstT="{i // n_channels}" FirstC="{i % n_channels}" PlaneCount="1" '
        f'IFD="{names[:i].count(name)}"><UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
        for i, name in enumerate(names)
    ]
    own = f'UUID="urn:uuid:{inside}"' if inside else ""
    return (
        f'<?xml version="1.0"?><OME {own} xmlns="{SCHEMA}">'
        '<Image><Pixels DimensionOrder="XYCZT" Type="uint16" SizeX="24" SizeY="16" SizeZ="1" '
        f'SizeC="{n_channels}" SizeT="{n_times}">{"".join(planes)}</Pixels></Image></OME>'
    )


def write_linked(folder, names, n_channels=1):
    for name, plane in zip(names, stack(len(names)), strict=True):
        xml = describe(len(names) // n_channels, names, n_channels, name)
        tifffile.imwrite(folder / name, plane, description=xml, metadata=None)


@pytest.mark.parametrize("lengths", [(5, 5), (5, 2, 1), (5, 3), (4, 6), (1, 1, 1)])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_stack_appended_in_pieces(tmp_path, lengths, compression):
    for piece in np.split(stack(sum(lengths)), np.cumsum(lengths)[:-1]):
        tifffile.imwrite(tmp_path / "a.tif", piece, append=True, compression=compression)
    assert numbers(tmp_path / "a.tif") == list(range(1, sum(lengths) + 1))
    assert np.array_equal(vg.read_labels(tmp_path / "a.tif"), stack(sum(lengths)))


def test_pages_keep_their_order_whatever_their_encoding(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for t, plane in enumerate(stack(6)):
            file.write(plane, compression="zlib" if t % 2 else None, metadata=None)
    assert numbers(tmp_path / "a.tif") == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("thumbnail_first", [False, True])
@pytest.mark.parametrize("kind", ["plain", "shaped", "mixed", "ome"])
def test_a_thumbnail_is_no_frame(tmp_path, kind, thumbnail_first):
    notes = {"plain": None, "ome": {"axes": "TYX"}}.get(kind, {})
    mark = {"metadata": {"Name": "thumbnail"}} if kind == "ome" else {"subfiletype": 1}
    mark |= {"metadata": None} if kind == "mixed" else {}
    parts = [(stack(5), {}), (np.zeros((4, 6), np.uint8), mark)]
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=kind == "ome") as file:
        for part, options in parts[:: -1 if thumbnail_first else 1]:
            file.write(part, **{"metadata": notes} | options)
    assert numbers(tmp_path / "a.tif") == [1, 2, 3, 4, 5]


def test_positions_and_odd_sizes_are_refused(tmp_path):
    with tifffile.TiffWriter(tmp_path / "wells.ome.tif") as file:
        for _ in range(3):
            file.write(stack(5), metadata={"axes": "TYX"})
    with pytest.raises(vg.InputError, match="3 series or positions"):
        vg.read_video(tmp_path / "wells.ome.tif")
    for part in (stack(5), stack(1)[:, :8]):
        tifffile.imwrite(tmp_path / "sizes.tif", part, append=True)
    with pytest.raises(vg.InputError, match="differ in size"):
        vg.read_video(tmp_path / "sizes.tif")


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_pages_beyond_the_description_are_not_dropped(tmp_path, kind):
    tifffile.imwrite(path := tmp_path / "a.tif", stack(5), metadata={"axes": "TYX"}, **{kind: True})
    tifffile.imwrite(path, stack(2), append="force", metadata=None)
    with pytest.raises(vg.InputError, match="does not describe"):
        vg.read_video(path)


def test_a_cut_stack_with_one_page_listed(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", stack(9), truncate=True)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(vg.InputError, match="a.tif"):
        vg.read_video(path)


def test_a_stopped_acquisition_gains_no_black_frames(tmp_path, caplog):
    xml = describe(6, ["a.ome.tif"] * 7, n_channels=2, inside="a.ome.tif")
    tifffile.imwrite(path := tmp_path / "a.ome.tif", stack(7), description=xml, metadata=None)
    with pytest.raises(vg.InputError, match="frame 3 of 6 is missing.*stop=3"):
        numbers(path)
    assert numbers(path, stop=3) == [1, 3, 5]
    assert not caplog.records


def test_linked_files_are_one_stack(tmp_path):
    names = [f"t{t}_c{c}.ome.tif" for t in range(3) for c in range(2)]
    write_linked(tmp_path, names, n_channels=2)
    for source in (tmp_path, tmp_path / names[3]):
        assert np.asarray(vg.read_video(source))[:, 0, 0].tolist() == [[1, 2], [3, 4], [5, 6]]
    (tmp_path / names[3]).unlink()
    with pytest.raises(vg.InputError, match="frame 1 of 3 is missing"):
        numbers(tmp_path)


def test_linked_frames_keep_their_names(tmp_path):
    write_linked(tmp_path, ["b.tif", "a.tif", "c.tif"])
    assert numbers(tmp_path) == [1, 2, 3]
    assert vg.read_video(tmp_path).frame_names == ["b", "a", "c"]


def test_a_description_in_a_companion_file(tmp_path):
    names = ["t0.ome.tif", "t1.ome.tif"]
    (tmp_path / "all.companion.ome").write_text(describe(2, names))
    pointer = '<?xml version="1.0"?><OME><BinaryOnly MetadataFile="all.companion.ome"/></OME>'
    for name, plane in zip(names, stack(2), strict=True):
        tifffile.imwrite(tmp_path / name, plane, description=pointer, metadata=None)
    assert numbers(tmp_path) == numbers(tmp_path / names[1]) == [1, 2]
    (tmp_path / "all.companion.ome").unlink()
    with pytest.raises(vg.InputError, match="all.companion.ome is missing"):
        numbers(tmp_path / names[0])


def test_a_compressed_stack_is_decoded_a_page_at_a_time(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", stack(6), compression="zlib")
    with tifffile.TiffFile(path) as file:
        start = file.pages[4].dataoffsets[0]
    content = bytearray(path.read_bytes())
    content[start : start + 8] = bytes(8)
    path.write_bytes(content)
    video = pickle.loads(pickle.dumps(vg.read_video(path)))
    assert (len(video), video[5][0, 0, 0]) == (6, 6)
    with pytest.raises(vg.InputError, match="a.tif"):
        video[4]


@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"truncate": True}])
def test_imagej_storage(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", stack(5), imagej=True, metadata={"axes": "TYX"}, **options)
    assert numbers(tmp_path / "a.tif") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("notes", "seconds"),
    [
        ({"finterval": 2}, 2),
        ({"finterval": 5, "tunit": "min"}, 300),
        ({"finterval": 50, "tunit": "ms"}, 0.05),
        ({"finterval": 50, "tunit": "\\u00B5s"}, 5e-5),
        ({"finterval": 2, "tunit": "Hours"}, 7200),
        ({"finterval": 2, "tunit": "frame"}, None),
        ({"finterval": 0}, None),
        ({"fps": 7}, None),
        ({"TimeIncrement": 30}, 30),
        ({"TimeIncrement": 2, "TimeIncrementUnit": "min"}, 120),
        ({"TimeIncrement": 2, "TimeIncrementUnit": "µs"}, 2e-6),
        ({"Plane": {"DeltaT": [5, 7, 9, 11, 13], "DeltaTUnit": ["h"] * 5}}, 7200),
    ],
)
def test_intervals_in_any_unit(tmp_path, notes, seconds):
    kind = "imagej" if min(notes).islower() else "ome"
    tifffile.imwrite(tmp_path / "a.tif", stack(5), metadata={"axes": "TYX"} | notes, **{kind: True})
    video = vg.read_video(tmp_path / "a.tif")
    assert video.calibration.interval == pytest.approx(seconds)
    assert video.times[4] == pytest.approx(4 * (seconds or 0.04))


@pytest.mark.parametrize(
    ("options", "size", "unit"),
    [
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}}, (0.5, 0.25), "um"),
        (
            {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "\\u00B5m"}},
            (0.5, 0.5),
            "um",
        ),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "pixel"}}, None, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 2, "PhysicalSizeY": 3}}, (3, 2), "um"),
        ({"resolution": (1e4, 1e4), "resolutionunit": "centimeter"}, (1e-4, 1e-4), "cm"),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None, None),
        ({}, None, None),
    ],
)
def test_pixel_sizes(tmp_path, options, size, unit):
    tifffile.imwrite(tmp_path / "a.tif", stack(1)[0], **options)
    for source in (tmp_path / "a.tif", tmp_path):
        stated = vg.read_video(source).calibration
        assert (stated.pixel_size, stated.unit, stated.interval) == (size, unit, None)


@pytest.mark.parametrize("way", ["direct", "saved graph", "windows"])
def test_calibration_reaches_the_outputs(tmp_path, frames, way):
    notes = {"axes": "TYX", "unit": "nm", "finterval": 5, "tunit": "min"}
    path, stack_out, overlay = (tmp_path / name for name in ("in.tif", "out.tif", "out.mp4"))
    tifffile.imwrite(path, frames[..., 0], imagej=True, resolution=(2, 4), metadata=notes)
    video = vg.read_video(path, stride=2, scale=0.5)
    if way == "windows":
        vg.segment_long(video, [stack_out, overlay], window=3, n_segments=3)
    else:
        graph = vg.build_graph(video, 20)
        if way == "saved graph":
            graph.save(tmp_path / "graph.h5")
            graph = vg.load_graph(tmp_path / "graph.h5")
        for output in (stack_out, overlay):
            vg.write_result(vg.segment(graph, n_segments=3), output)
    with tifffile.TiffFile(stack_out) as file:
        assert file.pages[0].resolution == (1, 2)
        assert (file.imagej_metadata["finterval"], file.imagej_metadata["unit"]) == (600, "nm")
    assert vg.read_video(overlay).calibration == Calibration(0.1, aspect=2)


def test_nothing_is_stated_that_the_source_did_not(tmp_path, graph):
    vg.write_result(result := vg.segment(graph, n_segments=3), tmp_path / "out.tif")
    assert np.isnan(result.position_table()["time"]).all()
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert not {"finterval", "unit", "fps"} & set(file.imagej_metadata)


@pytest.mark.parametrize("mode", ["RGBA", "CMYK", "YCbCr", "LA", "P", "PA", "1"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_colour_models(tmp_path, mode, compression):
    image = Image.new("RGB", (24, 16), RED if mode != "1" else "white")
    image = image.quantize().convert(mode) if "P" in mode else image.convert(mode)
    image.save(tmp_path / "a.tif", compression=compression)
    (found,) = vg.read_video(tmp_path / "a.tif").rgb()
    np.testing.assert_allclose(found, np.asarray(image.convert("RGB")), atol=2)


@pytest.mark.parametrize(
    ("stored", "options", "shown"),
    [
        (np.uint8([20]), {"photometric": "miniswhite"}, [235]),
        (np.uint16([20]), {"photometric": "miniswhite"}, [65515]),
        (np.uint16([9, 7]), {"photometric": "minisblack", "extrasamples": ["unassalpha"]}, [9]),
        (np.uint16([9, 7]), {"photometric": "minisblack", "extrasamples": ["unspecified"]}, [9, 7]),
        (np.uint16([0, 65535, 0, 535]), {"photometric": "separated"}, [65000, 0, 65000]),
        (np.uint8([200, 200, 200]), {"photometric": "rgb", "compression": "jpeg"}, [200] * 3),
    ],
)
def test_samples_by_their_tags(tmp_path, stored, options, shown):
    tifffile.imwrite(tmp_path / "a.tif", np.tile(stored, (5, 16, 24, 1)).squeeze(), **options)
    assert np.array_equal(vg.read_video(tmp_path / "a.tif"), np.tile(shown, (5, 16, 24, 1)))


@pytest.mark.parametrize("turn", range(1, 9))
def test_orientations(tmp_path, frames, turn):
    image = Image.fromarray(np.array(frames[0]))
    image.getexif()[274] = turn
    upright = np.asarray(ImageOps.exif_transpose(image))
    image.save(tmp_path / "a.png", exif=image.getexif())
    tag = [(274, "H", 1, turn, False)]
    planar = np.moveaxis(frames[:2], 3, 1)
    tifffile.imwrite(tmp_path / "a.tif", planar, photometric="rgb", extratags=tag)
    tifffile.imwrite(tmp_path / "ids.tif", np.uint8(frames[0, ..., 0] > 99), extratags=tag)
    for name in ("a.png", "a.tif"):
        assert np.array_equal(vg.read_video(tmp_path / name)[0], upright)
    assert np.array_equal(vg.read_labels(tmp_path / "ids.tif")[0], upright[..., 0] > 99)


def test_stills_keep_sixteen_bits(tmp_path):
    values = np.random.default_rng(0).integers(0, 65535, (4, 6, 3), np.uint16)
    (tmp_path / "a.ppm").write_bytes(b"P6 6 4 65535\n" + values.astype(">u2").tobytes())
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(values[..., :2].copy()))
    assert np.array_equal(vg.read_video(tmp_path / "a.ppm")[0], values)
    assert np.array_equal(vg.read_video(tmp_path / "a.png")[0], values[..., :1])


def folder_of(folder, names):
    for t, name in enumerate(names):
        Image.new("L", (4, 4), t).save(folder / f"{name}.png")
    return folder


@pytest.mark.parametrize(
    "names",
    [
        [round(t * 0.04, 2) for t in range(30)],
        [f"t={t / 8:g}s" for t in range(20)],
        [f"cam2_{1700000000 + t / 8}" for t in range(8)],
        [f"{t / 4:.2f}" for t in range(48)],
        [f"shot2.{t}" for t in range(8, 13)],
        [f"shot2.{t}" for t in range(1, 22, 5)],
        [f"v1.2_f{t}" for t in range(12)],
        [f"2024-05-01_12-{m:02d}-{s:02d}" for m in range(3) for s in range(0, 60, 20)],
        [f"2024050{d}_{h:02d}0000" for d in (1, 2) for h in (0, 8, 16)],
        [f"A1_00d{h:02d}h{m:02d}m" for h in range(3) for m in (0, 30)],
        [f"{t}_{t % 2}" for t in range(12)],
        ["a", "B", "c"],
    ],
)
def test_order_of_names(tmp_path, names):
    assert numbers(folder_of(tmp_path, names)) == list(range(len(names)))


@pytest.mark.parametrize(
    "pattern",
    [
        "img_channel{c:03d}_time{t:09d}_z000",
        "t{t}_c{c}",
        "{name}_{t}",
        "w{c}{name}_t{t}",
        "{c}_{t}",
    ],
)
def test_channels_times_frames_are_refused(tmp_path, pattern):
    channels = list(enumerate(["DAPI", "GFP"]))
    names = [pattern.format(t=t, c=c, name=name) for t in range(4) for c, name in channels]
    with pytest.raises(vg.InputError, match="two sequences"):
        vg.read_video(folder_of(tmp_path, names))
