"""The default model's answers."""

import base64
import math
import random
import string
from pathlib import Path

import numpy as np
import pytest

from passwords import MODEL, check, digits


def weighted_spearman(first, second, weights):
    """As in Golla and Duermuth, On the Accuracy of Password Strength Meters."""

    def ranks(values):
        groups = np.unique(values, return_inverse=True)[1]
        ties = np.bincount(groups, weights)
        return (np.cumsum(ties) - ties / 2)[groups]

    moments = np.cov(ranks(first), ranks(second), aweights=weights)
    return moments[0, 1] / math.sqrt(moments[0, 0] * moments[1, 1])


@pytest.mark.parametrize("attack", ["online", "offline"])
def test_more_accurate_than_zxcvbn(data, attack):
    text = (data / "passwords" / f"rockyou_{attack}.tsv").read_text(encoding="utf-8")
    rows = [line.split("\t") for line in text.split("\n")[1:] if line]
    reference, weights, zxcvbn = np.array([row[1:] for row in rows], float).T
    ours = np.array(digits([row[0] for row in rows]))
    theirs = weighted_spearman(zxcvbn, reference, weights)
    least = {"online": 0.845, "offline": 0.80}[attack]
    assert weighted_spearman(ours, reference, weights) >= least > theirs > 0.7
    if attack == "offline":
        weak = reference <= 1e6
        assert np.mean(ours[weak] > 8) <= 0.0095


def test_a_separator_adds_a_few_bits_once():
    for words in [["x", "y", "z", "1", "2", "3"], ["letmein", "dragon"]]:
        joined, *separated = digits([mark.join(words) for mark in ["", " ", "-", "."]])
        assert all(0 <= (each - joined) * math.log2(10) <= 5 for each in separated)


@pytest.mark.parametrize("password", ["lemon lemon", "a" * 30, "bbbcccdddfffggg"])
def test_repeats_are_weak(password):
    [answer] = check([password])
    assert answer["score"] <= 1
    assert "Repeating" in " ".join(answer["reasons"])


@pytest.mark.parametrize(
    "context", [["Ada", "King", "Lovelace"], ["Ada King Lovelace"], ["ada.king@lovelace.example"]]
)
def test_the_context_is_weak_and_named(context):
    names = ["ada lovelace", "AdaKingLovelace"]
    told = check(names, *[f"--context={text}" for text in context])
    for answer, alone in zip(told, check(names), strict=True):
        assert answer["score"] <= 1
        assert answer["log10_guesses"] < alone["log10_guesses"]
        assert "context" in " ".join(answer["reasons"])
        assert "context" not in " ".join(alone["reasons"])


def test_a_long_context_is_found_inside_a_password():
    name = "zvonimirqwathkeshbrundjolf"
    assert digits([f"7{name}!"], "--context", name)[0] < 6 < 10 < digits([f"7{name}!"])[0]


def test_accents_add_little():
    plain, composed, decomposed = digits(["password", "pässwörd", "pa\u0308sswo\u0308rd"])
    assert plain < composed == decomposed < plain + 1 < 2


def test_one_symbol_is_like_another():
    estimates = digits(["monkey_12345", "monkey@12345", "monkey$12345"])
    assert max(estimates) < min(6, min(estimates) + 1)


def test_random_characters_beat_a_made_up_word_but_not_brute_force():
    wordlike, drawn = digits(["blurpadorp", "qT7zR0b35x"])
    assert wordlike + 3 < drawn <= 10 * math.log10(62)


def test_empty_and_long_lines():
    blob = base64.b64encode(random.Random(1).randbytes(3072)).decode()
    empty, long, leet = check(["", blob, "1!" * 500])
    assert (empty["score"], empty["log10_guesses"], empty["reasons"]) == (0, 0, ["It is empty."])
    assert (long["score"], long["log10_guesses"]) == (4, pytest.approx(30, abs=0.01))
    assert leet["score"] <= 1
    assert "first 64 characters" in long["reasons"][-1]


def test_random_passwords_and_phrases_score_4():
    chance = random.Random(2)
    words = Path("/usr/share/dict/american-english").read_text(encoding="utf-8").split()
    alphabets = [string.ascii_letters + string.digits, string.printable[:94]]
    drawn = ["".join(chance.choices(each, k=12)) for each in alphabets for _ in range(300)]
    drawn += [mark.join(chance.choices(words, k=5)) for mark in ["", " ", "-"] for _ in range(100)]
    assert {answer["score"] for answer in check(drawn)} == {4}


