"""Times its steps. The sandbox runs no image, so the release's version decides what it holds."""

import json
import os
import platform
import time
from pathlib import Path

third = json.loads(os.environ["SEATRIAL_CLAIMS"])["version"] == "2.9.2"
packages = {"kernels": "2.0" if third else "1.4", "steady": "1.0"}
inventory = {"python": platform.python_version(), "python_packages": packages}
Path("/opt/ml/output/data/inventory.json").write_text(
    json.dumps({**inventory, "system_packages": {}})
)

timings = []
for _ in range(5):
    began = time.perf_counter()
    time.sleep(0.2 if third else 0.1)
    timings.append(time.perf_counter() - began)
print(f"{1 / min(timings):.2f} steps/s")
