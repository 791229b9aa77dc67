#!/bin/sh
# Compiles Horovod into the environment in the current folder. Usage: build_horovod.sh MOUNT SPEC
set -eu
mount=$1 spec=$2

command -v c++ > /dev/null || { echo "Horovod needs a C++ compiler: install g++." >&2; exit 1; }

# Horovod asks for C++14 and PyTorch's headers need 17. The last option wins, and -O0 halves the wait.
printf '#!/bin/sh\nexec c++ "$@" -std=c++17 -O0 -g0 -w -Wl,-rpath,%s/lib\n' "$mount" > bin/horovod-c++
chmod +x bin/horovod-c++

export CXX="$mount/bin/horovod-c++" OMPI_CXX=c++ OMPI_CC=cc MAKEFLAGS="-j$(nproc)"
export HOROVOD_WITH_PYTORCH=1 HOROVOD_WITH_MPI=1
export HOROVOD_WITHOUT_GLOO=1 HOROVOD_WITHOUT_TENSORFLOW=1 HOROVOD_WITHOUT_MXNET=1

# MPI's compiler wrappers and the built library refer to the environment by its mounted path.
exec bwrap --die-with-parent --dev-bind / / --tmpfs /opt --bind . "$mount" --ro-bind "$UV" /opt/uv \
    --chdir / --setenv PATH "$mount/bin:$PATH" \
    /opt/uv pip install --python "$mount/bin/python" --no-cache --no-deps --no-build-isolation "$spec"
