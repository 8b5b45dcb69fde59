"""What the entry point shows, hides and translates, for every command."""

import sys

import pytest

from edge_runtime import EdgeBayesError
from edgebayes.extras import naming_extras

# Runs the real entry point with `inspect` replaced by a command that is noisy in every way.
NOISY = """
import logging, os, sys, warnings
from edge_runtime.errors import OptionError
from edgebayes.cli import inspect
from edgebayes.cli.main import main
def noisy(model, as_json):
    os.write(1, b"native out\\n"), os.write(2, b"native err\\n")
    print("result"), print("progress", file=sys.stderr)
    warnings.warn("deprecated"), logging.getLogger("absl").warning("foreign")
    logging.getLogger("edgebayes").info("note"), logging.getLogger("edgebayes.a").warning("care")
    if str(model) != "fine":
        raise {"option": OptionError, "bug": ValueError}[str(model)]("wrong")
inspect.inspect.callback = noisy
main(prog_name="edgebayes")
"""


def test_only_our_own_output_shows(shell):
    done = shell(sys.executable, "-c", NOISY, "inspect", "fine")
    assert (done.stdout, done.stderr) == ("result\n", "progress\nnote\nWarning: care\n")
    verbose = shell(sys.executable, "-c", NOISY, "--verbose", "inspect", "fine").stderr
    assert all(text in verbose for text in ("native err", "deprecated", "foreign"))


def test_a_bad_option_is_a_usage_error_and_a_bug_is_not(shell):
    usage = shell(sys.executable, "-c", NOISY, "inspect", "option", status=2).stderr
    assert "Usage: edgebayes inspect" in usage
    assert usage.endswith("Error: wrong\n")
    bug = shell(sys.executable, "-c", NOISY, "inspect", "bug", status=1).stderr
    assert "Traceback" in bug
    assert bug.endswith("ValueError: wrong\n")


def test_a_missing_extra_names_the_install_command_and_another_module_does_not():
    with pytest.raises(EdgeBayesError, match=r'pip install "\.\[train\]"'), naming_extras():
        raise ModuleNotFoundError(name="keras.layers")
    with pytest.raises(ModuleNotFoundError), naming_extras():
        raise ModuleNotFoundError(name="misspelt")
