from . import measures, models, stats, stimuli, tables
from .errors import TexselError
from .lab.computing import populate
from .lab.opening import connect
from .lab.status import status
from .lab.submission import plan, submit
from .report.page import write_report

__all__ = [
    "TexselError",
    "connect",
    "measures",
    "models",
    "plan",
    "populate",
    "stats",
    "status",
    "stimuli",
    "submit",
    "tables",
    "write_report",
]
