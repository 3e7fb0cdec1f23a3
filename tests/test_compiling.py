import subprocess
import sys
from pathlib import Path

import numba

import vidgraph as vg
from vidgraph.algorithms.grouping import find
from vidgraph.support.jit import source_key


def test_a_users_generated_function_still_compiles():
    names = {}
    exec("def triple(x): return 3 * x", names)
    assert names["triple"].__module__ is None
    assert numba.njit(names["triple"])(2) == 6


def test_kernels_are_cached_outside_the_package():
    assert not Path(find.stats.cache_path).is_relative_to(Path(vg.__file__).parent)
    assert source_key(find.__module__) in find.stats.cache_path


def test_a_change_to_an_imported_constant_recompiles_a_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "scaling.py").write_text(
        "from vidgraph.factors import FACTOR\n"
        "from vidgraph.support.jit import kernel\n"
        "@kernel\n"
        "def scaled(x): return FACTOR * x\n"
    )
    script = (
        f"import vidgraph; vidgraph.__path__.append({str(tmp_path)!r})\n"
        "from vidgraph.scaling import scaled; print(scaled(1))"
    )
    for factor in (2, 30):
        (tmp_path / "factors.py").write_text(f"FACTOR = {factor}\n")
        assert int(subprocess.check_output([sys.executable, "-c", script])) == factor
