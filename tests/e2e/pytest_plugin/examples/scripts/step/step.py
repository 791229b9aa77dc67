import json
import os
from pathlib import Path

Path("/opt/ml/model/greeting.txt").write_text(json.loads(os.environ["SM_HPS"])["greeting"])
