"""What the Lambda tasks do. Each step is safe to run twice, concurrently, or after dying."""

import logging

log = logging.getLogger("seatrial")
log.addHandler(logging.NullHandler())
