import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in the working folder, so that messages show its bare name."""
    monkeypatch.chdir(tmp_path)

    def write(text, name="responses.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return name

    return write
