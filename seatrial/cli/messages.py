"""What commands say beside their output. It goes to standard error."""

from seatrial.report.lines import console, line, paragraph, show


def say(text: str, style: str = "") -> None:
    stderr = console(stderr=True)
    show(stderr, paragraph(stderr, line(), text, style))


def say_step(doing: str) -> None:
    say(doing, "dim")


def warn(text: str) -> None:
    stderr = console(stderr=True)
    show(stderr, paragraph(stderr, line(("warning: ", "yellow")), text))


def suggest(lead: str, command: str) -> None:
    """Prints a command to run next. It is never wrapped, so that it can be copied."""
    show(console(stderr=True), [line(f"{lead}: ", (command, "bold"))])
