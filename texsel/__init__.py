"""Do a model's units prefer naturalistic textures to spectrally matched noise, and why?

Importing texsel connects to nothing, and loads DataJoint and PyTorch only when they are used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
