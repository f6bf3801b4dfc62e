"""Runs a program of `algebra` on many paths at once, one in each SIMD lane."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from farm.features.signatures.algebra import FIRST_INCREMENT, ONE, Program

LANES = 32
CACHE_LINE = 64


def run(program: Program, points: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A float64 row of results for each path `points[start:stop]`. Bounds are not checked."""
    spare = np.empty(program.cells * LANES + CACHE_LINE // 8)
    aligned = spare[-spare.ctypes.data % CACHE_LINE // 8 :][: program.cells * LANES]
    results = np.empty((len(starts), len(program.results)))
    longest_first = np.argsort(starts - stops)  # neighbouring lanes then end together
    _run(
        program.each_segment,
        program.at_the_end,
        program.results,
        aligned.reshape(-1, LANES),
        np.ascontiguousarray(points, np.float64),
        starts,
        stops,
        longest_first,
        results,
    )
    return results


@intrinsic
def _multiply_add(
    _: Any, cells: Any, target: Any, base: Any, left: Any, right: Any, scale: Any
) -> Any:
    """One operation on whole rows. A loop stays scalar here, because the rows may coincide."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, *numbers, factor = arguments
        row = ir.VectorType(ir.DoubleType(), LANES)
        data = context.make_array(signature.args[0])(context, builder, array).data
        rows = builder.bitcast(data, row.as_pointer())
        place, *sources = (builder.gep(rows, [number]) for number in numbers)
        addend, first, second = (builder.load(source, align=8) for source in sources)
        factors = ir.Constant(row, ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, factor, ir.IntType(32)(lane))
        product = builder.fmul(builder.fmul(first, factors), second, flags=["contract"])
        builder.store(builder.fadd(addend, product, flags=["contract"]), place, align=8)

    return types.void(cells, *[types.intp] * 4, types.float64), generate


@njit(inline="always")
def _execute(operations: np.ndarray, cells: np.ndarray) -> None:
    for index in range(len(operations)):
        step = operations[index]
        target, base, left, right, scale = step.target, step.base, step.left, step.right, step.scale
        for i in range(np.intp(step.count)):
            _multiply_add(cells, target + i, base + i, left, right + i, scale)


@njit(cache=True, nogil=True)
def _run(
    each_segment: np.ndarray,
    at_the_end: np.ndarray,
    result_cells: np.ndarray,
    cells: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    order: np.ndarray,
    results: np.ndarray,
) -> None:
    for first in range(0, len(order), LANES):
        lanes = min(LANES, len(order) - first)
        for cell in range(len(cells)):
            for lane in range(LANES):
                cells[cell, lane] = cell == ONE
        for segment in range(stops[order[first]] - starts[order[first]] - 1):
            for lane in range(lanes):
                path = order[first + lane]
                # A path that has ended stands still, which leaves its signature as it is.
                here = np.uintp(min(starts[path] + segment, stops[path] - 1))
                there = np.uintp(min(starts[path] + segment + 1, stops[path] - 1))
                for axis in range(points.shape[1]):
                    cells[FIRST_INCREMENT + axis, lane] = points[there, axis] - points[here, axis]
            _execute(each_segment, cells)
        _execute(at_the_end, cells)
        for lane in range(lanes):
            row = results[order[first + lane]]
            for column in range(len(result_cells)):
                row[column] = cells[result_cells[column], lane]
