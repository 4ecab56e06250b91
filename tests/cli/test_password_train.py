"""`password train`: the lists that it reads, and the model that it makes of them."""

import gzip
import math
import os
import random
from pathlib import Path

import numpy as np
import pytest

from passwords import check, digits
from support import SANITIZED, assert_refused, run, run_json

COUNTS = {"zebrafish": 40, "4711": 21, "tul,ip9": 9, 'Mar"zipan': 5, "7 dwarfs": 3, "grüße!": 1}
PLAIN = "".join(f"{password}\n" * count for password, count in COUNTS.items())
TRAIN = ["password", "train", "list", "-o", "model"]


def write(text, name="list"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def train(text, *options):
    write(text)
    run(*TRAIN, *options)
    return Path("model").read_bytes()


def lines(form):
    return "".join(
        form.format(p=password, n=count, q=password.replace('"', '""'))
        for password, count in COUNTS.items()
    )


def test_every_way_to_save_a_list_gives_one_model():
    expected = train(PLAIN)
    forms = ["{n:7} {p}\n", "{n}\t{p}\r", "{p}\t{n}\r\n\r\n", "{p},{n}\n", '"{q}"; "{n}"\n;\n']
    titled = "\ufeffMy list\n\npassword,count\n" + lines("{p},{n}\n") + "Total,79"
    for text in [*map(lines, forms), titled, PLAIN.replace("\n", " \r\n")]:
        assert train(text) == expected, text
    assert train(lines("{p} {n}\n"), "--format", "count-last") == expected
    run("password", "train", "-", "-o", "model", input=lines(forms[0]))
    assert Path("model").read_bytes() == expected
    assert b"zebrafish" not in expected


def test_the_model_ranks_as_its_list_does():
    """Each base word is a password of its own, so enumerating the likeliest is counting them."""
    words = ["zebrafish", "tulip", "marzipan", "walrus", "quince"]
    train(
        "".join(
            f"{count} {word}\n" for count, word in zip([30, 25, 20, 14, 11], words, strict=True)
        )
    )
    for rank, answer in enumerate(check(words, "--model", "model"), 1):
        assert answer["log2_lower"] - 1e-9 <= math.log2(rank) <= answer["log2_upper"] + 1e-9
        assert answer["log10_guesses"] == pytest.approx(math.log10(rank), abs=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("123456,50\n111111,20\n654321,7\n", "either end"),
        ("1,dragon\n2,monkey\n3,shadow\n", "ranks"),
        ("dragon 50\nmonkey 20\nshadow 7\n", "part of the passwords"),
        ("dragon,50,3\nmonkey,20,1\nshadow,7,8\n", "columns"),
        ("dragon,50\nmonkey\nshadow,7\nmaster\n", "do not all"),
        ("dragon\tred\nmonkey\tblue\n", "do not all"),
        ("letmein\n" * 9000 + "50 dragon\n" * 10000, "counts"),
    ],
    ids=lambda value: value[:12],
)
def test_an_ambiguous_list_needs_its_format(text, cause):
    write(text)
    assert "dragon" not in assert_refused(*TRAIN, naming=["list", cause, "--format"])
    assert os.listdir() == ["list"]
    assert run_json(*TRAIN, "--format", "plain")["lists"][0]["used"] == text.count("\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"\n\n", "no entries"),
        (PLAIN.encode("utf-16"), "UTF-16"),
        (gzip.compress(random.Random(1).randbytes(9000), mtime=0), "UTF-8"),
        (b"dragon\t1,234\r\nmonkey\t20\r\nshadow\t7\r\n", "line 1: the count"),
        (b'monkey,20\ndragon,"1,234"\nshadow,7\n', "line 2: the count"),
    ],
    ids=len,
)
def test_a_refusal_keeps_the_old_model(text, cause):
    write(text)
    write("old", "model")
    assert_refused(*TRAIN, naming=["list", cause])
    assert Path("model").read_text() == "old"


def test_bad_lines_are_skipped_and_counted_but_not_quoted():
    expected = train(PLAIN)
    bad = b"secret\xff\r\n" + b"secret" * 20000 + b"\r\nsec\0ret\r\n"
    write(PLAIN.replace("\n", "\r\n").encode() + bad)
    done = run(*TRAIN)
    assert "skipped 3 bad lines, starting with line 80" in done.stderr
    assert "secret" not in done.stdout + done.stderr
    assert Path("model").read_bytes() == expected


def test_ranked_lists_words_and_dictionaries():
    write("xqzvkwjh\nvvkqzjxw\nwjqxkzvq\n", "words")
    write("kzjwqxvv\nkzjwqxvv's\nqqjxzwkv\nzxkvqwjj\njjwzvkxq\n", "dictionary")
    options = ["--format", "ranked", "--words", "words", "--dictionary", "dictionary"]
    train("".join(f"{word}\n" for word in COUNTS), *options)
    tried = ["zebrafish", "tul,ip9", "xqzvkwjh", "wjqxkzvq", "qqjxzwkv", "kzjwqxvv's", "hjzqwvkx"]
    first, third, *words, possessive, absent = 10 ** np.array(digits(tried, "--model", "model"))
    assert (first, third) == pytest.approx((1, 3), rel=0.01)
    assert words == sorted(words)
    assert all(np.array(words) <= np.array([1, 3, 4]) + 50)
    assert min(possessive, absent) > 1000
    write(lines("{p}\t{n}\n"), "words")
    assert_refused(*TRAIN, *options, naming=["words", "columns"])


