import json
import os
from pathlib import Path

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
found = {"sum": int(total), "fork_safe": os.environ["FI_EFA_FORK_SAFE"]}
Path(f"/opt/ml/model/rank-{dist.get_rank()}.json").write_text(json.dumps(found))
dist.destroy_process_group()
