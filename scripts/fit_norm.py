"""Fit the constants of aocones/mosaic/norms.py to the table of Curcio et al. 1990.

python scripts/fit_norm.py curcio1990.csv
"""

import sys

import numpy as np
from scipy.optimize import least_squares

table = np.genfromtxt(sys.argv[1], delimiter=",", names=True)
for meridian in table.dtype.names[1:]:
    rows = table[np.isfinite(table[meridian]) & (table["ecc_mm"] < 12)]

    def misfit(logs, rows=rows, meridian=meridian):
        heights, rates = np.exp(logs).reshape(2, -1)
        return np.log(np.exp(-np.outer(rows["ecc_mm"], rates)) @ heights / rows[meridian])

    fit = least_squares(misfit, np.log([130e3, 45e3, 14e3, 6e3, 10, 2.5, 0.6, 0.04]))
    terms = ", ".join(f"({height:.0f}, {rate:.4g})" for height, rate in np.exp(fit.x).reshape(2, -1).T)
    print(f'"{meridian}": ({terms}),  # within {np.abs(fit.fun).max():.1%}')
