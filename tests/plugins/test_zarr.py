import random
import shutil

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from zarr.codecs import ShardingCodec

from imgpca.plugins import zarr as plugin
from tests.samples import ROOT, cube, largest_error, python

RELEASED = ["bounded-1.1", "compressed-1.3", "bounded-2.0"]
DATA = np.moveaxis(cube(21, 30, 5), 2, 0)


def stored(data, chunks, shards=None, fill_value=None, **configuration):
    serializer = {"name": "imgpca", "configuration": configuration}
    names = list("tzyx"[4 - data.ndim :])
    layout = {
        "chunks": chunks,
        "shards": shards,
        "fill_value": fill_value,
        "dimension_names": names,
    }
    array = zarr.open_group("a.zarr").create_array(
        "data",
        shape=data.shape,
        dtype=data.dtype,
        compressors=None,
        serializer=serializer,
        **layout,
    )
    array[...] = data
    return zarr.open("a.zarr")["data"][...]


@pytest.mark.parametrize(
    ("data", "chunks", "shards"),
    [
        (DATA, (2, 16, 16), None),
        (DATA, (2, 8, 16), (4, 16, 32)),
        (DATA[:4].astype("u1"), (4, 21, 4), None),
        (DATA[0, 0] / 7, (8,), None),
        (DATA[None, :, :3] > 900, (1, 5, 1, 30), None),
    ],
)
def test_is_lossless_by_default(data, chunks, shards):
    assert_array_equal(stored(data, chunks, shards), data, strict=True)


def test_gaps_and_all_missing_chunks():
    data = DATA.astype("f4")
    data[:, :16, :16], data[2, 18] = np.nan, -9999
    found = stored(data, (5, 8, 8), max_error=8, nodata=-9999)
    assert_array_equal(np.isnan(found), np.isnan(data))
    assert_array_equal(found == -9999, data == -9999)
    assert 4 < np.nanmax(np.abs(found - data)) <= 8


def test_an_edge_chunks_padding_does_not_widen_a_relative_bound():
    data = DATA / 100 + 300
    assert (
        0
        < largest_error(stored(data, (4, 16, 16), relative_error=0.01), data)
        <= 0.01 * np.ptp(data)
    )


def test_a_wrong_configuration_is_refused_at_once():
    with pytest.raises(ValueError, match="one target at a time"):
        stored(DATA, DATA.shape, max_error=1, relative_error=0.1)


@pytest.mark.slow
def test_xarray_reads_it_without_importing_imgpca():
    found = stored(DATA, (5, 16, 16), max_error=[0, 1, 2, 3, 4])
    assert np.abs(found - DATA * 1.0).max(axis=(1, 2)).tolist() == [0, 1, 2, 3, 4]
    code = (
        "import xarray; print(xarray.open_zarr('a.zarr', consolidated=False)['data'].sum().values)"
    )
    assert int(python(code)) == found.sum()


@pytest.mark.parametrize("nodata", [None, -9999])
@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_no_sample_drifts_from_the_fill_value_or_onto_it(dtype, nodata):
    data = (DATA % 40).astype(dtype) - 20
    data[:, 5:9, 3:20] = 3
    found = stored(data, (5, 16, 16), fill_value=3, max_error=8, nodata=nodata)
    assert_array_equal(found == 3, data == 3)
    assert 0 < largest_error(found, data) <= 8


@pytest.mark.parametrize("shards", [None, (5, 32, 32)])
@pytest.mark.parametrize("data", [DATA, DATA.astype("f4") * 1.01])
@pytest.mark.slow
def test_writing_in_slices_keeps_the_bound(data, shards):
    stored(data * 0, (5, 16, 16), shards, max_error=8)
    array = zarr.open("a.zarr")["data"]
    for row in range(data.shape[1]):
        array[:, row] = data[:, row]
    array[0, 0, 0] = data[0, 0, 0]
    if shards is None:  # Zarr's shards take no such index.
        array.oindex[[1, 3], 2, [4, 20]] = data[[1, 3], 2][:, [4, 20]]
    assert largest_error(array[...], data) <= 8
    array[:, :5] = 0
    array[:, 5:] = 0
    assert array.nchunks_initialized == 0


