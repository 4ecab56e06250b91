"""The library's notes and warnings, as Python's."""

import sys
import warnings
from collections.abc import Sequence
from types import FrameType

from .results import Report


class LeakrankWarning(UserWarning):
    """A result may be wrong."""


class LeakrankNote(UserWarning):
    """Something was done that was not asked for, such as dropping dead traces."""


def warn(text: str, category: type[Warning] = LeakrankWarning) -> None:
    """Names the first line outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


def give_notes(notes: Sequence[tuple[bool, str]]) -> list[str]:
    """Returns those that are warnings."""
    for is_warning, text in notes:
        warn(text, LeakrankWarning if is_warning else LeakrankNote)
    return [text for is_warning, text in notes if is_warning]


def give_findings(result: Report) -> None:
    """All but those about the inputs."""
    done = result.preprocessing
    if done.outlying.total or done.saturated.total:
        warn(done.account.strip(), LeakrankWarning)
    elif done.dropped or done.constant.total or done.swollen.total or done.alignment_undone:
        warn(" ".join(done.account.splitlines()), LeakrankNote)
    for text in result.warnings[len(result.input_warnings) :]:
        warn(text)
