"""The games of OpenSpiel (Lanctot et al., 2019), which is an extra."""

import importlib.util

from gridarena.errors import InputError

if not importlib.util.find_spec("pyspiel"):
    raise InputError("env=open_spiel needs OpenSpiel: pip install 'gridarena[open-spiel]'")
