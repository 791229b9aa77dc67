import json
import os
from pathlib import Path

import torch
from torchvision.transforms.functional import hflip

given = json.loads(os.environ["SM_HPS"])
files = Path(os.environ["SM_CHANNEL_TRAINING"]).glob("*.csv")
numbers = torch.tensor([float(cell) for file in files for cell in file.read_text().split(",")])
total = float(hflip(numbers.reshape(1, 1, -1)).sum()) * given["scale"]
print(f"total={total};")
Path("/opt/ml/model/model.json").write_text(json.dumps({"total": total, "given": given}))
Path("/opt/ml/output/data/report.txt").write_text("trained")
