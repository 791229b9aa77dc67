"""The collectives, with NCCL saying which network it chose."""

import os

import collectives

if __name__ == "__main__":
    # The toolkit sets WARN, whatever the job's environment says.
    os.environ["NCCL_DEBUG"] = "INFO"
    collectives.main()