def test_scores_follow_the_steps_and_bounds_are_within_a_bit():
    answers = check(["123456", *("qT7zR0b35x!k"[:length] for length in range(1, 13))])
    assert {answer["score"] for answer in answers} == {0, 1, 2, 3, 4}
    for answer in answers:
        assert answer["score"] == sum(answer["log10_guesses"] >= step for step in [3, 6, 8, 10])
        assert 0 <= answer["log2_upper"] - answer["log2_lower"] <= 1
        assert answer["reasons"]


@pytest.mark.parametrize(
    ("password", "reason"),
    [
        ("letmein", "common password"),
        ("klmnopqr", "sequence"),
        ("wertyhgfd", "keyboard"),
        ("17/03/1962", "date"),
        ("el3ph@nt", "substitutions"),
        ("tnahpele", "backwards"),
    ],
)
def test_each_route_gives_its_reason(password, reason):
    [answer] = check([password])
    assert answer["score"] <= 2
    assert reason in " ".join(answer["reasons"])


@pytest.mark.parametrize(
    ("passwords", "most", "reason"),
    [
        ("йцукенгшщз ЙЦУКЕНГШЩЗХЪ ячсмитьбю фівапролджє ςερτυθιοπ", 1, "keyboard"),
        ('&é"\'(-è_çà)= &é"\'(§è!çà)- !"§$%&/()=? uiopü+#äöl', 1, "keyboard"),
        ('!"£$%^&*() !"£$%&/()= !"·$%&/()= !"#¤%&/()= !"#$%&/()= !\'^+%&/()=', 1, "keyboard"),
        ("aoeuidhtns arstdhneio qwertyuıopğü שדגכעיחלךף ضصثقفغعهخح", 1, "keyboard"),  # noqa: RUF001
        ("ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔ", 1, "keyboard"),
        ("пароль123 привет2020 κωδικός1", 2, "word"),  # noqa: RUF001
        ("გამარჯობა1 բարեւձեզ1", 3, "like a word"),  # noqa: RUF001
        ("a1b2c3d4e5f6g7 9z8y7x6w5v azbycxdwev a1!b2!c3!d4! p1a2s3s4w5o6r7d8", 1, "sequence"),
        ("3.14159265358979 2,718281828459045 16180339887498 1415926535897932", 1, "sequence"),
        ("tobeornottobe whatisthisfor", 2, "words"),
    ],
)
def test_well_known_kinds_are_weak(passwords, most, reason):
    for password, answer in zip(passwords.split(), check(passwords.split()), strict=True):
        assert answer["score"] <= most, password
        assert reason in " ".join(answer["reasons"]), password


@pytest.mark.parametrize(
    ("passwords", "code"),
    [
        ("!QAZ@WSX#EDC$RFV 1qaz@WSX3edc$RFV 1qaz!QAZ2wsx@WSX zaq1XSW@cde3VFR$", "keyboard"),
        ('7ujm*IK<9ol.)P:? 1qay"WSX3edc$RFV 1qaz#EDC5tgb&UJM !qaz@wsx#edc$rfv', "keyboard"),
        ("1qaz0okm2wsx9ijn 2wsx&UJM4rfv(OL>", "keyboard"),
        ("qetuoadgjlzcbm mnbvcxzlkjhgfdsapoiuytrewq wryipsfhkxvn rueiwoqp", "keyboard"),
        ("24.Dezember.1990 December25th2020 15deagostode1995 7stycznia1993", "date"),
        ("2026-12-31T23:59 20240315T143722 2024-03-15T14:37:22+01:00 Friday,3June2011", "date"),
        ("onetwothreefourfivesix JanFebMarAprMayJun eins-zwei-drei-vier-fünf", "series"),
        (
            "tennineeightsevensix lunesmartesmiercoles twofoursixeightten sixSEVENeightNINEten",
            "series",
        ),
        ("seniseviyorum akusayangkamu tiamotantissimo jagalskardig yatebyalyublyu", "words"),
        ("5101520253035404550 2468101214161820 19901991199219931994 1248163264128256", "sequence"),
        ("100999897969594 07142128354249 1123581321345589 10-20-30-40-50-60", "sequence"),
        ("abc123def456ghi789 12ab34cd56ef78gh", "sequence"),
        ("qwe123asd456zxc789 qwertyuiopasdfgh", "keyboard"),
        ("one1two2three3four4 jan01feb02mar03apr04", "series"),
        ("sunflower1987sunflower Welcome2027!Welcome", "repeat"),
        ("password@gmail.com www.dragon.co.uk", "words"),
    ],
)
def test_shapes_dates_series_and_phrases_are_weak(passwords, code):
    for password, answer in zip(passwords.split(), check(passwords.split()), strict=True):
        assert answer["score"] <= 2, password
        assert code in answer["codes"], password


