from tests.unit.cli.conftest import project, seatrial, served

__all__ = ["project", "seatrial", "served"]
