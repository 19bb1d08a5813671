"""Each operator in MXNet."""

from benchmark_ops.worker.frameworks.mxnet.blocks import CONSTRUCTORS
from benchmark_ops.worker.operators import CATALOGUE
from benchmark_ops.worker.operators.entries import tensors_in

# MXNet's public operators that are not timed, and why.
EXCLUDED = {
    "Custom": "it runs a user's own Python operator, and has no work of its own",
    "BatchNorm_v1": "its moving statistics can be given only in a graph",
    "IdentityAttachKLSparseReg": "its moving average can be given only in a graph",
}

# Each of these is the function of that name in `nd`, with the catalogue's inputs as keywords.
_CALLED_BY_KEYWORDS = """
    abs negative square sign sin cos sinh cosh tanh exp expm1 erf sigmoid log log1p sqrt rsqrt
    reciprocal tan erfinv arcsin arccos arctanh arctan arcsinh arccosh ceil floor round rint trunc
    fix log2 log10 gammaln gamma cbrt rcbrt degrees radians logical_not clip cast Cast amp_cast

    relu softsign Activation LeakyReLU hard_sigmoid softmax log_softmax softmin SoftmaxActivation

    broadcast_add broadcast_plus broadcast_sub broadcast_minus broadcast_mul broadcast_div
    broadcast_mod broadcast_power broadcast_hypot broadcast_maximum broadcast_minimum
    broadcast_equal broadcast_not_equal broadcast_greater broadcast_greater_equal broadcast_lesser
    broadcast_lesser_equal broadcast_logical_and broadcast_logical_or broadcast_logical_xor

    elemwise_add elemwise_sub elemwise_mul elemwise_div where

    sum sum_axis mean max max_axis min min_axis nansum prod nanprod norm moments all_finite

    sort argsort argmax argmin argmax_channel

    transpose swapaxes SwapAxis flip reverse tile repeat depth_to_space space_to_depth broadcast_to
    broadcast_axis broadcast_axes broadcast_like SequenceReverse SequenceMask cast_storage

    split SliceChannel reshape Reshape reshape_like flatten Flatten expand_dims squeeze identity
    stop_gradient BlockGrad shape_array size_array zeros_like ones_like

    slice crop slice_axis slice_like take pick choose_element_0index fill_element_0index gather_nd
    scatter_nd one_hot diag ravel_multi_index unravel_index SequenceLast

    dot batch_dot linalg_gemm linalg_gemm2 linalg_syrk linalg_trmm

    linalg_potrf linalg_potri linalg_inverse linalg_det linalg_slogdet linalg_trsm linalg_gelqf
    linalg_extracttrian linalg_sumlogdiag linalg_extractdiag linalg_makediag linalg_maketrian

    im2col col2im Correlation

    Pooling_v1 ROIPooling

    LayerNorm InstanceNorm GroupNorm L2Normalization LRN Dropout RNN BilinearSampler GridGenerator
    SpatialTransformer

    smooth_l1 ctc_loss CTCLoss make_loss MakeLoss SoftmaxOutput Softmax SVMOutput
    LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput

    sample_uniform sample_normal sample_gamma sample_exponential sample_poisson
    sample_negative_binomial sample_generalized_negative_binomial sample_multinomial shuffle
    random_pdf_uniform random_pdf_normal random_pdf_gamma random_pdf_exponential random_pdf_poisson
    random_pdf_negative_binomial random_pdf_generalized_negative_binomial random_pdf_dirichlet

    sgd_update signsgd_update sgd_mom_update nag_mom_update signum_update mp_sgd_update
    mp_sgd_mom_update mp_nag_mom_update adam_update ftml_update ftrl_update rmsprop_update
    rmspropalex_update lamb_update_phase1 mp_lamb_update_phase1 lamb_update_phase2
    mp_lamb_update_phase2 multi_lars
"""

