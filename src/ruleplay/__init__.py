"""Write the rules of a game or puzzle, and get a very fast simulator.

Each name is imported when it is first used, so that a command starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
