from .activations import read, trace
from .networks import Network

__all__ = ["Network", "read", "trace"]