_WRITTEN_OUT = {
    # unary
    "isnan": "nd.contrib.isnan(data)",
    "isinf": "nd.contrib.isinf(data)",
    "isfinite": "nd.contrib.isfinite(data)",
    # activation
    "softplus": "nd.Activation(data, 'softrelu')",
    "elu": "nd.LeakyReLU(data, act_type='elu', slope=1)",
    "selu": "nd.LeakyReLU(data, act_type='selu', slope=1)",
    "gelu": "nd.LeakyReLU(data, act_type='gelu', slope=1)",
    # binary
    "add": "lhs + rhs",
    "subtract": "lhs - rhs",
    "multiply": "lhs * rhs",
    "divide": "lhs / rhs",
    "add_n": "nd.add_n(lhs, rhs)",
    "ElementWiseSum": "nd.add_n(lhs, rhs)",
    # reduction
    "multi_all_finite": "nd.multi_all_finite(data, num_arrays=1)",
    "multi_sum_sq": "nd.multi_sum_sq(data, num_arrays=1)",
    "cumsum": "nd.cumsum(data, axis)",
    # sorting
    "topk": "nd.topk(data, k=k, ret_typ='value')",
    # rearrange
    "concat": "nd.concat(lhs, rhs, dim=axis)",
    "Concat": "nd.concat(lhs, rhs, dim=axis)",
    "stack": "nd.stack(lhs, rhs, axis=axis)",
    "pad": "nd.pad(data, 'constant', (0,) * 4 + (width,) * 4)",
    "Pad": "nd.pad(data, 'constant', (0,) * 4 + (width,) * 4)",
    "amp_multicast": "nd.amp_multicast(data, data, num_outputs=2)",
    # shape
    "reset_arrays": "nd.reset_arrays(data, num_arrays=1) or data",
    # indexing
    "Crop": "nd.Crop(data, h_w=h_w, num_args=1)",
    "batch_take": "nd.batch_take(data, index.astype('int32'))",
    # gemm
    "matvec": "nd.dot(A, x)",
    "khatri_rao": "nd.khatri_rao(A, B)",
    # linalg
    "linalg_eigvalsh": "nd.linalg.syevd(A)[1]",
    # convolution
    "Convolution": (
        "nd.Convolution(data, weight, no_bias=True, num_filter=weight.shape[0], "
        "kernel=weight.shape[2:], stride=(stride,) * (data.ndim - 2))"
    ),
    "Convolution_v1": (
        "nd.Convolution_v1(data, weight, no_bias=True, num_filter=weight.shape[0], "
        "kernel=weight.shape[2:], stride=(stride,) * (data.ndim - 2))"
    ),
    "Deconvolution": (
        "nd.Deconvolution(data, weight, no_bias=True, num_filter=weight.shape[1], "
        "kernel=weight.shape[2:], stride=(stride,) * (data.ndim - 2))"
    ),
    # pooling
    "Pooling": (
        "nd.Pooling(data, pool_type='max', kernel=(kernel,) * (data.ndim - 2), "
        "stride=(stride,) * (data.ndim - 2))"
    ),
    "avg_pool": (
        "nd.Pooling(data, pool_type='avg', kernel=(kernel,) * (data.ndim - 2), "
        "stride=(stride,) * (data.ndim - 2))"
    ),
    "global_avg_pool": "nd.Pooling(data, global_pool=True, pool_type='avg')",
    "UpSampling": "nd.UpSampling(data, scale=scale, sample_type='nearest')",
    # nn
    "FullyConnected": "nd.FullyConnected(data, weight, bias, num_hidden=weight.shape[0])",
    "Embedding": "nd.Embedding(data, weight, *weight.shape, dtype=weight.dtype)",
    "BatchNorm": "nd.BatchNorm(data, gamma, beta, moving_mean, moving_var, fix_gamma=False)",
    # loss
    "softmax_cross_entropy": "nd.softmax_cross_entropy(data, label.astype(data.dtype))",
    # random
    "random_uniform": (
        "nd.random_uniform(low=low, high=high, shape=shape, ctx=like.context, dtype=like.dtype)"
    ),
    "uniform": "nd.uniform(low=low, high=high, shape=shape, ctx=like.context, dtype=like.dtype)",
    "random_normal": (
        "nd.random_normal(loc=loc, scale=scale, shape=shape, ctx=like.context, dtype=like.dtype)"
    ),
    "normal": "nd.normal(loc=loc, scale=scale, shape=shape, ctx=like.context, dtype=like.dtype)",
    "random_randint": (
        "nd.random_randint(low=low, high=high, shape=shape, ctx=like.context, dtype=like.dtype)"
    ),
    "random_exponential": (
        "nd.random_exponential(lam=lam, shape=shape, ctx=like.context, dtype=like.dtype)"
    ),
    "random_poisson": "nd.random_poisson(lam=lam, shape=shape, ctx=like.context, dtype=like.dtype)",
    "random_gamma": (
        "nd.random_gamma(alpha=alpha, beta=beta, shape=shape, ctx=like.context, dtype=like.dtype)"
    ),
    "random_negative_binomial": (
        "nd.random_negative_binomial(k=k, p=p, shape=shape, ctx=like.context, dtype=like.dtype)"
    ),
    "random_generalized_negative_binomial": (
        "nd.random_generalized_negative_binomial(mu=mu, alpha=alpha, shape=shape, "
        "ctx=like.context, dtype=like.dtype)"
    ),
    # optimizer
    "multi_sgd_update": (
        "nd.multi_sgd_update(weight, grad, weight, grad, lrs=(0.01, 0.01), wds=(0, 0), "
        "num_weights=2, out=[weight, weight])"
    ),
    "multi_sgd_mom_update": (
        "nd.multi_sgd_mom_update(weight, grad, mom, weight, grad, mom, lrs=(0.01, 0.01), "
        "wds=(0, 0), num_weights=2, out=[weight, weight])"
    ),
    "multi_mp_sgd_update": (
        "nd.multi_mp_sgd_update(weight, grad, weight32, weight, grad, weight32, "
        "lrs=(0.01, 0.01), wds=(0, 0), num_weights=2, out=[weight, weight])"
    ),
    "multi_mp_sgd_mom_update": (
        "nd.multi_mp_sgd_mom_update(weight, grad, mom, weight32, weight, grad, mom, weight32, "
        "lrs=(0.01, 0.01), wds=(0, 0), num_weights=2, out=[weight, weight])"
    ),
    "preloaded_multi_sgd_update": (
        "nd.preloaded_multi_sgd_update(weight, grad, weight, grad, rates, rates, num_weights=2, "
        "out=[weight, weight])"
    ),
    "preloaded_multi_sgd_mom_update": (
        "nd.preloaded_multi_sgd_mom_update(weight, grad, mom, weight, grad, mom, rates, rates, "
        "num_weights=2, out=[weight, weight])"
    ),
    "preloaded_multi_mp_sgd_update": (
        "nd.preloaded_multi_mp_sgd_update(weight, grad, weight32, weight, grad, weight32, rates, "
        "rates, num_weights=2, out=[weight, weight])"
    ),
    "preloaded_multi_mp_sgd_mom_update": (
        "nd.preloaded_multi_mp_sgd_mom_update(weight, grad, mom, weight32, weight, grad, mom, "
        "weight32, rates, rates, num_weights=2, out=[weight, weight])"
    ),
}


def _call_by_keywords(name: str) -> str:
    keywords = ", ".join(f"{key}={key}" for key in CATALOGUE[name].inputs[0])
    return f"nd.{name}({keywords})"


def _call_of_block(name: str) -> str:
    tensors = ", ".join(tensors_in(CATALOGUE[name].inputs[0]))
    return f"block({tensors})"


SPELLINGS = {
    **{name: _call_by_keywords(name) for name in _CALLED_BY_KEYWORDS.split()},
    **{name: _call_of_block(name) for name in CONSTRUCTORS},
    **_WRITTEN_OUT,
}
