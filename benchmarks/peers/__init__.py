"""The programs that cogdiag is measured against.

Each runs as its own process, reads the files that cogdiag reads, and writes `summary.json` (and,
where it has them, `parameters.csv` and `persons.csv`) under cogdiag's names.
"""
