"""A page that only this computer can open, and only with its token, served by Voilà."""

import logging
import secrets
import threading
import webbrowser
from collections.abc import Callable
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbformat.v4 import new_code_cell, new_notebook
from tornado.web import RequestHandler
from voila.app import Voila

from dmal_utils.study.kernel import ThisPython, encrypted

# Voilà's template would fetch its icon fonts from the internet.
_LOCAL_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


class _Server(Voila):
    on_listening: Callable[[str], None]

    def launch_browser(self) -> None:
        """Voilà's own would leave the token out of the address."""
        self.on_listening(f"{self.connection_url}?token={self.token}")


def serve(code: str, *, port: int, browser: bool, say: Callable[[str], None]) -> None:
    """Show what `code` displays, until Ctrl-C. Each visit runs it afresh."""
    with TemporaryDirectory(prefix="dmal") as private:
        page = Path(private) / "Questions.ipynb"
        nbformat.write(new_notebook(cells=[new_code_cell(code)]), page)

        def announce(address: str) -> None:
            say(f"The form is at {address}\nEach answer is saved at once. Ctrl-C ends the sitting.")
            if browser:
                _open(address, Path(private) / "open.html")

        server = _Server(config=encrypted(), config_file_paths=[])
        server.initialize([str(page)])
        server.ip, server.port, server.token = "127.0.0.1", port, secrets.token_hex(24)
        server.voila_configuration.kernel_spec_manager_class = ThisPython
        server.voila_configuration.prelaunch_hook = _set_xsrf_cookie
        server.tornado_settings = {"headers": {"Content-Security-Policy": _LOCAL_ONLY}}
        server.open_browser, server.on_listening = True, announce
        server.log_level = logging.ERROR
        server.start()


def _set_xsrf_cookie(request: RequestHandler, **_: object) -> None:
    """Reading the token sets it. Without it, a page that closes cannot end its kernel."""
    request.xsrf_token  # noqa: B018


def _open(address: str, redirect: Path) -> None:
    """By way of a private file, because other users can read a browser's command line."""
    redirect.write_text(f'<meta http-equiv="refresh" content="0;url={escape(address)}">')
    threading.Thread(target=webbrowser.open, args=[redirect.as_uri()], daemon=True).start()
