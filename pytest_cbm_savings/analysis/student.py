"""Student's t, for any number of degrees of freedom from 1 up. SciPy would add 172 MB for this."""

from math import exp, lgamma, log, log1p, pi
from statistics import NormalDist

Z_95 = 1.959963984540054


def z_beyond(error_rate: float) -> float:
    """The normal deviate that leaves half of `error_rate` in each tail."""
    return -NormalDist().inv_cdf(error_rate / 2)


def t_95(degrees: float) -> float:
    return t_beyond(0.05, degrees)


def t_beyond(error_rate: float, degrees: float) -> float:
    """The t that leaves half of `error_rate` in each tail. Fewer degrees than 1 count as 1."""
    degrees, z = max(degrees, 1.0), z_beyond(error_rate)
    t = z + (z**3 + z) / (4 * degrees)
    if degrees > 1e5:
        # This first guess is then closer than the difference of two huge log-gammas would get.
        return t
    # The guess is too small and the tail is convex, so Newton's steps rise to the root and never pass it.
    while (step := (_tail(t, degrees) - error_rate / 2) / _density(t, degrees)) > 1e-10:
        t += step
    return t


def _density(t: float, degrees: float) -> float:
    scale = lgamma((degrees + 1) / 2) - lgamma(degrees / 2) - log(degrees * pi) / 2
    return exp(scale - (degrees + 1) / 2 * log1p(t * t / degrees))


def _tail(t: float, degrees: float) -> float:
    """The incomplete beta function, from whichever end makes its series converge quickly."""
    x = t * t / (degrees + t * t)
    factor = t * _density(t, degrees)
    if x < 0.5:
        return 0.5 - factor * _series((degrees + 1) / 2, 1.5, x)
    return factor / degrees * _series((degrees + 1) / 2, degrees / 2 + 1, 1 - x)


def _series(a: float, c: float, x: float) -> float:
    """The hypergeometric function 2F1(a, 1; c; x)."""
    total = term = 1.0
    while term > 1e-16 * total:
        term *= a / c * x
        total += term
        a, c = a + 1, c + 1
    return total
