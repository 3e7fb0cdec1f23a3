"""Plain data in HDF5 without pickle: its structure as JSON, and its arrays beside that."""

import dataclasses
import inspect
import json
import logging
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from vidgraph.graph.hdf5 import read_array, write_array
from vidgraph.results.kinds import stored_class, stored_name


def write_data(group: h5py.Group, entries: Mapping[Any, Any]) -> None:
    """Store numbers, text, arrays, and containers and vidgraph records of those.

    An entry that holds anything else is left out, with a warning.
    """
    arrays: list[np.ndarray] = []
    kept = []
    for name, value in entries.items():
        n_arrays = len(arrays)
        try:
            kept.append([_encode(name, arrays), _encode(value, arrays)])
        except TypeError as error:
            del arrays[n_arrays:]
            logging.getLogger("vidgraph").warning("vidgraph: %r is not saved: %s", name, error)
    write_array(group, "json", np.frombuffer(json.dumps({"dict": kept}).encode(), np.uint8))
    for i, array in enumerate(arrays):
        write_array(group, str(i), array)


def read_data(group: h5py.Group) -> dict[Any, Any]:
    """Read what `write_data` wrote."""
    return _decode(json.loads(read_array(group["json"]).tobytes()), group)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays.append(value)
        return {"array": str(len(arrays) - 1)}
    if isinstance(value, np.ndarray):
        return {"items": _encode(value.tolist(), arrays)}
    if sparse.issparse(value):
        matrix = value.tocoo()
        return {"sparse": _encode((matrix.data, matrix.coords, matrix.shape), arrays)}
    if (name := stored_name(type(value))) and (fields := _fields(type(value))):
        return {"record": [name, _encode({key: getattr(value, key) for key in fields}, arrays)]}
    if isinstance(value, Mapping):
        return {"dict": [[_encode(part, arrays) for part in item] for item in value.items()]}
    for kind in (list, tuple, set):
        if isinstance(value, kind):
            return {kind.__name__: [_encode(item, arrays) for item in value]}
    raise TypeError(f"a {type(value).__name__} is not plain data")


def _fields(kind: type) -> list[str]:
    """Return the arguments of a dataclass or a named tuple; other classes have none."""
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind) if field.init]
    return list(getattr(kind, "_fields", ()))


def _takes(kind: type, fields: dict[str, Any]) -> bool:
    try:
        inspect.signature(kind).bind(**fields)
    except TypeError:
        return False
    return bool(_fields(kind))


def _decode(stored: Any, group: h5py.Group) -> Any:
    if not isinstance(stored, dict):
        return stored
    [(tag, content)] = stored.items()
    if tag == "array":
        return read_array(group[content])
    if tag == "items":
        return np.array(_decode(content, group))
    if tag == "sparse":
        values, coordinates, shape = _decode(content, group)
        return sparse.csr_array((values, coordinates), shape)
    if tag == "record":
        kind, fields = stored_class(content[0]), _decode(content[1], group)
        # A record whose class has since changed still gives its values.
        return kind(**fields) if kind and _takes(kind, fields) else fields
    if tag == "dict":
        return {_decode(key, group): _decode(value, group) for key, value in content}
    return {"list": list, "tuple": tuple, "set": set}[tag](_decode(each, group) for each in content)
