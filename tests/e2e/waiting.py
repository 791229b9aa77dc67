import time


def eventually(condition, seconds=300):
    """The first true value of `condition`. The deadline allows for a slow, loaded machine."""
    deadline, pause = time.monotonic() + seconds, 0.05
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(pause)
        pause = min(pause * 2, 1)
    return value
