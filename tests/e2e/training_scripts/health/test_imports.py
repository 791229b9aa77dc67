"""Breakage is told from harmless failures, in one environment that has every kind of both."""

import re

import pytest

from tests.e2e.training_scripts.health.builders import EXTENSION, Image

UNDEFINED = "extern int gone_from_the_framework; int *use = &gone_from_the_framework;"
CRASH = "import ctypes; ctypes.string_at(0)"

BROKEN = {
    "lacking": "No module named 'needed'.*lacking 1.0 requires needed, which is absent",
    "renamed": "No module named 'PIL'.*requires pillow",
    "skewed": "cannot import name 'dropped'.*skewed 1.0 requires base<2, not 2.0",
    "unpinned": "no attribute 'dropped'.*the image has base 2.0",
    "moved": "No module named 'base.old'",
    "linked": r"the library libabsent\.so\.3 is missing.*The same error stops dependent",
    "runtime": r"libcudart\.so\.1 is missing",
    "reworded": r"libother\.so\.1 is missing",
    "mismatched": "undefined symbol: gone_from_the_framework",
    "lazy": "`import lazy.core`.*requires base<2",
    "hollow": "`import hollow.a`.*RuntimeError: no core",
    "crashing": r"crashed \(Segmentation fault\)",
    "hanging": "hung for 3 s",
    "dated": "pkg_resources came with setuptools before 82",
    "spaced": "`import space.spaced`.*ZeroDivisionError",
    "deleted": "No module named 'deleted'",
    "fallback": "ValueError: .*the real cause",
}
NOTED = {
    "plugin": "No module named 'its_host'",
    "extra": "No module named 'matplotlib'",
    "asking": "pip install fancy",
    "driven": r"libnvidia-example\.so\.1",
    "gpu": "Found no NVIDIA driver",
    "windows": "winreg",
    "classified": "OSError",
    "windowed": "DISPLAY",
    "runner": "SystemExit",
    "superseded": "already registered",
    "quitter": "exited with 3",
}


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    image = Image(tmp_path_factory.mktemp("image"))
    add = image.install

    def with_extension(name, init="from . import _core", **how):
        core = image.compiled(how.pop("source", ""), **how)
        add(name, {f"{name}/__init__.py": init, f"{name}/_core{EXTENSION}": core})

    add("base", "", version="2.0")
    add("lacking", "import needed", ["needed>=1"])
    add("renamed", "import PIL", ["Pillow"])
    add("skewed", "from base import dropped", ["base<2"])
    add("unpinned", "import base; base.dropped", ["base"])
    add("moved", "import base.old", ["base"])
    with_extension("linked", linked_to="libabsent.so.3")
    add("dependent", "import linked", ["linked"])
    with_extension("runtime", linked_to="libcudart.so.1")
    hiding = "try:\n from . import _core\nexcept ImportError:\n raise ImportError('reinstall me')"
    with_extension("reworded", hiding, linked_to="libother.so.1")
    with_extension("mismatched", "", source=UNDEFINED)
    add("lazy", {"lazy/__init__.py": "", "lazy/core.py": "from base import gone"}, ["base<2"])
    hollow = dict.fromkeys(("hollow/a.py", "hollow/b.py"), "raise RuntimeError('no core')")
    add("hollow", {"hollow/__init__.py": "", **hollow})
    add("crashing", {"crashing/__init__.py": CRASH, "crashing/part.py": ""})
    add("hanging", {"hanging/__init__.py": "import time; time.sleep(600)", "hanging/part.py": ""})
    add("dated", "import pkg_resources")
    add("spaced", {"space/spaced/__init__.py": "1 / 0"})
    add("deleted", {"deleted.py": ""})
    (image.site / "deleted.py").unlink()
    add("fallback", "try:\n import quick\nexcept ImportError:\n int('the real cause')")

    add("plugin", "import its_host")
    add("extra", "import matplotlib", ['matplotlib; extra == "plot"', "unrelated"])
    add("asking", "raise ImportError('run pip install fancy')", ['fancy; extra == "all"'])
    with_extension("driven", linked_to="libnvidia-example.so.1")
    add("gpu", "raise RuntimeError('Found no NVIDIA driver on your system')")
    add("windows", "import winreg", ['pywin32; sys_platform == "win32"'])
    add("classified", "raise OSError", headers="Classifier: Operating System :: MacOS\n")
    add("windowed", "import os; os.environ['DISPLAY']")
    add("runner", {"runner.py": "import argparse; argparse.ArgumentParser().error('usage')"})
    add("superseded", "raise type('AlreadyExistsError', (Exception,), {})('gs already registered')")
    add("quitter", "import os; os._exit(3)")

    add("complaining", "", ["base<2", "absent"])
    leaked = dict.fromkeys(("tests/__init__.py", "docs/conf.py", "setup.py", "stray.py"), "1 / 0")
    add("leaky", {"leaky/__init__.py": "", "leaky/dead.py": "1 / 0", "leaky/a.py": "", **leaked})
    clash = f"import os\nif hasattr(os, 'mark'): {CRASH}\nos.mark = 1"
    add("either", {"either/__init__.py": "", "either/a.py": clash, "either/b.py": clash})
    add("report", "def own(): pass")  # the name of one of the scripts
    add("reporting", "from report import own", ["report"])
    add("forking", "import os, threading; os.fork(); threading.Timer(600, print).start()")
    library = image.compiled("", soname="libframework.so")
    loading = "import ctypes; ctypes.CDLL(__path__[0] + '/libframework.so')"
    add("framework", {"framework/__init__.py": loading, "framework/libframework.so": library})
    add("kernels", {f"kernels{EXTENSION}": image.compiled("", linked_to="libframework.so")})
    (image.site / "empty-1.0.dist-info").mkdir()
    return image


