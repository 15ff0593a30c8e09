"""The saved fit: one netCDF file, sealed by a checksum.

ArviZ reads its `posterior` and `sample_stats`. `load` reads the root's JSON attribute `cogdiag`
and the groups `estimate`, `draws`, `data` and `tables` (Parquet bytes). Nothing is pickled.
After the netCDF content come `_SEAL`, the format version and a SHA-256 of all before it, so
that a damaged file is refused before any library parses it.
"""

import hashlib
import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogdiag.core.messages import Message
from cogdiag.data.assessment import Assessment
from cogdiag.data.folders import atomic_file
from cogdiag.data.labels import printable
from cogdiag.errors import InputError
from cogdiag.fitting.export import STATISTICS, Group, sampler_groups
from cogdiag.fitting.migrations import migrate_header
from cogdiag.fitting.result import Fit, Summary
from cogdiag.models import registry

FORMAT_VERSION = 2
FILE_NAME = "fit.nc"
_SEAL = b"cogdiag fit format "
_TRAILER = len(_SEAL) + 4 + hashlib.sha256().digest_size
_CHANNELS = ("responses", "times", "fixations")


def _unlabelled(arrays: dict[str, Any]) -> Group:
    return {
        name: (tuple(f"{name}_{i}" for i in range(np.ndim(array))), np.asarray(array))
        for name, array in arrays.items()
    }


def _netcdf(groups: dict[str, Group], header: str) -> memoryview:
    # Not through xarray, which first imports Dask wherever that is installed.
    import h5netcdf
    import h5py

    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs["cogdiag"] = header
        for title, variables in groups.items():
            group = file.create_group(title)
            group.dimensions = {
                dimension: size
                for dimensions, array in variables.values()
                for dimension, size in zip(dimensions, array.shape, strict=True)
            }
            for name, (dimensions, array) in variables.items():
                kind = {"O": h5py.string_dtype(), "b": np.int8}.get(array.dtype.kind, array.dtype)
                variable = group.create_variable(name, dimensions, kind, array.astype(kind))
                if array.dtype == bool:
                    variable.attrs["dtype"] = "bool"  # how xarray marks one
    return content.getbuffer()


def _parquet(table: pd.DataFrame) -> np.ndarray:
    mixed = {name: "str" for name, kind in table.dtypes.items() if kind == np.dtype(object)}
    return np.frombuffer(table.astype(mixed).rename(columns=str).to_parquet(index=False), np.uint8)


def _content(fit: Fit) -> memoryview:
    header: dict[str, Any] = {
        "model": fit.model.name,
        "options": registry.to_plain(fit.model.options()),
        "summary": asdict(fit.summary),
        "messages": {
            text: [text.code, text.severity, text.is_private]
            for text in (*fit.summary.notes, *fit.summary.warnings)
            if isinstance(text, Message)
        },
        "scoring": fit.scoring.tolist(),
        "tolerance": fit.tolerance,
        "full_test_length": fit.full_test_length,
    }
    tables = {"parameters": fit.parameter_table}
    groups = sampler_groups(fit) | {
        "estimate": _unlabelled(fit.estimate),
        # A parameter that the model fixes is stored once.
        "draws": _unlabelled(
            {k: v if (v != v[0, 0]).any() else v[:1, :1] for k, v in fit.draws.items()}
        ),
    }
    if (data := fit.data) is not None:
        header["data"] = {name: getattr(data, name) for name in ("notes", "warnings", "source")}
        header["subtasks"] = list(data.subtasks)
        arrays = {name: a for name in _CHANNELS if (a := getattr(data, name)) is not None}
        arrays |= {f"subtask{k}": a for k, a in enumerate(data.subtasks.values())}
        groups["data"] = _unlabelled(arrays)
        tables["persons"] = fit.person_table
        if data.extras is not None and data.extras.shape[1]:
            tables["extras"] = data.extras
    groups["tables"] = _unlabelled({name: _parquet(table) for name, table in tables.items()})
    return _netcdf(groups, json.dumps(header))


