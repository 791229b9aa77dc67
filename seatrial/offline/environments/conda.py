"""Installs conda-forge packages. A program of its own, so that Ctrl-C ends it at once."""

import argparse
import asyncio
import os
import platform
import sys
from datetime import UTC, datetime
from pathlib import Path

import rattler

# Nothing published later is considered, which pins the packages that a recipe does not name.
PUBLISHED_BEFORE = datetime(2026, 12, 24, tzinfo=UTC)


class _Counter(rattler.InstallerReporter):
    def __init__(self, packages: int) -> None:
        self._packages = packages
        self._installed = 0

    def on_link_complete(self, index: int) -> None:
        self._installed += 1
        print(f"{self._installed} of {self._packages} packages", flush=True)


def _generic_processor() -> rattler.VirtualPackageOverrides:
    """A level in place of the processor's own name, which conda-forge or a mirror may not know."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return rattler.VirtualPackageOverrides()
    level = "x86_64_v3" if "avx2" in Path("/proc/cpuinfo").read_text().split() else "x86_64"
    return rattler.VirtualPackageOverrides(archspec=rattler.Override.string(level))


async def install(specs: list[str], prefix: Path, mounted_at: str | None, downloads: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(_generic_processor()),
        exclude_newer=PUBLISHED_BEFORE,
        timestamp_policy="allow-missing",  # the oldest packages have none
    )
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "conda",
        alternative_target_prefix=mounted_at,
        reporter=_Counter(len(records)),  # type: ignore[abstract]  # every hook has a default
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True)
    parser.add_argument("--downloads", type=Path, required=True)
    parser.add_argument("--mounted-at")
    parser.add_argument("specs", nargs="+")
    given = parser.parse_args()
    asyncio.run(install(given.specs, given.prefix, given.mounted_at, given.downloads))
    sys.stdout.flush()
    os._exit(0)  # rattler's threads may still call into Python while it shuts down


if __name__ == "__main__":
    main()
