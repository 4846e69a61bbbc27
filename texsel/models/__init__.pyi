from .activations import read, trace
from .networks import Network
from .sparse_coding import sparse_code

__all__ = ["Network", "read", "sparse_code", "trace"]
