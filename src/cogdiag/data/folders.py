"""Atomic output files and directories, and the rules for replacing existing files."""

import os
import secrets
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cogdiag.data.labels import printable
from cogdiag.data.provenance import (
    FIT_FILES,
    FIT_NAME,
    MANIFEST_NAME,
    Manifest,
    ManifestEntry,
    compute_sha256,
    identify_file,
    is_data_file,
    read_manifest,
    serialize_manifest,
)
from cogdiag.errors import InputError

_STAGING_PREFIX = ".partial-"
_FORCE_OPTION = "--force (force=True in Python)"


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that replaces `path` if all goes well."""
    path = Path(os.path.realpath(path))
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Give the name of a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{_STAGING_PREFIX}{secrets.token_hex(4)}{path.suffix}")
    try:
        with _naming(path):
            yield temporary
            _finish(temporary, path)
            temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make a full disk name the user's output, not a temporary file or nothing."""
    try:
        yield
    except OSError as error:
        if error.errno is None or _STAGING_PREFIX not in str(error.filename or _STAGING_PREFIX):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def _finish(written: Path, path: Path) -> None:
    """Get a file onto the disk, as private as the one that it will replace."""
    with written.open("rb+") as file:
        os.fsync(file.fileno())
    if path.is_file():
        written.chmod(path.stat().st_mode & 0o777)


@dataclass(frozen=True)
class _Output:
    """Where `command` writes. No value of `force` replaces a file among `inputs`."""

    path: Path
    command: str
    force: bool = False
    inputs: Collection[Path] = ()

    def _is_input(self, path: Path) -> bool:
        return any(other.is_file() and other.samefile(path) for other in self.inputs)

    def _check_not_input(self, path: Path) -> None:
        if path.is_file() and self._is_input(path):
            raise InputError(
                f"{printable(path)} is an input of this command. Choose another output path."
            )


def _make_ownership_error(path: Path, entry: ManifestEntry | None) -> InputError:
    origin = (
        f"is the output of `{printable(entry.command)}`" if entry else "is not cogdiag's output"
    )
    return InputError(
        f"{printable(path)} {origin}, so this command does not replace it, even with --force. "
        "Move the file, or choose another output path."
    )


def _check_directory_writable(directory: Path) -> None:
    ancestor = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    if not ancestor.is_dir():
        raise InputError(
            f"{printable(ancestor)} is a file, not a directory. Choose another output path."
        )
    if not os.access(ancestor, os.W_OK | os.X_OK):
        raise InputError(f"{printable(ancestor)} is not writable. Choose another output path.")


def _is_staging_directory(directory: Path) -> bool:
    return directory.name.startswith(_STAGING_PREFIX)


@dataclass(frozen=True)
class OutputFile(_Output):
    """A single output file.

    The unedited output of the same command is replaced. `force` also replaces that command's
    edited output, an empty file, and an HTML file that cogdiag did not write.
    """

    def check(self) -> None:
        """Raise InputError if the file may not be written."""
        path = Path(os.path.realpath(self.path))
        if path.exists() and not path.is_file():
            raise InputError(f"{printable(self.path)} is not a file. Give a file name.")
        _check_directory_writable(path.parent)
        if path.name == MANIFEST_NAME:
            raise InputError(f"The name {MANIFEST_NAME} is reserved. Choose another output path.")
        if not path.exists():
            return
        self._check_not_input(self.path)
        entry = identify_file(path, read_manifest(path.parent))
        if entry is None:
            is_replaceable = path.suffix.lower() in (".html", ".htm") or not path.stat().st_size
        else:
            is_replaceable = entry.command == self.command
        if not is_replaceable:
            raise _make_ownership_error(self.path, entry)
        if not self.force and not (entry and entry.matches_file(path)):
            raise InputError(
                f"{printable(self.path)} exists, and is not recorded as the unedited output of "
                f"`{self.command}`. Choose another output path, or add {_FORCE_OPTION} to "
                "replace it."
            )

    @contextmanager
    def stage(self) -> Iterator[Path]:
        """Yield a temporary path. On success, rename it and record it in the manifest."""
        self.check()
        path = Path(os.path.realpath(self.path))
        with atomic_file(path) as temporary:
            yield temporary
            self.check()  # the file may have been created or edited meanwhile
            entry = ManifestEntry(self.command, compute_sha256(temporary))
        with atomic_file(path.with_name(MANIFEST_NAME)) as temporary:
            manifest = read_manifest(path.parent) | {path.name: entry}
            temporary.write_text(serialize_manifest(manifest), encoding="utf-8")