@pytest.mark.slow
def test_a_child_that_is_forked_during_a_read_can_read():
    total = stored(DATA, (1, 8, 8)).sum()
    code = """
import os, signal, threading, time, zarr
array = zarr.open("a.zarr")["data"]
array[0]
def read_on():
    while not done: array[...]
done, reader = False, threading.Thread(target=read_on)
reader.start()
for _ in range(3):
    time.sleep(0.03)
    if os.fork() == 0:
        signal.alarm(60)
        print(zarr.open("a.zarr")["data"][...].sum(), flush=True)
        os._exit(0)
    os.wait()
done = True
"""
    assert python(code, IMGPCA_THREADS="1").split() == [str(total)] * 3


@pytest.mark.parametrize("when", ["open", "write", "open and write"])
@pytest.mark.parametrize("shards", [None, (5, 42, 30)])
def test_the_bound_holds_under_the_fused_pipeline(shards, when):
    if not hasattr(zarr.core.codec_pipeline, "FusedCodecPipeline"):
        pytest.skip("it came with Zarr 3.5")

    def pipeline_for(step):
        name = "Fused" if step in when else "Batched"
        return zarr.config.set(
            {"codec_pipeline.path": f"zarr.core.codec_pipeline.{name}CodecPipeline"}
        )

    stored(DATA, DATA.shape, shards, max_error=4)
    with pipeline_for("open"):
        array = zarr.open("a.zarr")["data"]
    with pipeline_for("write"):
        for row in range(15):
            array[:, row] = DATA[:, row]
        assert 0 < largest_error(array[...], DATA) <= 4


PIPELINES = [name for name in dir(zarr.core.codec_pipeline) if name.endswith("dCodecPipeline")]


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning", "ignore:Combining a `sharding_indexed`")
@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(n, marks=pytest.mark.slow) for n in range(8, 60))]
)
def test_the_bound_holds_under_any_codecs_pipeline_and_order_of_writes(seed):
    dice = random.Random(seed)
    scale = dice.choice([1, 0.013, -7.7])
    data = (DATA[:3, :12, :14] * scale).astype(dice.choice(["f4", "f8", "i2"]))
    data[:, dice.randrange(12), 3:9] = dice.choice([-30_000, 30_000, data.min()])
    unit = abs(scale)
    target = dice.choice([8 * unit, [0, 2.5 * unit, 20 * unit], None])
    bound = np.array(target or 0.02 * np.ptp(data * 1.0, axis=(1, 2))).reshape(-1, 1, 1)
    configuration = {"max_error": target} if target else {"relative_error": 0.02}
    codec = {"name": "imgpca", "configuration": configuration | {"effort": 1}}
    shard = ShardingCodec(chunk_shape=(3, 6, 16), codecs=[codec])
    layout = dice.choice(
        [{}, {}, {"compressors": None}, {"shards": (3, 12, 16)}, {"serializer": shard}]
    )
    options = {"serializer": codec, "chunks": (3, 12, 16)} | layout
    zarr.create_array("a.zarr", shape=data.shape, dtype=data.dtype, **options)
    writes = [np.s_[:, row : row + 2] for row in range(0, 12, 2)]
    writes += [np.s_[:], np.s_[1, :, 5], np.s_[0, 3, 3], np.s_[:, :, :4]]
    is_written = np.zeros(data.shape, bool)
    for part in dice.sample(writes, len(writes)):
        pipeline = f"zarr.core.codec_pipeline.{dice.choice(PIPELINES)}"
        with zarr.config.set({"codec_pipeline.path": pipeline}):
            zarr.open("a.zarr")[part] = data[part]
        is_written[part] = True
        found = zarr.open("a.zarr")[...]
        assert (np.abs(found.astype(float) - data) <= bound)[is_written].all()


def test_the_default_compressor_costs_little():
    data = DATA.astype("f4") * 1.01
    sizes = []
    for configuration in ({"max_error": 8}, {}):
        codec = {"name": "imgpca", "configuration": configuration}
        array = zarr.create_array({}, data=data, chunks=data.shape, serializer=codec)
        sizes.append(array.nbytes_stored())
    assert sizes[0] < 0.6 * sizes[1]


