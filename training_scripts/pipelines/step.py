"""Runs a suite's training as a pipeline's step, and says which script the pipeline started."""

import argparse
import importlib

import job


def run(script: str) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--training", required=True, help="a module with a main()")
    importlib.import_module(parser.parse_known_args()[0].training).main()
    job.leave("step.json", {"script": script})
    if job.CHECKPOINTS.is_dir():
        (job.CHECKPOINTS / f"from-{script}").write_text(script)
