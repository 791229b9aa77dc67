"""Every rank writes down where Horovod says that it is."""

import horovod.torch as hvd
import job
from mpi_endings import live_until_seen

if __name__ == "__main__":
    hvd.init()
    place = {"local-rank": hvd.local_rank(), "rank": hvd.rank(), "size": hvd.size()}
    job.leave(f"local-rank-{hvd.local_rank()}-rank-{hvd.rank()}.json", place)
    live_until_seen()