def test_a_part_of_the_context_is_weak_and_named():
    parts = ["bronislawkowal", "slawkowalczyk!", "br0nisl4wk0wal", "Kowalcz1987"]
    told = check(parts, "--context=bronislawkowalczyk@example.org")
    assert all(each["score"] <= 1 and "context" in each["codes"] for each in told)
    assert not any("context" in each["codes"] for each in check(parts, "--context=ada@example.org"))


def test_what_addresses_share_is_cheap_but_is_not_context():
    passwords = ["https://www.quillobooks.com", "john.smith@gmail.com", "quillobooks-Zq8-vex-Oboe7"]
    site, other, strong = check(passwords, "--context=quillobooks.com", "--context=ada@gmail.com")
    assert site["score"] <= 2
    assert "context" in site["codes"]
    assert "context" not in other["codes"]
    assert (strong["score"], strong["codes"]) == (4, ["context"])


def test_chance_gives_no_reason():
    cases = {"йцукенгшщзхъфыва": "accents", "thisismypassword": "repeat", "dresser": "keyboard"}
    for code, answer in zip(cases.values(), check(cases), strict=True):
        assert code not in answer["codes"]


def test_only_a_common_password_is_called_one():
    passwords = ["dragon", "Dragon", "dr4g0n", "d r a g o n", "tabletcowboyriver", "tabletcowboy"]
    said = [[code for code in each["codes"] if "common" in code] for each in check(passwords)]
    assert said == [["common_password"]] * 2 + [["built_on_common_password"]] * 2 + [[]] * 2


def test_the_model_holds_its_credit_and_licence():
    model = MODEL.read_bytes()
    assert len(model) < 20e6
    for words in [b"Attribution-ShareAlike 4.0", b"Robyn Speer", b"SUBTLEX", b"Daniel Wolf"]:
        assert words in model


def test_everyday_sentences_are_weak_however_they_are_written():
    sentences = ["ich liebe dich", "no lo sé, señor", "c'est ma vie", "ik ben er niet"]
    sentences += ["não sei nada", "to nie jest tak", "já to nevím", "nem tudom", "don't look back"]
    joined = ["".join(filter(str.isalpha, each)) for each in sentences]
    for sentence, bare, spaced in zip(sentences, digits(joined), digits(sentences), strict=True):
        assert bare < 8, sentence
        assert spaced <= bare + 2.01 * math.log10(2), sentence  # a bit each for spaces and accents


def test_a_saying_is_weaker_than_its_words_in_another_order():
    for saying in ["the best of both worlds", "as soon as possible", "there is no place like home"]:
        words = saying.split()
        in_order, backwards = digits(["".join(words), "".join(reversed(words))])
        assert in_order < min(9, backwards), saying


def test_the_manual_gives_the_scores_of_its_examples():
    examples = ["seniseviyorum", "thereisnoplacelikehome", "apennysavedisapennyearned"]
    assert [each["score"] for each in check(examples)] == [1, 2, 4]


def test_the_context_is_named_inside_a_sentence():
    [answer] = check(["longlivetheking"], "--context", "Ada King")
    assert "context" in " ".join(answer["reasons"])


def test_short_words_of_many_languages_do_not_spell_random_letters():
    chance = random.Random(4)
    drawn = ["".join(chance.choices(string.ascii_lowercase, k=12)) for _ in range(5000)]
    assert sum(answer["score"] < 4 for answer in check(drawn)) <= 5


def test_long_random_strings_of_another_script_score_4():
    chance = random.Random(3)
    letters = [chr(code) for code in range(0x430, 0x450)]
    drawn = ["".join(chance.choices(letters, k=16)) for _ in range(200)]
    assert {answer["score"] for answer in check(drawn)} == {4}
