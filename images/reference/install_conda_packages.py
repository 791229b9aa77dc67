"""Makes /opt/conda hold the packages in conda-packages.txt, with no need for conda itself."""

import asyncio
import os
import tempfile
from pathlib import Path

import rattler


async def install(specs: list[str], downloads: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, "/opt/conda", cache_dir=downloads, show_progress=False)


if __name__ == "__main__":
    wanted = Path(__file__).with_name("conda-packages.txt").read_text().splitlines()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(install(wanted, Path(folder)))
    os._exit(0)  # rattler's threads may still call into Python while it shuts down
