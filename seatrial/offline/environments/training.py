"""The environments that stand in for a training image on sandbox hosts.

Each holds the real library, AWS's real toolkit, OpenMPI and OpenSSH. Hosts see it at `MOUNT`, as
in AWS's images, so it does not matter where the cache is or what its path is made of.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from seatrial.offline.environments.recipe import Environment, Recipe

MOUNT = "/opt/conda"
PACKAGES_MOUNT = "/opt/packages"
SITE_PACKAGES = "lib/python3.11/site-packages"
PATH_FILE = "added.pth"
"""In the user's site folder, it puts added packages before the stand-in's own but after the
standard library, which an old backport such as `typing` would otherwise replace."""

# The toolkit's mpirun options do not work with OpenMPI 5.
_HOST = ("python 3.11.*", "openmpi 4.1.6.*", "mpi4py 4.1.*", "openssh 10.*", "bubblewrap 0.11.*")
_TORCH = ("pytorch 2.9.1.* cpu_generic*", "torchvision 0.24.* cpu*", "numpy 2.4.*")

# The toolkit and what its `train` imports. It declares more, for serving and RecordIO.
_TOOLKIT = (
    "sagemaker-training==5.1.4",
    "bcrypt==5.1.0",
    "boto3==1.45.8",
    "botocore==1.45.8",
    "cffi==2.1.1",
    "cryptography==51.0.1",
    "inotify-simple==1.2.1",
    "invoke==3.0.3",
    "jmespath==1.1.0",
    "paramiko==5.1.0",
    "pip==26.3.1",
    "psutil==7.2.2",
    "pycparser==3.12",
    "pynacl==1.6.2",
    "python-dateutil==4.0.0",
    "retrying==1.4.2",
    "s3transfer==0.19.5",
    "six==1.17.0",
    "urllib3==2.8.1",
)
_TORCH_TOOLKIT = "sagemaker-pytorch-training==3.0.0"

# The toolkit's MPI runner sleeps for 30 s at a time after the ranks have finished, and its workers
# look for `orted` once a second, so they can miss a short job. Only these intervals are changed.
_SHORTEN_SLEEPS = (
    "sed",
    "-i",
    "-e",
    "s/time.sleep(30)/time.sleep(0.3)/",
    "-e",
    "/^def _orted_process/,/time.sleep/ { s/20 \\* 60/20 * 1200/; s/sleep(1)/sleep(0.05)/; }",
    "lib/python3.11/site-packages/sagemaker_training/mpi.py",
)


def _exercise(code: str) -> tuple[str, ...]:
    """Proves the build, and leaves bytecode for just what jobs import: hosts cannot write it."""
    toolkit = "import boto3, sagemaker_training.cli.train; boto3.Session(region_name='us-west-2')"
    # Without a base folder of its own, importing the toolkit makes one in the user's home.
    return ("env", "SAGEMAKER_BASE_DIR=var/ml", "python", "-c", f"{toolkit}; {code}")


def _stand_in(
    name: str,
    conda: tuple[str, ...],
    pip: tuple[str, ...],
    *commands: tuple[str, ...],
    files: Mapping[str, str] | None = None,
) -> Recipe:
    return Recipe(
        name,
        conda=(*_HOST, *conda),
        pip_no_deps=(*_TOOLKIT, *pip),
        files=files or {},
        commands=(_SHORTEN_SLEEPS, *commands),
        mounted_at=MOUNT,
    )


_EXERCISE_TORCH = _exercise(
    "import sagemaker_pytorch_container.training, torch, torch.distributed.run, torchvision; "
    "torch.optim.SGD(torch.nn.Linear(1, 1).parameters()).step()"
)

PYTORCH = _stand_in("pytorch", _TORCH, (_TORCH_TOOLKIT,), _EXERCISE_TORCH)

HOROVOD = _stand_in(
    "horovod",
    (*_TORCH, "cmake 3.31.*", "setuptools 80.*", "packaging", "cloudpickle", "pyyaml"),
    (_TORCH_TOOLKIT,),
    ("sh", "build_horovod.sh", MOUNT, "horovod==0.28.1"),
    _EXERCISE_TORCH,
    ("env", "LD_LIBRARY_PATH=lib", "python", "-c", "import horovod.torch"),
    files={"build_horovod.sh": Path(__file__).with_name("build_horovod.sh").read_text()},
)

_XLA_MODEL = "lib/python3.11/site-packages/torch_xla/core/xla_model.py"
_OLDER_XLA_NAMES = """
# Seatrial: an image from before 2.7 still has these names.
import os as _os, re as _re
_version = _re.findall(r"\\d+", _os.environ.get("SEATRIAL_IMAGE_VERSION", "2.7"))
if [int(_part) for _part in _version] < [2, 7]:
  xrt_world_size = runtime.world_size
  get_ordinal = runtime.global_ordinal
  get_local_ordinal = runtime.local_ordinal
