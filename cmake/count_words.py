"""count_words.py LIST LEAST TEXT...: writes a list for `password train --language`.

It has the words that occur twice or more, and their pairs that occur at least LEAST times.
"""

import re
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

MOST_FOLLOWERS = 400  # so that a line keeps within the trainer's limit

# Random letters often spell a pair that is this short, so it must be a frequent one.
SHORT_PAIR = 3
LEAST_SHORT_PAIRS = 10


def read(path: Path) -> str:
    """Of one of Faker's files, only the book."""
    text = path.read_text(encoding="utf-8")
    return text.split("<<<'EOT'")[1].split("\nEOT;")[0] if path.suffix == ".php" else text


def rank(text: str, least: int) -> dict[str, list[str]]:
    """Each word's followers. Both are in order of frequency, and no pair spans a full stop."""
    tokens = re.findall(r'[^\W\d_]+|[.!?%;:"(]', re.sub("['\u2019]", "", text.lower()))
    counts = Counter(tokens)
    followers: dict[str, list[str]] = {
        word: [] for word, count in counts.most_common() if count > 1 and word.isalpha()
    }
    pairs = [
        (-count, -counts[second], first, second)
        for (first, second), count in Counter(pairwise(tokens)).items()
        if count >= (least if len(first + second) > SHORT_PAIR else LEAST_SHORT_PAIRS)
        and first in followers
        and second in followers
    ]
    for *_, first, second in sorted(pairs):
        followers[first].append(second)
    return followers


output = Path(sys.argv[1])
output.parent.mkdir(exist_ok=True)
ranked = rank("\n".join(read(Path(name)) for name in sys.argv[3:]), int(sys.argv[2]))
lines = (" ".join([word, *after[:MOST_FOLLOWERS]]) + "\n" for word, after in ranked.items())
output.write_text("".join(lines), encoding="utf-8")
