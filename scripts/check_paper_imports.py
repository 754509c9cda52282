"""`make lint`: the paper's notebooks load neither `model` nor `study`, even indirectly."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

import grimp
import nbformat

from dmal_utils.notebook.locations import NOTEBOOKS

OURS_ALONE = ("dmal_utils.model", "dmal_utils.study")


def imported(notebook: Path) -> Iterator[str]:
    """Each name that the notebook imports, in full."""
    cells = nbformat.read(notebook, as_version=4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def forbidden(notebook: Path) -> list[str]:
    graph, loaded = grimp.build_graph("dmal_utils", cache_dir=None), set()
    for name in imported(notebook):
        module = name if name in graph.modules else name.rpartition(".")[0]
        if module in graph.modules:
            loaded |= {module} | graph.find_upstream_modules(module)
    return sorted(module for module in loaded if module.startswith(OURS_ALONE))


if __name__ == "__main__":
    for path in sorted(NOTEBOOKS.glob("0[0-6]_*.ipynb")):
        if found := forbidden(path):
            sys.exit(f"{path.name} loads {found[0]}, which is not part of the paper.")
    print("The paper's notebooks load neither the default model nor Study.")
