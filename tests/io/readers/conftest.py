import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def write(content, name="r.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
