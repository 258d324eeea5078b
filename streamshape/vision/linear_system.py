"""Small linear systems inside kernels: numba's own solver imports LAPACK and takes seconds to compile."""

from streamshape.arrays import Array
from streamshape.vision.kernel import inlined


@inlined
def solve_into(system: Array, solution: Array) -> None:
    """`system` is (6, 7), positive definite with its right side last, and is overwritten."""
    for pivot in range(6):
        for row in range(6):
            factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(pivot, 7):
                system[row, column] -= factor * system[pivot, column]
    for row in range(6):
        solution[row] = system[row, 6] / system[row, row]
