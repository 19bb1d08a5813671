"""Operators that move, join and pick elements."""

from benchmark_ops.worker.operators.entries import (
    SHAPES,
    SQUARE,
    Tensor,
    category,
    each,
    fixed,
    indices,
    op,
)

_IMAGE = Tensor((8, 16, 64, 64))
_TWO = [{"lhs": Tensor(shape), "rhs": Tensor(shape), "axis": 0} for shape in SHAPES]
_ROW = {"data": Tensor((1, 1024))}
_SEQUENCE = {"data": Tensor((256, 32, 128))}
_PICKED = {"data": Tensor(SQUARE), "index": indices((1024,), ("data", 1))}

REARRANGING = category(
    "rearrange",
    op("transpose", each()),
    op("swapaxes SwapAxis", {"data": _IMAGE, "dim1": 1, "dim2": 3}),
    op("flip reverse", each(axis=0)),
    op("roll", each(shift=3, axis=0)),
    op("tile", each(reps=(2, 2))),
    op("repeat", each(repeats=2, axis=0)),
    op("depth_to_space", {"data": _IMAGE._replace(layout="image"), "block_size": 2}),
    op("space_to_depth", {"data": _IMAGE._replace(layout="image"), "block_size": 2}),
    op("pixel_shuffle", {"data": _IMAGE, "factor": 2}),
    op("concat Concat", _TWO),
    op("stack", _TWO),
    op("pad Pad", {"data": _IMAGE, "width": 2}),
    op("broadcast_to", {**_ROW, "shape": SQUARE}),
    op("broadcast_axis broadcast_axes", {**_ROW, "axis": 0, "size": 1024}),
    op("broadcast_like", {"lhs": _ROW["data"], "rhs": fixed(SQUARE)}),
    op("tril", each()),
    op("triu", each()),
    op("SequenceReverse SequenceMask", _SEQUENCE),
    op("cast_storage", each("flags", stype="csr"), has_backward=False),
    op("amp_multicast", each()),
    takes_integers=True,
    streams=True,
)

# These cost next to nothing in a framework that shares the memory.
SHAPING = category(
    "shape",
    op("split SliceChannel", each(num_outputs=2, axis=0)),
    op("reshape Reshape", each(shape=(-1,))),
    op("reshape_like", {"lhs": Tensor(SQUARE), "rhs": fixed((512, 2048))}),
    op("flatten Flatten", {"data": _IMAGE}),
    op("expand_dims", each(axis=0)),
    op("squeeze", _ROW),
    op("identity", each()),
    op("stop_gradient BlockGrad", each(), has_backward=False),
    op("shape_array", each(), has_backward=False),
    op("size_array", each(), has_backward=False),
    op("zeros_like ones_like", each(), has_backward=False),
    op("reset_arrays", each(), has_backward=False),
    takes_integers=True,
)

INDEXING = category(
    "indexing",
    op("slice crop", {"data": Tensor(SQUARE), "begin": (10, 10), "end": (900, 900)}),
    op("slice_axis", {"data": Tensor(SQUARE), "axis": 1, "begin": 10, "end": 900}),
    op("slice_like", {"data": Tensor(SQUARE), "shape_like": fixed((100, 100))}),
    op("Crop", {"data": _IMAGE, "h_w": (32, 32)}),
    op("take", {"a": Tensor(SQUARE), "indices": indices((1024,), ("a", 0))}),
    op("pick choose_element_0index", _PICKED),
    op("batch_take", _PICKED, has_backward=False),
    op(
        "fill_element_0index",
        {"lhs": fixed(SQUARE), "mhs": fixed((1024,)), "rhs": fixed((1024,), "flags")},
        has_backward=False,
    ),
    op("gather_nd", {"data": Tensor(SQUARE), "indices": indices((2, 10000), ("data", None))}),
    op("scatter_nd", {"data": Tensor((100,)), "indices": indices((2, 100), 1024), "shape": SQUARE}),
    op("one_hot", {"indices": indices((10000,), 100), "depth": 100}, has_backward=False),
    op("diag", {"data": Tensor(SQUARE)}),
    op(
        "ravel_multi_index",
        {"data": indices((2, 10000), 1024), "shape": SQUARE},
        has_backward=False,
    ),
    op("unravel_index", {"data": indices((10000,), 1 << 20), "shape": SQUARE}, has_backward=False),
    op("SequenceLast", _SEQUENCE),
    takes_integers=True,
)

OPERATORS = REARRANGING + SHAPING + INDEXING
