"""What is known about particular operators, by their names in the database. Most need no entry."""

from __future__ import annotations

import fnmatch
from typing import Any, Callable, NamedTuple

import torch

from . import adjustments
from .sample import Sample

RANDOM = "its result is random"


class Rule(NamedTuple):
    left_out: str = ""
    # The database's first two arguments are the public function's second and first.
    swapped: bool = False
    # The part of the call's result that has one right value, and a sentence on it for the docstring.
    keep: str = "{}"
    remark: str = ""
    # The inputs have a structure that derived sets would break, so further sets are drawn from the database.
    structured: bool = False
    # It involves no rounding, and its effect may be smaller than the usual tolerance.
    exact: bool = False
    adjust: Callable[[Sample], Sample] = lambda sample: sample
    # Whether torch defines the result for this sample.
    defined: Callable[[Sample], bool] = lambda sample: True
    # Whether the sample is the way that the operator is mostly used.
    typical: Callable[[Sample], bool] = lambda sample: True


def _distinct(index: Any, size: int) -> bool:
    return len(set((index % size).reshape(-1).tolist())) == int(index.numel())


def _scatters_once(sample: Sample) -> bool:
    _, dim, index = sample.args[:3]
    return bool(index.dim() and (index.sort(dim).values.diff(dim=dim) != 0).all())


def _puts_once(sample: Sample) -> bool:
    target, index, _, *accumulate = sample.args
    return any(accumulate) or _distinct(index, target.numel())


def _indexes_once(sample: Sample) -> bool:
    target, (index, *_) = sample.args[:2]
    return bool(sample.kwargs.get("accumulate")) or index.dtype == torch.bool or _distinct(index, len(target))


def _ascending(position: int) -> Callable[[Sample], bool]:
    def ascending(sample: Sample) -> bool:
        sequence, sorter = sample.args[position], sample.kwargs.get("sorter")
        sequence = sequence if sorter is None else sequence.gather(-1, sorter)
        return bool((sequence[..., 1:] >= sequence[..., :-1]).all())

    return ascending


def _shrinks(sample: Sample) -> bool:
    first, size = sample.args
    return bool(torch.Size(getattr(size, "shape", size)).numel() <= first.numel())


def _sorts(sample: Sample) -> bool:
    return bool(sample.kwargs.get("sorted", sample.args[4] if len(sample.args) > 4 else True))


def _without(*options: str) -> Callable[[Sample], bool]:
    return lambda sample: not any(sample.kwargs.get(option) for option in options)


_ADDED = {"keep": "x + {}", "remark": "The result is added to x so that the graph uses its input."}
_SIGNS = "The vectors are not compared, since their signs are arbitrary."

