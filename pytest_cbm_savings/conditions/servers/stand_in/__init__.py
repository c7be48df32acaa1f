"""A stand-in for CBM: it indexes Python with `ast` and answers in the shapes of CBM 0.10.

Its graph and its tool descriptions are its own, so its results say nothing about CBM.
It uses only the standard library, because one is started for each connection.
"""

STAND_IN_NAME = "cbm-savings-stand-in"
