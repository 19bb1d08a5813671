import pytest

from tests.regressions.nights import Nights


@pytest.fixture
def nights(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # a night is dozens of files
    return Nights(tmp_path)
