"""A plugin runs the code that its hash names, with options as they were meant."""

import sys

import pytest

from texsel import plugins
from texsel.errors import TexselError
from texsel.plugins import Plugin


@pytest.fixture
def choose(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(plugins, "_chosen", set())

    def write_and_choose(files, folder=".", **options):
        for name, text in files.items():
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return Plugin.choose("models", "mine:f", options, tmp_path / folder, [])

    return write_and_choose


@pytest.mark.parametrize(
    ("helper", "importing"),
    [
        ("helper.py", "from helper import N"),
        (
            "src/deep.py",
            "import sys; sys.path.insert(0, __file__[:-7] + 'src'); from deep import N",
        ),
        ("bare/nets/arch.py", "from bare.nets.arch import N"),
        ("both/__init__.py", "from both import N"),
    ],
)
def test_an_edited_helper_is_new_code(choose, helper, importing):
    first = choose({"mine.py": f"{importing}\nf = lambda: N", helper: "N = 1", "both.py": "N = 0"})
    assert first.bound()() == 1 and choose({}) == first
    second = choose({helper: "N = 2"})
    assert second.source != first.source and second.bound()() == 2
    with pytest.raises(TexselError, match="not the code that was submitted"):
        first.bound()


def test_two_folders_may_use_the_same_names(choose):
    code = "def f():\n    import helper\n    return helper.N"
    both = [choose({"mine.py": code, "helper.py": f"N = {n}"}, f"lab{n}") for n in (1, 2)]
    assert [each.bound()() for each in both * 2] == [1, 2, 1, 2]
    with pytest.raises(TexselError, match="no module 'mine'"):
        choose({}, "lab3")


def test_allowing_a_module_does_not_allow_its_imports(choose, monkeypatch):
    source = choose({"mine.py": "from os import getcwd\ndef f(): return 1"}).source
    plugins._chosen.clear()
    monkeypatch.setenv("TEXSEL_PLUGINS", "mine.py")
    assert Plugin("mine:f", source, "{}").bound()() == 1
    with pytest.raises(TexselError, match="no function 'getcwd'"):
        Plugin("mine:getcwd", source, "{}").bound()


def test_options_take_the_types_that_people_mean(choose):
    code = """
def f(gain=1, widths=(4, 4), name="a", deep=False, act=print, more: "Unknown" = None, rate=1.0):
    return gain, widths, name, deep, act, more, rate
"""
    given = {"gain": "0.5", "widths": "[8, 2]", "name": "007", "deep": "yes", "more": ["1", "b"]}
    found = choose({"mine.py": code}, **given, rate="2").bound()()
    assert found == (0.5, (8, 2), "007", True, print, [1, "b"], 2) and type(found[-1]) is float
    assert choose({}, gain="1.0", widths=["4", "4"], more=None) == choose({})


def test_a_script_cannot_end_texsel(choose):
    with pytest.raises(TexselError, match="__main__"):
        choose({"mine.py": "raise SystemExit(0)"})