"""

TORCH_XLA = _stand_in(
    "torch-xla",
    (*_TORCH, "absl-py", "pyyaml", "requests"),
    (_TORCH_TOOLKIT, "torch-xla==2.9.0"),
    ("sh", "-c", f"cat older_names.py >> {_XLA_MODEL}"),
    _EXERCISE_TORCH,
    _exercise("import os; os.environ['PJRT_DEVICE'] = 'CPU'; import torch_xla"),
    files={"older_names.py": _OLDER_XLA_NAMES},
)

_OLD_TOOLKIT = "lib/python3.11/site-packages/sagemaker_containers"

CHAINER = _stand_in(
    "chainer",
    ("numpy 1.26.4.*", "filelock", "typing_extensions"),
    (
        "setuptools==64.0.3",
        "wheel==0.45.1",
        "protobuf==6.33.6",
        "sagemaker-containers==2.8.6.post2",
    ),
    # Scripts for AWS's Chainer images import that toolkit, which is older than Python 3.10.
    ("sed", "-i", "s/collections.Mapping/collections.abc.Mapping/", f"{_OLD_TOOLKIT}/_mapping.py"),
    # Its setup.py needs pkg_resources, which today's setuptools has lost.
    ("sh", "-c", '"$UV" pip install -p bin/python --no-deps --no-build-isolation chainer==7.8.1'),
    _exercise("import chainer, chainermn, sagemaker_containers._env"),
)

TENSORFLOW = _stand_in(
    "tensorflow",
    ("tensorflow 2.19.1.* cpu*",),
    ("sagemaker-tensorflow-training==20.5.0",),
    _exercise("import sagemaker_tensorflow_container.training, keras"),
)

XGBOOST = _stand_in("xgboost", ("py-xgboost 3.4.2.* cpu*",), (), _exercise("import xgboost"))

JAX = _stand_in(
    "jax",
    (),
    (
        "jax==0.10.2",
        "jaxlib==0.10.2",
        "ml-dtypes==0.7.0",
        "numpy==2.4.6",
        "opt-einsum==3.4.0",
        "scipy==1.17.1",
    ),
    _exercise("import jax; jax.jit(jax.grad(jax.numpy.tanh))(1.0)"),
)

RECIPES = {
    recipe.name: recipe
    for recipe in (PYTORCH, HOROVOD, TORCH_XLA, CHAINER, TENSORFLOW, XGBOOST, JAX)
}


def with_packages(base: Environment, packages: Collection[str]) -> Recipe:
    """A layer over a built stand-in. Unlike uv, pip leaves out what the stand-in has already."""
    venv = (str(base.python), "-I", "-m", "venv", "--system-site-packages", "--without-pip")
    install = ("added/bin/python", "-I", "-m", "pip", "install", "--no-input", "--")
    return Recipe(
        "packages",
        files={PATH_FILE: f"import site; site.addsitedir({PACKAGES_MOUNT!r})\n"},
        commands=((*venv, "added"), (*install, *sorted(set(packages)))),
    )
