"""One answer of an expert."""

from dataclasses import dataclass

from dmal_utils.questions import Kind

KINDS: tuple[Kind, Kind] = ("outcome", "comparison")  # those that an expert can be asked


@dataclass(frozen=True)
class Answer:
    """The outcome `value` of the table's `row` under `action`, or that `action` is the better."""

    kind: Kind
    row: int
    action: int
    value: float = 1.0

    @property
    def question(self) -> tuple[str, int, int | None]:
        return self.kind, self.row, self.action if self.kind == "outcome" else None
