"""Do a model's units prefer naturalistic textures to spectrally matched noise, and why?"""
