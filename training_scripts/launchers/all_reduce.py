"""Exchanges values among whatever ranks the launcher started."""

import argparse

from collectives import exchange
from torch_group import joined


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--backend")
    backend = parser.parse_args().backend
    if backend == "smddp":
        import smdistributed.dataparallel.torch.torch_smddp  # noqa: F401  (registers the backend)
    with joined(backend) as group:
        group.leave(**exchange(group))


if __name__ == "__main__":
    main()
