from . import measures, models, stats, stimuli, tables
from .errors import TexselError
from .lab.archives import export_experiment, import_experiment
from .lab.computing import populate
from .lab.frames import results, sql, unit_arrays
from .lab.opening import connect
from .lab.provenance import why
from .lab.removal import collect_garbage, retract
from .lab.status import status
from .lab.submission import plan, plan_study, submit, submit_study
from .lab.verification import verify
from .live import measure_model
from .report.comparison import write_comparison
from .report.page import write_report
from .report.study import write_study

__all__ = [
    "TexselError",
    "collect_garbage",
    "connect",
    "export_experiment",
    "import_experiment",
    "measure_model",
    "measures",
    "models",
    "plan",
    "plan_study",
    "populate",
    "results",
    "retract",
    "sql",
    "stats",
    "status",
    "stimuli",
    "submit",
    "submit_study",
    "tables",
    "unit_arrays",
    "verify",
    "why",
    "write_comparison",
    "write_report",
    "write_study",
]
