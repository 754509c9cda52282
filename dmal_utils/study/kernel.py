"""The kernel behind the expert's page and the report."""

from jupyter_client.kernelspec import KernelSpecManager
from traitlets.config import Config


class ThisPython(KernelSpecManager):
    """With no folder of kernels to look in, the only kernel is this environment's."""

    def _kernel_dirs_default(self) -> list[str]:
        return []


def encrypted() -> Config:
    """Or another user of this computer could listen to the kernel, which needs no token."""
    return Config({"KernelManager": {"transport_encryption": "auto"}})
