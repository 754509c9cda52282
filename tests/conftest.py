import matplotlib.pyplot as plt
import nbformat
import pytest


@pytest.fixture
def run_cells():
    """A notebook's code, run here to spare a kernel's start. It returns the notebook's names."""

    def run_cells(path, parameters):
        names = {}
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= parameters
        return names

    with plt.rc_context():  # or a notebook's style would last
        yield run_cells
    plt.close("all")