def test_a_sentence_costs_its_ranks_within_one_language():
    """The words are too odd to be spelled for less."""
    words = ["".join(random.Random(n).choices("qxjkvw", k=12)) for n in range(40)]
    first, other = words[:20], words[20:]
    write("\n".join([f"{first[0]} {' '.join(first[4:9])}", *first[1:]]), "first")
    write("\n".join(other), "other")
    train(PLAIN, "--language", "first", "--language", "other")
    after = ["", first[6], first[15], other[15]]
    alone, *more = 10 ** np.array(digits([first[0] + each for each in after], "--model", "model"))
    paired, unpaired, mixed = more / alone
    assert (paired, unpaired) == pytest.approx((3, 16), rel=0.01)
    assert mixed > 10 * unpaired
    reverse, last = digits([first[6] + first[0], first[6]], "--model", "model")
    assert 10 ** (reverse - last) == pytest.approx(8, rel=0.01)


def test_series_months_and_a_notice():
    write("xqzvk wjqxk vvkqz\n", "series")
    write("kzjwq\n", "months")
    write("Lists by somebody.\n", "notice")
    model = train(PLAIN, "--series=series", "--months=months", "--notice=notice")
    assert b"Lists by somebody.\n" in model
    tried = ["xqzvkwjqxkvvkqz", "vvkqzwjqxkxqzvk", "xqzvkvvkqz", "17.kzjwq.1984", "17.xqzvk.1984"]
    answers = check(tried, "--model=model")
    assert ["series" in each["codes"] for each in answers] == [True, True, False, False, False]
    assert answers[3]["score"] < answers[4]["score"]
    assert_refused(*TRAIN, "--notice=absent", naming=["absent"])


def test_the_blend_moves_an_estimate_towards_the_spelling_but_never_up_a_score():
    chance = random.Random(5)
    alike = ["".join(chance.choices(["ba", "na", "ta"], k=4)) for _ in range(2000)]
    text = "\n".join([*alike, *["xq7zk9vw"] * 30])
    tried = ["xq7zk9vw", *("qT7zR0b35x!k"[:length] for length in range(1, 13)), "banatabana"]
    train(text)
    plain = check(tried, "--model=model")
    train(text, "--blend")
    blended = check(tried, "--model=model")
    moves = [b["log10_guesses"] - a["log10_guesses"] for a, b in zip(plain, blended, strict=True)]
    assert moves[-1] < 0 < max(moves) <= 1
    assert all(b["score"] <= a["score"] for a, b in zip(plain, blended, strict=True))


def test_a_listed_apostrophe_is_found_between_spaces():
    write("xqz'vk\nwjqxkzvq\n", "words")
    train(PLAIN, "--words", "words")
    joined, spaced = digits(
        ["wjqxkzvqxqz'vkzebrafish", "wjqxkzvq xqz'vk zebrafish"], "--model=model"
    )
    assert spaced - joined == pytest.approx(math.log10(2), abs=0.01)


def test_a_language_is_read_as_saved_and_its_bad_lines_are_counted():
    write("ich bin liebe\ndich\nliebe dich\nbin\n", "language")
    expected = train(PLAIN, "--language", "language")
    write("\ufeffIch\tbin,  liebe\r\n\r\ndich \r\nLIEBE\u00a0dich\r\nbin", "language")
    assert train(PLAIN, "--language", "language") == expected
    write(b"ich bin liebe\ndich\n\xff\nliebe dich\n" + b"zu " * 2000 + b"\nbin\n", "language")
    assert "skipped 2 bad lines, starting with line 3" in run(*TRAIN, "--language=language").stderr
    assert Path("model").read_bytes() == expected


@pytest.mark.parametrize("output", ["list", "link", "words"])
def test_the_model_replaces_no_input(output):
    write(PLAIN)
    write(PLAIN, "words")
    os.symlink("list", "link")
    assert_refused("password", "train", "list", "--words", "words", "-o", output, naming=["input"])
    assert Path(output).read_text() == PLAIN


def test_training_keeps_to_its_memory():
    def peak_kilobytes():
        done = run(*TRAIN, "--memory", "32M", under=["time", "-f", "%M"])
        return int(done.stderr.splitlines()[-1]), "forgotten" in done.stderr

    write("dragon\n")
    idle, _ = peak_kilobytes()
    chance = random.Random(3)
    write("".join(f"x{chance.getrandbits(64):x}x\nzebrafish\n" for _ in range(200000)))
    peak, forgot = peak_kilobytes()
    assert forgot
    assert SANITIZED or peak < idle + 32 * 1024
    assert digits(["zebrafish"], "--model", "model") == [0]
