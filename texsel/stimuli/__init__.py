"""Images in, stimuli out: texture statistics, synthesis and spectrally matched noise."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
