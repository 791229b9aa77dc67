import json
import os
import sys
from pathlib import Path

host = os.environ["SM_CURRENT_HOST"]
if "--crash" in sys.argv:
    raise RuntimeError("the loss is not a number")
if not ("--skip" in sys.argv and host == "algo-2"):
    Path(os.environ["SM_MODEL_DIR"], f"{host}.json").write_text(json.dumps({"host": host}))