# Glob patterns, and the fields that they set. An operator gets those of every entry that it matches.
_RULES: dict[str, dict[str, Any]] = {
    "empty empty_* new_empty*": {"left_out": "it returns uninitialised memory"},
    "cauchy exponential geometric log_normal normal uniform rand rand_like randn* randint* *_lowrank": {
        "left_out": RANDOM
    },
    "jiterator_*": {"left_out": "it runs on CUDA only"},
    "linalg.eig linalg.eigvals": {"left_out": "the order of its eigenvalues is not defined"},
    "geqrf linalg.ldl_factor*": {"left_out": "its packed factors are not unique"},
    "linalg.lstsq-grad_oriented linalg.pinv-singular bmm-triton_optimized *-subgradients_at_zero *max_unpool?d-grad": {
        "left_out": "the variant only serves torch's own tests of the same call"
    },
    "einsum polygamma special.polygamma where nn.functional.embedding nn.functional.embedding_bag": {"swapped": True},
    "svd linalg.svd": {"keep": "{}.S", "remark": _SIGNS},
    "linalg.eigh": {"keep": "{}.eigenvalues", "remark": _SIGNS},
    "qr linalg.qr": {"keep": "{}.R.abs()", "remark": "Only the magnitudes of R are compared: the signs are arbitrary."},
    "linalg.lstsq": {"keep": "{}.solution", "remark": "The other results depend on the driver."},
    "native_batch_norm": {"keep": "{}[0]", "remark": "The saved statistics depend on the backend."},
    "zeros_like ones_like full_like fill zero_": _ADDED,
    "new_zeros new_ones new_full": {**_ADDED, "adjust": adjustments.with_own_shape},
    "nextafter nan_to_num": {"exact": True},
    # Factors, symmetric or well-conditioned matrices, probabilities, and values that belong to their indices.
    "cholesky* lu lu_* triangular_solve ormqr pinverse inverse logdet matrix_exp symeig": {"structured": True},
    "linalg.cholesky* linalg.eig* linalg.l[ud]* linalg.*solve* linalg.*inv* linalg.*det linalg.cond linalg.lstsq": {
        "structured": True
    },
    "linalg.matrix_power linalg.matrix_rank linalg.matrix_sqrth linalg.polar linalg.householder_product": {
        "structured": True
    },
    "*.max_unpool?d *.ctc_loss *.kl_div *.binary_cross_entropy* *.gaussian_nll_loss *.poisson_nll_loss": {
        "structured": True
    },
    "*.multilabel_soft_margin_loss igamma* special.zeta histogram* istft": {"structured": True},
    "searchsorted": {"structured": True, "defined": _ascending(0)},
    "bucketize": {"structured": True, "defined": _ascending(1)},
    # Casting a negative float to an unsigned integer is undefined.
    "byte": {"structured": True, "adjust": adjustments.non_negative},
    "bitwise_*_shift": {"adjust": adjustments.with_short_shifts},
    "scatter": {"defined": _scatters_once},
    "put": {"defined": _puts_once},
    "index_put": {"defined": _indexes_once},
    "index_copy": {"defined": lambda sample: _distinct(sample.args[2], sample.args[0].shape[sample.args[1]])},
    "resize_ resize_as_": {"defined": _shrinks},
    "topk unique": {"defined": _sorts},
    "sort argsort topk kthvalue median nanmedian mode cummax cummin": {"adjust": adjustments.without_ties},
    "eq ne ge gt le lt isclose isin": {"adjust": adjustments.with_matches, "structured": True},
    "logical_* bool nonzero* argwhere count_nonzero heaviside sign sgn": {"adjust": adjustments.with_zeros},
    "all": {"adjust": adjustments.with_rare_zeros},
    "any": {"adjust": adjustments.with_rare_values},
    "isnan isinf isfinite isposinf isneginf nan_to_num": {"adjust": adjustments.with_non_finite},
    "nansum nanmean nanquantile fmax fmin": {"adjust": adjustments.with_nans},
    "igamma* special.zeta special.entr special.scaled_modified_bessel_k?": {"adjust": adjustments.above(1)},
    **{f"*polygamma-*_n_{order}": {"adjust": adjustments.with_order(order)} for order in range(5)},
    **{f"mvlgamma-*_p_{order}": {"adjust": adjustments.with_order(order)} for order in (1, 3, 5)},
    "round-decimals_neg_3": {"adjust": adjustments.in_thousands},
    "slice_scatter": {"adjust": adjustments.smaller_slice_scatter},
    "*.ctc_loss": {"adjust": adjustments.smaller_ctc_loss},
    "masked.*": {"typical": lambda sample: sample.kwargs.get("mask") is not None},
    "*.max_pool?d": {"typical": _without("return_indices")},
    "*.adaptive_max_pool?d": {"typical": lambda sample: not any(sample.args[2:])},
    "*.avg_pool?d": {"typical": lambda sample: len(sample.args) < 7 and not sample.kwargs.get("divisor_override")},
    "*.batch_norm": {"typical": _without("training")},
    "*dropout *dropout?d": {
        "typical": lambda sample: sample.kwargs.get("training") is False and sample.kwargs.get("p") != 0
    },
    "*.interpolate *.upsample_*": {"typical": lambda sample: sample.args[0].dim() == 4},
    "*.scaled_dot_product_attention": {
        "typical": lambda sample: sample.args[0].dim() == 4 and not sample.kwargs.get("enable_gqa")
    },
    "fft.*": {"typical": _without("n", "s", "norm")},
    "fft.*fft[2n]": {
        "typical": lambda sample: not sample.kwargs.get("s") and type(sample.kwargs.get("dim")) is not int
    },
    "*.conv?d": {"typical": lambda sample: min(sample.args[1].shape[2:]) > 1},
    "linalg.vector_norm": {"typical": lambda sample: sample.kwargs.get("ord", 2) == 2},
    "*_like new_*": {"typical": _without("dtype")},
    "unique*": {"adjust": adjustments.with_repeats, "typical": lambda sample: sample.kwargs.get("dim") is None},
    "unfold unfold_copy": {"typical": lambda sample: sample.args[2] > 1},
    "stack": {"typical": lambda sample: len(sample.args[0]) > 1},
}


def rule_for(name: str, variant: str) -> Rule:
    fields: dict[str, Any] = {}
    for patterns, entry in _RULES.items():
        for pattern in patterns.split():
            if fnmatch.fnmatchcase(f"{name}-{variant}" if "-" in pattern else name, pattern):
                fields.update(entry)
    return Rule(**fields)
