"""A text box that loses no key, however soon after Enter it is typed."""

from collections.abc import Callable
from html import escape

import ipywidgets as widgets

ENTER = "⏎"

# Were the kernel to empty the box after Enter, it would wipe the keys typed in the meantime. So the
# browser does it, having sent the text with a mark. The time makes the same answer twice a change.
_SCRIPT = f"""
window.dmalEnter ??= (event) => {{
  const box = event.target;
  if (event.key !== "Enter" || event.isComposing || !box.matches(".dmal-answer input")) return;
  event.preventDefault();
  box.value += "{ENTER}" + Date.now();
  box.dispatchEvent(new Event("change", {{ bubbles: true }}));
  box.value = "";
}};
document.addEventListener("keydown", window.dmalEnter, true);
"""
# A widget runs no <script>, but it does run the handler of an image that fails to load.
_LOADER = f'<img hidden src="data:," onerror="{escape(_SCRIPT)}">'


class AnswerBox(widgets.HBox):
    """Calls `on_enter` with what was typed."""

    def __init__(self, on_enter: Callable[[str], None]) -> None:
        # Sent whole: if it were sent key by key, a click could overtake the last digits.
        self.text = widgets.Text(placeholder="Your answer", continuous_update=False)
        self.text.observe(self._on_text, "value")
        self._on_enter = on_enter
        super().__init__([self.text, widgets.HTML(_LOADER)])
        self.add_class("dmal-answer")

    def take(self) -> str:
        """The text in the box, which is left empty and ready for the next keys."""
        typed, self.text.value = self.text.value, ""
        self.text.focus()
        return "" if ENTER in typed else typed

    def _on_text(self, _: object) -> None:
        typed, entered, _ = self.text.value.partition(ENTER)
        if entered and typed.strip():
            self._on_enter(typed)
