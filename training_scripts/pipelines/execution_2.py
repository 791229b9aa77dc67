"""The entry point of a pipeline's second execution."""

from step import run

if __name__ == "__main__":
    run("execution-2")