@pytest.mark.parametrize("encoding", [{}, {"compressors": None}])
@pytest.mark.parametrize("fill", [-9999, 1e20, 0])
def test_xarrays_gaps_stay_gaps(encoding, fill):
    import xarray

    data = (DATA - DATA.min()) / 100 + 0.01
    data[:, 3:9, 4:12] = np.nan
    codec = {"name": "imgpca", "configuration": {"max_error": 0.5}}
    encoding = encoding | {"serializer": codec, "_FillValue": fill, "chunks": (5, 11, 15)}
    heat = xarray.Dataset({"heat": (("t", "y", "x"), data)})
    heat.to_zarr("a.zarr", encoding={"heat": encoding}, zarr_format=3, consolidated=False)
    found = xarray.open_zarr("a.zarr", consolidated=False).heat.values
    assert_array_equal(np.isnan(found), np.isnan(data))
    assert 0.1 < np.nanmax(np.abs(found - data)) <= 0.5


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_store_opens_to_the_same_values(name):
    stores = ROOT / "tests/golden/stores"
    found = zarr.open(stores / f"{name}.zarr", mode="r")[:]
    np.testing.assert_array_equal(found, np.load(stores / f"{name}.npy"), strict=True)


@pytest.mark.parametrize("layout", [{"compressors": None}, {}])
def test_saving_it_again_and_again_adds_no_error(layout):
    data = DATA / 100
    codec = {"name": "imgpca", "configuration": {"max_error": 0.5, "effort": 1}}
    zarr.create_array("a.zarr", data=data, chunks=data.shape, serializer=codec, **layout)
    for row in range(6):
        edited = zarr.open("a.zarr")[...]
        edited[:, row] = data[:, row] = data[:, row] * 1.3
        zarr.open("a.zarr")[...] = edited
    assert 0.4 < largest_error(zarr.open("a.zarr")[...], data) <= 0.5


def test_saving_slices_in_xarray_adds_no_error():
    import xarray

    stored(DATA, (5, 16, 16), max_error=8, effort=1)
    for step, name in enumerate("bcd"):
        opened = xarray.open_zarr(f"{'abc'[step]}.zarr", consolidated=False).load()
        opened.isel(y=slice(1, None)).to_zarr(f"{name}.zarr", consolidated=False)
    assert 4 < largest_error(zarr.open("d.zarr")["data"][...], DATA[:, 3:]) <= 8


@pytest.mark.parametrize("name", RELEASED)
@pytest.mark.parametrize("is_whole", [False, True])
def test_editing_a_released_store_adds_no_error(name, is_whole):
    stores = ROOT / "tests/golden/stores"
    shutil.copytree(stores / f"{name}.zarr", "a.zarr")
    wanted = np.load(stores / f"{name}.npy")
    for row in range(2):
        plugin._off_the_grid.clear()  # As in a new process.
        part = np.s_[:] if is_whole else np.s_[:, row]
        edited = zarr.open("a.zarr")[...] if is_whole else wanted
        edited[:, row] = wanted[:, row] = 7
        zarr.open("a.zarr")[part] = edited[part]
    assert_array_equal(zarr.open("a.zarr")[...], wanted)


@pytest.mark.parametrize(("dtype", "fill"), [("i2", -1), ("f4", -1), ("i2", -9999), ("i2", 123)])
def test_a_fill_value_amid_the_valid_values_stays_a_gap(dtype, fill):
    import xarray

    data = DATA - np.median(DATA).round() + fill
    data[data == fill] += 1
    data[:, 3:9, 4:12] = np.nan
    if fill < 0:  # A usual one is safe even where it is rare.
        data[0, 15, 20] = np.nan
    codec = {"name": "imgpca", "configuration": {"max_error": 4 if dtype == "i2" else 0.5}}
    encoding = {"serializer": codec, "_FillValue": fill, "dtype": dtype, "chunks": (5, 11, 15)}
    heat = xarray.Dataset({"heat": (("t", "y", "x"), data)})
    heat.to_zarr("a.zarr", encoding={"heat": encoding}, zarr_format=3, consolidated=False)
    found = xarray.open_zarr("a.zarr", consolidated=False).heat.values
    assert_array_equal(np.isnan(found), np.isnan(data))
