"""Working through many rows in bounded memory."""

BLOCK = 512  # rows whose draws are held at once


def blocks(rows: int, size: int = BLOCK) -> list[slice]:
    """
    >>> blocks(5, size=3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
