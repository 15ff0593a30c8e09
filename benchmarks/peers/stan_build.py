"""Compile the Stan program once per version of its source."""

import hashlib
from pathlib import Path

from cmdstanpy import compile_stan_file

from places import BUILD, PEERS


def executable() -> Path:
    source = (PEERS / "componential.stan").read_bytes()
    program = BUILD / f"componential_{hashlib.sha256(source).hexdigest()[:12]}"
    if not program.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        program.with_suffix(".stan").write_bytes(source)
        compile_stan_file(program.with_suffix(".stan"))
    return program