def save(fit: Fit, path: str | Path) -> None:
    """Write the fit to `path`, or into it as fit.nc if it is a folder."""
    content, version = _content(fit), _SEAL + b"%04d" % FORMAT_VERSION
    with atomic_file(_file(path)) as temporary, temporary.open("wb") as file:
        file.writelines([content, version, hashlib.sha256(content).digest()])


def _file(path: str | Path) -> Path:
    return Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)


def _unsealed(path: Path) -> tuple[memoryview, int]:
    """Return the netCDF content and the format version."""
    name = printable(path)
    if not path.is_file():
        raise InputError(f"{name}: no such file. Give a fit's folder or its {FILE_NAME}.")
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TRAILER))
        trailer = file.read()
    version = trailer[len(_SEAL) :][:4]
    if not trailer.startswith(_SEAL) or not version.isdigit():
        raise InputError(
            f"{name} is not a whole cogdiag fit: it is cut short, or another program wrote it. "
            "Copy the file again, or refit."
        )
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{name} is in format {int(version)}, newer than this cogdiag's {FORMAT_VERSION}. "
            "Upgrade cogdiag to open it."
        )
    content = memoryview(path.read_bytes())[:-_TRAILER]
    if hashlib.sha256(content).digest() != trailer[len(_SEAL) + 4 :]:
        raise InputError(
            f"{name} is damaged: it fails its checksum. Copy the file again, or refit."
        )
    return content, int(version)


def _rebuild(file: Any, version: int) -> Fit:
    def group(name: str) -> dict[str, np.ndarray]:
        return {key: np.asarray(value[...]) for key, value in file[name].variables.items()}

    arrays = group("data") if "data" in file.groups else {}
    header = migrate_header(json.loads(file.attrs["cogdiag"]), arrays, version)
    model = registry.build_model(header["model"], registry.from_plain(header["options"]))
    messages = {
        text: Message(code, severity, text, is_private)
        for text, (code, severity, is_private) in header["messages"].items()
    }

    def restore_messages(texts: list[str]) -> list[str]:
        return [messages.get(text, text) for text in texts]

    lists = {name: restore_messages(header["summary"][name]) for name in ("notes", "warnings")}
    summary = Summary(**header["summary"] | lists)
    tables = {
        name: pd.read_parquet(io.BytesIO(raw.tobytes())) for name, raw in group("tables").items()
    }
    data = None
    if "data" in header:
        about = header["data"]
        data = Assessment(
            persons=tables["persons"]["person"],
            items=model.items,
            responses=arrays["responses"],
            times=arrays.get("times"),
            fixations=arrays.get("fixations"),
            subtasks={name: arrays[f"subtask{k}"] for k, name in enumerate(header["subtasks"])},
            extras=tables.get("extras"),
            notes=tuple(restore_messages(about["notes"])),
            warnings=tuple(restore_messages(about["warnings"])),
            source=about["source"],
        )
    shape = (summary.chains, summary.draws)
    stored = group("sample_stats") if summary.method == "nuts" else {}
    return Fit(
        model=model,
        summary=summary,
        estimate=group("estimate"),
        draws={k: np.broadcast_to(v, shape + v.shape[2:]) for k, v in group("draws").items()},
        sampler_statistics={k: stored[v].astype(float) for k, v in STATISTICS.items() if stored},
        scoring=np.array(header["scoring"]),
        tolerance=header["tolerance"],
        full_test_length=header["full_test_length"],
        parameter_table=tables["parameters"],
        person_table=tables.get("persons"),
        data=data,
    )


def load(path: str | Path) -> Fit:
    """Open a saved fit. Loading runs no code from the file.

    Args:
        path: The fit's directory, or its file.

    Returns:
        The fit, with the model and priors that it was fitted with.
    """
    content, version = _unsealed(_file(path))

    import h5netcdf

    try:
        with h5netcdf.File(io.BytesIO(content), "r") as file:
            return _rebuild(file, version)
    except (KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(f"{printable(path)} is not a usable fit: {printable(error)}") from error
