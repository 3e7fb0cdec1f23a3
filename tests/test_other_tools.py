"""Features and clusterers in, and tables, arrays, annotations and layers out."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco
from scipy.spatial import distance
from skimage.measure import regionprops
from sklearn import cluster
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.random_projection import GaussianRandomProjection

import vidgraph as vg
from vidgraph.graph.runs import encode
from vidgraph.results.summaries import own_attributes
from vidgraph.results.youtube_vis import frame_masks

FRAMES = np.asarray(vg.sample_clip(3, (48, 64)))


@pytest.fixture
def small():
    return vg.build_graph(FRAMES, 30, contours="gradient")


def coco_mask(mask):
    return coco.encode(np.asfortranarray(mask, np.uint8))


def test_positions_agree_with_regionprops():
    frames, masks, *_ = vg.sample_cells(5)
    frames = frames.astype(np.uint16) * 9
    tracks = vg.track(frames, masks)
    table, volume = tracks.position_table(), tracks.volume()
    assert len(table["frame"]) == sum(len(np.unique(mask)) - 1 for mask in masks)
    for i, (segment, t) in enumerate(zip(table["segment"], table["frame"], strict=True)):
        [cell] = regionprops(np.uint8(volume[t] == segment), frames[t])
        box = [table[name][i] for name in ("y_start", "x_start", "y_stop", "x_stop")]
        assert tuple(box) == cell.bbox
        assert (table["y"][i], table["x"][i]) == pytest.approx(cell.centroid)
        assert table["channels_0"][i] == pytest.approx(cell.intensity_mean)
        assert set(masks[t][volume[t] == segment]) == {table["original_id"][i]}
    assert tracks.position_table(2 * frames)["channels_0"] == pytest.approx(2 * table["channels_0"])
    assert "x_um" not in table


def test_a_row_takes_the_original_id_that_covers_most_of_it():
    ids = np.array([[[5, 5, 9, 9, 9, 5, 5, 2]]]).repeat(4, axis=1)
    graph = vg.build_graph(np.uint8(ids), superpixels=ids, contours="gradient")
    table = vg.Segmentation(graph, [1, 1, 1, 2]).position_table()
    assert table["original_id"].tolist() == [5, 2]
    assert table["channels_0"] == pytest.approx([47 / 7, 2])


def test_physical_units(tmp_path):
    frames, masks, *_ = vg.sample_cells(3)
    notes = {"axes": "TYX", "unit": "um", "finterval": 30}
    tifffile.imwrite(tmp_path / "a.tif", frames, imagej=True, resolution=(2, 4), metadata=notes)
    tracks = vg.track(tmp_path / "a.tif", masks)
    table = tracks.position_table()
    assert table["x_um"] == pytest.approx(table["x"] / 2)
    assert table["y_um"] == pytest.approx(table["y"] / 4)
    assert table["area_um2"] == pytest.approx(table["area"] / 8)
    assert table["time"] == pytest.approx(30 * table["frame"])
    for _, options, _ in vg.napari_layers(tracks, tmp_path / "a.tif"):
        assert options["scale"] == (1, 0.25, 0.5)


@pytest.mark.parametrize(
    ("name", "column"), [("red", "red"), ("first_pc", "first_pc"), ("volume", "mean_volume")]
)
def test_own_attributes_reach_tables_and_files(small, tmp_path, name, column):
    result = vg.segment(small, n_segments=4)
    assert column not in result.segment_table()
    small.set_node_values(name, small.pool(FRAMES[..., 0]))
    volume = result.volume()
    means = [FRAMES[..., 0][volume == i].mean() for i in result.ids]
    assert result.segment_table()[column] == pytest.approx(means)
    assert result.region_graph().node_values(column) == pytest.approx(means)
    table = result.position_table()
    assert table[column] == pytest.approx(table["channels_0"])
    vg.write_result(result, tmp_path / "r.h5")
    stored = vg.load_result(tmp_path / "r.h5")
    assert stored.segment_table()[column] == pytest.approx(means)
    assert stored.position_table(FRAMES)["channels_0"] == pytest.approx(table[column])
    again = vg.Segmentation(result.region_graph(), result.ids).segment_table()
    assert again[column] == pytest.approx(means)


def test_no_standard_attribute_passes_for_the_users_own():
    assert own_attributes(vg.build_graph(FRAMES, 30).subgraph(range(2))) == {}


@pytest.mark.parametrize("onto", ["nodes", "boundaries"])
@pytest.mark.parametrize("grid", [(6, 8, 5), (1, 1), (7, 64, 2), (5, 9)])
def test_a_coarse_grid_pools_like_its_enlargement(small, grid, onto):
    values = np.random.default_rng(0).random((3, *grid)).astype(np.float16)
    rows, columns = (
        ((np.arange(n) + 0.5) * k / n).astype(int) for n, k in [(48, grid[0]), (64, grid[1])]
    )
    enlarged = values[:, rows][:, :, columns].astype(float)
    np.testing.assert_allclose(small.pool(values, onto), small.pool(enlarged, onto))


def test_a_coarse_grid_is_not_enlarged(small):
    values = np.ones((3, 3, 4, 1000), np.float32)
    small.pool(values)
    tracemalloc.start()
    small.pool(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 48 * 64 * 1000 * 4 / 4  # A quarter of one enlarged frame.
    with pytest.raises(vg.InputError, match="last axis"):
        small.pool(values.transpose(0, 3, 1, 2))


def test_cosine_distance(small):
    values = np.random.default_rng(0).normal(size=(small.n_nodes, 6))
    wanted = [distance.cosine(*values[pair]) for pair in small.edges]
    assert small.node_distance(values, "cosine") == pytest.approx(wanted)
    chain = vg.VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)])
    vectors = [[0, 0], [3, 4], [6, 8], [-3, -4]]
    assert chain.node_distance(vectors, "cosine") == pytest.approx([1, 0, 2])


def test_a_node_attribute_in_attributes_names_the_remedy(small):
    with pytest.raises(vg.InputError, match="node_distance"):
        vg.segment(small, attributes={"lab": 1})


def standardised(graph):
    return scale(np.hstack([graph.node_values("lab"), graph.node_values("flow")]))


def test_clustering_is_the_estimator_on_standardised_features(small):
    estimator = cluster.KMeans(5)
    result = vg.segment(small, vg.Clustering(estimator, features=["lab", "flow"]))
    wanted = cluster.KMeans(5, random_state=0).fit_predict(standardised(small))
    assert np.array_equal(result.labels, vg.Segmentation(small, wanted).labels)
    assert estimator.random_state is None and not hasattr(estimator, "labels_")
    assert pickle.loads(pickle.dumps(result)).cut(3).n_segments == 3
    assert "clustering" not in vg.list_methods()


def test_clustering_passes_the_graph(small):
    result = vg.segment(small, vg.Clustering(cluster.AgglomerativeClustering(12), ["lab"]))
    assert result.n_pieces == 12
    spectral = cluster.SpectralClustering(2, affinity="precomputed")
    pairs = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)]
    rings = vg.VideoGraph.from_edges(pairs, affinity=[1] * 6 + [0.01])
    assert vg.segment(rings, vg.Clustering(spectral)).labels.tolist() == [1, 1, 1, 2, 2, 2]
    chain = vg.VideoGraph.from_edges([(i, i + 1) for i in range(5)])
    chain.set_node_values("grey", [0, 1, 9, 10, 11, 12])
    assert vg.segment(chain, vg.Clustering(spectral, "grey")).labels.tolist() == [1, 1, 2, 2, 2, 2]


@pytest.mark.filterwarnings("ignore:Precomputed sparse input")
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_noise_becomes_background(metric):
    chain = vg.VideoGraph.from_edges([(i, i + 1) for i in range(4)])
    chain.set_node_values("grey", [0, 1, 50, 99, 100])
    dbscan = cluster.DBSCAN(0.2, min_samples=2, metric=metric)
    result = vg.segment(chain, vg.Clustering(dbscan, ["grey"]))
    assert (result.labels.tolist(), result.n_segments) == ([1, 1, 0, 2, 2], 2)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_clustering_conforms():
    vg.check_segmenter(vg.Clustering(cluster.KMeans(3, n_init=1)), hand_made=False)


def test_a_pipeline_gets_the_seed_the_connectivity_and_the_count(small):
    mixing = GaussianRandomProjection(3)
    piped = vg.Clustering(make_pipeline(mixing, make_pipeline(cluster.KMeans(8))))
    rows = GaussianRandomProjection(3, random_state=0).fit_transform(standardised(small))
    wanted = cluster.KMeans(8, random_state=0).fit_predict(rows)
    assert np.array_equal(vg.segment(small, piped).labels, vg.Segmentation(small, wanted).labels)
    assert mixing.random_state is None
    steps = cluster.FeatureAgglomeration(3), cluster.AgglomerativeClustering(12)
    result = vg.segment(small, vg.Clustering(make_pipeline(*steps)))
    assert (result.n_pieces, result.cut(5).n_pieces) == (12, 5)


@pytest.mark.filterwarnings("ignore:.*connected", "ignore:Precomputed sparse input")
@pytest.mark.parametrize("features", [None, "place"])
@pytest.mark.parametrize("bridged", [True, False])
@pytest.mark.parametrize(
    "estimator",
    [
        cluster.AgglomerativeClustering(2, metric="precomputed", linkage="average"),
        cluster.HDBSCAN(4, metric="precomputed", copy=True),
        cluster.OPTICS(min_samples=4, metric="precomputed", xi=0.5),
        cluster.SpectralClustering(2, affinity="precomputed_nearest_neighbors", n_neighbors=5),
        cluster.AffinityPropagation(affinity="precomputed", preference=-1, damping=0.9),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimators_that_need_all_pairs_find_two_stars(estimator, bridged, features):
    pairs = [(hub, hub + leaf) for hub in (0, 5) for leaf in range(1, 5)] + bridged * [(4, 9)]
    place = np.array([0, 1, -1.1, 1.2, -1.3, 50, 51, 48.9, 51.2, 48.7])
    gap = np.abs(np.subtract(*place[np.transpose(pairs)]))
    graph = vg.VideoGraph.from_edges(pairs, distance=gap, affinity=1 / gap)
    graph.set_node_values("place", place)
    result = vg.segment(graph, vg.Clustering(estimator, features))
    assert result.labels.tolist() == [1] * 5 + [2] * 5


def test_clustering_refusals(small):
    with pytest.raises(vg.InputError, match="fit_predict"):
        vg.Clustering(cluster.KMeans)
    with pytest.raises(vg.InputError, match="lab_std"):
        vg.segment(small, vg.Clustering(cluster.KMeans(2), ["colour"]))
    with pytest.raises(vg.InputError, match="OPTICS refuses.*min_samples"):
        vg.segment(small, vg.Clustering(cluster.OPTICS(min_samples=10**6)))
    small.set_node_values("holes", np.full(small.n_nodes, np.nan))
    with pytest.raises(vg.InputError, match="'holes' holds NaN"):
        vg.segment(small, vg.Clustering(cluster.KMeans(2), ["holes"]))


def test_network_arrays(small):
    truth = vg.sample_truth(3, (48, 64)).astype(int)
    truth[0, :24] = 255
    found = vg.network_arrays(small, ["lab"], ["color", "overlap"], truth=truth, void=255)
    m = small.n_edges
    assert found["edge_index"].dtype == found["y"].dtype == np.int64
    assert found["edge_index"].T.tolist() == [*small.edges.tolist(), *small.edges[:, ::-1].tolist()]
    u, v = found["edge_index"]
    gaps = np.linalg.norm(found["x"][u] - found["x"][v], axis=1)
    assert found["edge_attr"][:, 0] == pytest.approx(gaps, abs=1e-3)
    assert np.array_equal(found["edge_type"], small.frame[u] != small.frame[v])
    assert np.array_equal(found["edge_attr"][:, 1] > 0, found["edge_type"])
    nodes = small.paint(np.arange(small.n_nodes))
    for node, label in enumerate(found["y"]):
        votes = np.bincount(truth[(nodes == node) & (truth != 255)], minlength=1)
        assert votes[label] == votes.max() and (label == -1) == (votes.max() == 0)
    everything = vg.network_arrays(small)
    assert all(np.isfinite(array).all() for array in everything.values())
    assert everything["edge_attr"].shape == (2 * m, len(small.edge_attributes))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(np.int32, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 2)),
    st.sampled_from([1, 4, 90]),
)
def test_run_lengths_are_those_of_pycocotools(ids, zoom):
    ids = ids.repeat(zoom, axis=0).repeat(zoom, axis=1)
    masks = frame_masks(encode(ids), ids.shape)
    assert list(masks) == np.setdiff1d(ids, 0).tolist()
    for i, (mask, box, area) in masks.items():
        wanted = coco_mask(ids == i)
        assert mask["counts"] == wanted["counts"].decode()
        assert (list(box), area) == (coco.toBbox(wanted).tolist(), coco.area(wanted))


@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_youtube_vis_decodes_to_the_same_masks(tmp_path):
    frames, masks, *_ = vg.sample_cells(6, missed=0.2)
    tracks = vg.track(frames[:, :100], masks[:, :100])
    vg.write_result(tracks, tmp_path / "a.json")
    stored = json.loads((tmp_path / "a.json").read_text())
    [video] = stored["videos"]
    volume = np.zeros((video["length"], video["height"], video["width"]), int)
    for annotation in stored["annotations"]:
        for t, mask in enumerate(annotation["segmentations"]):
            if mask is not None:
                volume[t][coco.decode(mask) > 0] = annotation["id"]
    assert np.array_equal(volume, tracks.volume())
    assert any(None in annotation["areas"] for annotation in stored["annotations"])


def test_napari_layers():
    frames, masks, *_ = vg.sample_cells(8)
    tracks = vg.track(frames, masks)
    image, labels, (points, options, _) = vg.napari_layers(tracks, frames)
    assert np.array_equal(image[0], frames) and np.array_equal(labels[0], tracks.volume())
    assert options["graph"] == {child: [mother] for child, mother in tracks.parents.items()} != {}
    for segment, t, *centre in points:
        assert np.argwhere(labels[0][int(t)] == segment).mean(axis=0) == pytest.approx(centre)
