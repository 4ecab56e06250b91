"""The installed man page and completions, read by man and the shells, against --help."""

import os
import re
from pathlib import Path

import pytest
from installing import shell

# Types a line into an interactive zsh, and notes the matches that it is offered.
ZSH = r"""
zmodload zsh/zpty
zpty inner zsh -fi
zpty -w inner "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD; LISTMAX=999; PS1="
zpty -w inner 'list() { zle list-choices; zle -M ""; BUFFER=exit; zle accept-line }'
zpty -w inner 'note() { local -a m; builtin compadd -O m "$@"; print -l -- $m >>matches }'
zpty -w inner 'compadd() { note "$@"; builtin compadd "$@" }'
zpty -w inner 'zle -N list; bindkey "^T" list'
zpty -w -n inner "$2"$'\C-t'
zpty -r inner >/dev/null
cat matches; rm matches
"""


def complete_bash(share, line):
    script = """source "$1"; read -ra COMP_WORDS <<<"$2"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _leakrank leakrank "${COMP_WORDS[-1]}"; echo "${COMPREPLY[@]}" """
    return shell("bash", "-c", script, "-", share / "bash-completion/completions/leakrank", line)


def complete_zsh(share, line):
    return shell("zsh", "-fc", ZSH, "-", share / "zsh/site-functions", line)


def complete_fish(share, line):
    script = "source $argv[1]; complete -C $argv[2] | cut -f1"
    file = share / "fish/vendor_completions.d/leakrank.fish"
    return shell("fish", "-c", script, file, line, env=os.environ | {"HOME": str(Path.cwd())})


@pytest.fixture(scope="module")
def options(prefix):
    """Each command's options, by its help."""
    program = prefix / "bin/leakrank"
    overview = shell(program, "-h").split("Options:")[0]
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", overview, re.M)
    assert "attack" in commands
    pattern = re.compile(r"^  (?:-\w,|   ) (--[\w-]+)", re.M)
    return {name: set(pattern.findall(shell(program, *name.split(), "-h"))) for name in commands}


@pytest.mark.parametrize("complete", [complete_bash, complete_zsh, complete_fish])
def test_completion_offers_every_command_and_just_its_options(prefix, options, complete):
    for command, expected in options.items():
        typed = "leakrank"
        for word in command.split():
            assert word in complete(prefix / "share", f"{typed} {word[:3]}").split()
            typed += f" {word}"
        offered = complete(prefix / "share", f"leakrank {command} --").split()
        assert {word for word in offered if word.startswith("--")} == expected


@pytest.mark.parametrize("complete", [complete_bash, complete_zsh, complete_fish])
def test_completion_offers_an_options_values(prefix, complete):
    offered = complete(prefix / "share", "leakrank attack set.npz --search qu").split()
    assert set(offered) == {"quick"}


def test_man_page_has_every_option_under_its_command(prefix, options):
    page = prefix / "share/man/man1/leakrank.1"
    assert shell("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page) == ""
    text = shell("man", "-M", prefix / "share/man", "leakrank")
    common, *sections = re.split(r"^   leakrank ", text, flags=re.M)
    described = {
        re.match(r"[a-z]+( [a-z]+)?", section)[0]: common + section for section in sections
    }
    assert described.keys() == options.keys()
    for command, expected in options.items():
        assert expected <= set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", described[command], re.M))
