import json
from pathlib import Path

import horovod.torch as hvd
import torch

hvd.init()
total = hvd.allreduce(torch.tensor([hvd.rank() + 1]), op=hvd.Sum)
found = {"size": hvd.size(), "sum": int(total)}
Path(f"/opt/ml/model/rank-{hvd.rank()}.json").write_text(json.dumps(found))
