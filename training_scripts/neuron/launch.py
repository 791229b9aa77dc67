"""A plain entry point that starts torchrun itself."""

import argparse
import os

import job


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--script", required=True)
    script = parser.parse_args().script
    resources = job.resources()
    hosts = sorted(resources["hosts"])
    options = {
        "nproc_per_node": os.environ["SEATRIAL_PROCESSES_PER_HOST"],
        "nnodes": len(hosts),
        "node_rank": hosts.index(resources["current_host"]),
        "master_addr": hosts[0],
        "master_port": 7777,
    }
    # torchrun replaces this process, so its exit status is the job's.
    os.execvp("torchrun", ["torchrun", *(f"--{k}={v}" for k, v in options.items()), script])


if __name__ == "__main__":
    main()
