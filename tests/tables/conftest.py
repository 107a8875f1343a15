import pytest

from csloss.tables import ReadOptions, parquet, read_table, text_file


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes exactly as given, and returns the path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Reads the content of a file as lists, with None for an empty cell."""

    def read(content, kinds=None, columns=None, **options):
        table = read_table(saved(content), ReadOptions(**options), kinds=kinds, columns=columns)
        return table.astype(object).where(table.notna(), None).to_dict("list")

    return read


@pytest.fixture
def small_batches(monkeypatch):
    """Makes a file of a few hundred rows span many batches."""
    monkeypatch.setattr(text_file, "FIRST_BLOCK_SIZES", (300, 20))
    monkeypatch.setattr(text_file, "BLOCK_SIZE", 500)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 16)
