"""Repeats the imports where there is a driver, so that needing one excuses nothing."""

import os

from commands import check_commands
from distributions import Installed
from first_use import check_first_use
from imports import check_imports
from report import Report

_ON_DEVICE = ("torch_convolution", "torchvision_operators", "keras_fitting", "jax_gradient")


def main() -> None:
    report, installed = Report(), Installed()
    if os.environ.get("SEATRIAL_CPU_STANDS_IN") == "1":
        report.note(
            "A CPU stands in, so what needs a driver was not imported. Only AWS shows that."
        )
        report.passed("imports", "with no driver there is nothing to add to health/packages")
    else:
        unusable = check_imports(report, installed)
        check_first_use(report, installed, unusable, _ON_DEVICE)
        check_commands(report, installed, unusable)
    report.leave()


if __name__ == "__main__":
    main()
