"""Batch splitting for a library that takes one NVFP4 tensor scale per call."""

import numpy
from casefile import Array, BatchFunction


def group_by_tensor_scale(answer_tensor: BatchFunction) -> BatchFunction:
    """Calls answer_tensor once for the cases that share each tensor scale, their last field."""

    def answer_batch(fields: Array) -> Array:
        order = numpy.argsort(fields[:, -1], kind="stable")
        starts = numpy.unique(fields[order, -1], return_index=True)[1]
        answers = [answer_tensor(rows) for rows in numpy.split(fields[order], starts[1:])]
        combined: Array = numpy.ma.vstack(answers)[numpy.argsort(order)]
        return combined

    return answer_batch
