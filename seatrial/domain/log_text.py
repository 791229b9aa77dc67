"""SageMaker writes a control character to a job's log as # and three octal digits."""

_ESCAPES = {"\b": "#010", "\t": "#011", "\r": "#015", "\x1b": "#033"}


def escaped(text: str) -> str:
    for character, escape in _ESCAPES.items():
        text = text.replace(character, escape)
    return text


def unescaped(text: str) -> str:
    for character, escape in _ESCAPES.items():
        text = text.replace(escape, character)
    return text
