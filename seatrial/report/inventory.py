"""An image's inventory, for a terminal."""

from rich.console import Console

from seatrial.domain.verdict import Inventory
from seatrial.report.lines import columns, line, show


def print_inventory(on: Console, inventory: Inventory) -> None:
    facts = {"Python": inventory.python, "CUDA": inventory.cuda, "System": inventory.os}
    lines = columns(((name, "bold"), value or "none") for name, value in facts.items())
    groups = {"Python": inventory.python_packages, "System": inventory.system_packages}
    for kind, packages in groups.items():
        lines += [line(), line((f"{kind} packages ({len(packages)})", "bold"))]
        lines += columns(sorted(packages.items(), key=lambda each: each[0].lower()), indent="  ")
    show(on, lines)
