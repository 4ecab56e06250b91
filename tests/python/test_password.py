"""`check_password`: the command's answers, from many threads, and no password in an error."""

import inspect
import json
import subprocess
import traceback
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from leakrank import check_password
from leakrank._options import JOBS
from passwords import CHECK

SECRET = "Zq8-vexing-Oboe-7731-Wren"
PASSWORDS = ["", "dragon", "AdaLovelace1815", SECRET, SECRET + "!", "a\0b", "x" * 5000, "\udce9"]
PASSWORDS += [SECRET + "\r" + SECRET, SECRET + "\0", SECRET + "\u200b", "\ufeff" + SECRET]


@pytest.mark.parametrize("has_rules", [False, True])
def test_the_answers_are_the_commands(tmp_path, has_rules):
    (tmp_path / "banned").write_text(SECRET)
    rules = {"min_length": 8, "min_score": 3, "banned": tmp_path / "banned"} if has_rules else {}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in rules.items()]
    done = subprocess.run(
        [*CHECK, "--json", "--context=Ada Lovelace", *options],
        input="\n".join(PASSWORDS).encode("utf-8", "surrogatepass"),
        capture_output=True,
    )
    for password, line in zip(PASSWORDS, done.stdout.splitlines(), strict=True):
        answer = check_password(password, context=["Ada Lovelace"], **rules)
        assert answer.json() == json.loads(line) | {"line": 1}
        assert bool(answer) == (has_rules and password == SECRET + "!")
        assert "vexing" not in repr(answer)


def test_each_option_is_a_keyword():
    keywords = set(inspect.signature(check_password).parameters) - {"password"}
    assert keywords == set(JOBS["password check"].options) - {"threads", "memory"}


def test_one_text_is_a_context_and_a_collection_is_a_banned_list():
    assert "context" in check_password("zvonimirqwath", "zvonimirqwathkesh").codes
    assert check_password(SECRET, banned={SECRET.lower()}).codes == ["banned"]
    assert check_password(SECRET.encode(), banned=["other"]).accepted


def test_entries_are_read_as_the_lines_of_a_file(tmp_path):
    (tmp_path / "banned").write_text(f'\ufeff"{SECRET}"\r\nother\r\n', encoding="utf-8")
    with open(tmp_path / "banned", encoding="utf-8") as file:
        for banned in [file, [f"other\r{SECRET}\n"], [SECRET.encode() + b"\r\n"]]:
            assert check_password(SECRET, banned=banned).codes == ["banned"]
        for banned in [file, [], ["", "\n"]]:
            with pytest.raises(ValueError, match="no entries"):
                check_password(SECRET, banned=banned)


def test_a_line_break_is_unreadable():
    for password in [SECRET + "\n", SECRET + "\r", f"{SECRET}\n{SECRET}"]:
        assert check_password(password, min_score=0).codes == ["unreadable"]


@pytest.mark.parametrize("unseen", "\0\x1b\x7f\x85\xad\u200b\u202e\u3164\ufe0f\ufeff", ids=ord)
def test_invisible_characters_neither_hide_a_password_nor_lengthen_it(unseen):
    padded = unseen * 70 + unseen.join(SECRET) + unseen
    assert check_password(padded, banned=[SECRET]).codes == ["banned"]
    assert check_password(padded, min_length=len(SECRET))
    assert not check_password(padded, min_length=len(SECRET) + 1)


@pytest.mark.parametrize("text", ["한국말글꼴", "Việt-é", "\u0390" * 680], ids=len)
def test_length_is_counted_after_nfc(text):
    for form in [text, unicodedata.normalize("NFD", text)]:
        assert check_password(form, min_length=len(text))
        assert not check_password(form, min_length=len(text) + 1)


def test_a_context_may_be_the_fields_of_a_form():
    name = "Zofia Wrzesniewska"
    for fields in [{"name": name, "phone": None}, [None, "", name]]:
        assert check_password("wrzesniewska1", fields) == check_password("wrzesniewska1", name)
    assert check_password(SECRET, [None, ""]) == check_password(SECRET)


def test_a_changed_list_is_read_again(tmp_path):
    path = tmp_path / "banned"
    for text, accepted in [("other", True), (SECRET, False)]:
        path.write_text(text)
        assert check_password(SECRET, banned=path).accepted is accepted


def test_threads_get_the_answers_of_one():
    def check(number):
        return check_password(f"user{number}x{number % 7}", [f"user{number}"], min_score=2)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(check, range(2000))) == list(map(check, range(2000)))


@pytest.mark.parametrize(
    ("password", "options", "kind"),
    [
        ([SECRET], {}, TypeError),
        (SECRET, {"context": [7]}, TypeError),
        (SECRET, {"context": ["\udce9"]}, ValueError),
        (SECRET, {"min_score": 5}, ValueError),
        (SECRET, {"min_length": -1}, ValueError),
        (SECRET, {"model": __file__}, OSError),
        (SECRET, {"banned": SECRET}, FileNotFoundError),
        (SECRET, {"banned": [SECRET, SECRET + "\udce9"]}, ValueError),
    ],
    ids=range(8),
)
def test_no_error_holds_the_password(password, options, kind):
    with pytest.raises(kind) as caught:
        check_password(password, **options)
    ours = caught.value.__traceback__.tb_next
    report = traceback.TracebackException(kind, caught.value, ours, capture_locals=True)
    assert "vexing" not in "".join(report.format()) + repr(caught.value)