@dataclass(frozen=True)
class OutputDirectory(_Output):
    """The files that one run of a command writes into a directory.

    With `force` they replace the files of the same command's previous run. Other files stay, and
    a name collision with one of them is an error.
    """

    def check(self, names: Iterable[str] = ()) -> None:
        """Raise InputError if the directory, or the files `names` in it, may not be written."""
        _check_directory_writable(self.path)
        self._find_previous_files(set(names), read_manifest(self.path))

    @contextmanager
    def stage(self, names: Iterable[str] = ()) -> Iterator[Path]:
        """Yield a staging directory whose files move into the directory on success.

        Files listed in `names` are checked before the work, and all files again after it. A writer
        that is given a staging directory as its path joins that directory's transaction.
        """
        if _is_staging_directory(self.path):
            yield self.path
            return
        self.check(names)
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with (
                tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=self.path) as staging,
                _naming(self.path),
            ):
                yield Path(staging)
                self._commit(Path(staging))
        finally:
            if is_new:
                with suppress(OSError):
                    self.path.rmdir()  # succeeds only if the run failed and left it empty

    def _owns_file(self, name: str, entry: ManifestEntry, manifest: Manifest) -> bool:
        """A demo's results count as those of `fit` or `link`, so that its data can be refitted."""
        if entry.command == "demo" and self.command != "demo" and not is_data_file(name):
            return self.command == ("fit" if FIT_NAME in manifest else "link")
        return entry.command == self.command

    def _find_previous_files(self, names: set[str], manifest: Manifest) -> set[str]:
        """Return the files that writing `names` replaces or removes, or raise InputError."""
        previous_names = set()
        has_fit = (self.path / FIT_NAME).is_file()
        for name in sorted({*names, *manifest, *FIT_FILES}):
            path = self.path / name
            if not os.path.lexists(path):
                continue
            entry = identify_file(path, manifest)
            if name in names:
                self._check_not_input(path)
            if entry is None or not self._owns_file(name, entry, manifest):
                if name in names:
                    raise _make_ownership_error(path, entry)
            # A fit's files are replaced together, even if edited, so that they describe one fit.
            elif (has_fit and name in FIT_FILES) or entry.matches_file(path):
                if not self._is_input(path):
                    previous_names.add(name)
            elif name in names:
                raise InputError(
                    f"{printable(path)} is not recorded as the unedited output of "
                    f"`{self.command}`, so it is not replaced, even with --force. Move the file, "
                    "or choose another output path."
                )
        if previous_names and not self.force:
            raise InputError(
                f"{printable(self.path)} holds the output of another run. Choose another output "
                f"path, or add {_FORCE_OPTION} to replace that output."
            )
        return previous_names

    def _commit(self, staging: Path) -> None:
        entries = {
            path.name: ManifestEntry(self.command, compute_sha256(path))
            for path in staging.iterdir()
            if path.name != MANIFEST_NAME
        }
        manifest = read_manifest(self.path)
        stale_names = self._find_previous_files(set(entries), manifest) - entries.keys()
        manifest = {name: entry for name, entry in manifest.items() if name not in stale_names}
        manifest_text = serialize_manifest(manifest | entries)
        (staging / MANIFEST_NAME).write_text(manifest_text, encoding="utf-8")
        new_names = [*entries, MANIFEST_NAME]
        for name in new_names:
            _finish(staging / name, self.path / name)
        try:
            self._swap_files(staging, new_names, stale_names)
        except KeyboardInterrupt:  # a partial swap would mix two runs
            self._swap_files(staging, new_names, stale_names)
            raise

    def _swap_files(self, staging: Path, new_names: list[str], stale_names: set[str]) -> None:
        for name in stale_names:
            (self.path / name).unlink(missing_ok=True)
        for name in new_names:
            if (staging / name).exists():
                (staging / name).replace(self.path / name)
