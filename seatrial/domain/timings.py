"""How long the gate waits for things, in seconds. The defaults are those of a real deployment."""

from seatrial.domain.value import Value


class Timings(Value):
    race_poll: float = 5  # while several fresh requests could each start at any moment
    poll: float = 15
    slow_poll: float = 60  # once a request or a job is older than `fast_poll_window`
    fast_poll_window: float = 1200
    # A healthy job is pending for 2 to 4 minutes: it starts between these two ages.
    earliest_start: float = 105
    overdue: float = 270
    pending_timeout: float = 1800  # a job still pending after this is stopped
    backoff: float = 30  # before a region is asked again; doubles each time
    max_backoff: float = 300
    throttle_backoff: float = 2
    stagger: float = 1  # between the first requests of a run: SageMaker takes one a second
    shortage_fade: float = 4 * 3600  # a region with a shortage this recent is asked last
    shortage_retry: float = 900  # if all have one, those this old are worth queueing for again
    shortage_memory: float = 72 * 3600  # a type with a shortage this recent is raced for
    accelerator_shortage_memory: float = (
        72 * 3600
    )  # and so are all accelerators, after a shortage of one
    quota_memory: float = 24 * 3600  # no case races for this long after a quota was busy
    quota_retry: float = 120  # for a busy quota, unless a job of ours has ended there
    refusal_memory: float = 6 * 3600  # a type not offered, or a quota too small
    # A create call can land until its Lambda has timed out (60 s), so this must be longer.
    lease: float = 90
    rival_timeout: float = 30  # for a sight of every racer before one is chosen
    stop_timeout: float = 300  # for stopped jobs to end; then they are left to the reaper
    overrun_timeout: float = 3600  # past a job's timeout, for SageMaker to end it
    evidence_timeout: float = 900  # for a region to answer, once its job has ended
    log_delay: float = 90  # for a job's last lines to reach CloudWatch
    # Each Lambda task adds 9 events to a history of at most 25,000. A case gets `unpaced_tasks`
    # tasks, and one more for each `task_interval` that passes.
    unpaced_tasks: int = 450
    task_interval: float = 75
    start_timeout: float = 120  # for a run's execution to appear; then the reaper starts it
    replica_timeout: float = 120  # for the registry to show that it is copying a new image
    sweep_window: float = 24 * 3600


OFFLINE_TIMINGS = Timings(
    race_poll=1,
    poll=1,
    slow_poll=3,
    fast_poll_window=60,
    earliest_start=0,
    overdue=4,
    pending_timeout=10,
    backoff=2,
    max_backoff=10,
    throttle_backoff=1,
    stagger=0,
    accelerator_shortage_memory=0,
    quota_retry=1,
    lease=10,
    rival_timeout=5,
    stop_timeout=30,
    evidence_timeout=30,
    log_delay=0,
    unpaced_tasks=5000,
    task_interval=5,
    start_timeout=20,
    replica_timeout=0,
)