@pytest.fixture(scope="module")
def found(crowded):
    return crowded.examine(SEATRIAL_HEALTH_TIMEOUT="3")


def test_exactly_the_broken_distributions_fail(found):
    assert set(found.failures) == {f"import {name}" for name in BROKEN}


@pytest.mark.parametrize("name", BROKEN)
def test_a_failure_names_the_package_the_cause_and_the_way_to_ignore_it(found, name):
    detail = found.failures[f"import {name}"]
    assert re.match(f"{name} 1.0 is broken: .*{BROKEN[name]}", detail)
    assert f"`ignore_packages: [{name}]`" in detail


@pytest.mark.parametrize("name", NOTED)
def test_a_harmless_failure_is_a_note(found, name):
    assert re.search(f"^{name} 1.0 does not import here: .*{NOTED[name]}", found.notes, re.M)


def test_complaints_without_a_symptom_are_notes(found):
    assert (
        "complaining 1.0 requires base<2, not 2.0; complaining 1.0 requires absent" in found.notes
    )
    assert "empty-1.0.dist-info cannot be read" in found.notes


def test_the_inventory_lists_broken_packages_too(found):
    assert found.inventory["python_packages"].items() >= {("base", "2.0"), ("linked", "1.0")}


def test_a_rule_ignores_by_distribution_or_module_and_with_it_what_fails_inside(image):
    image.install("Odd_Name", {"odd/__init__.py": "1 / 0"})
    image.install("user", "import odd", ["odd-name"])
    image.install("other", {"module_of_other.py": "[][0]"})
    image.install("kept", "{}[0]")
    ignoring = image.examine(SEATRIAL_IGNORE_PACKAGES="odd.name,module_of_*")
    assert list(ignoring.failures) == ["import kept"]


@pytest.mark.parametrize(("accelerator", "failures"), [("gpu", ["import gpu"]), ("neuron", [])])
def test_beside_the_accelerator_its_driver_is_no_excuse(image, accelerator, failures):
    image.install("gpu", "raise RuntimeError('CUDA driver version is insufficient')")
    found = image.examine("check_accelerator.py", SEATRIAL_ACCELERATOR=accelerator)
    assert list(found.failures) == failures


def test_the_standard_library_must_be_whole_but_for_its_windows_and_terminals(image):
    (image.site / "without.pth").write_text("import sys; sys.modules['_lzma'] = None\n")
    (image.site / "slim.pth").write_text("import sys; sys.modules['_tkinter'] = None\n")
    assert list(image.examine().failures) == ["import lzma"]


def test_a_stand_in_says_so_and_blames_nothing(image):
    image.install("broken", "1 / 0")
    found = image.examine(SEATRIAL_ON_STAND_IN="1", SEATRIAL_CLAIMS='{"python": "2.7"}')
    assert not found.failures
    assert found.notes.startswith("This examined the stand-in")
    assert "not held against the image: broken 1.0 is broken" in found.notes


def test_the_look_for_a_dear_cases_library_forgives_only_a_missing_driver(image):
    image.install("driven", "raise OSError('libcuda.so.1: cannot open shared object file')")
    (image.folder / "libplugin-ofi.so").touch()
    wanted = ("--modules", "driven,absent", "--libraries", "libplugin,libnowhere")
    found = image.examine("check_installed.py", *wanted, LD_LIBRARY_PATH=str(image.folder))
    assert list(found.failures) == ["absent", "libnowhere"]
    assert list(found.passes) == ["driven", "libplugin"]
