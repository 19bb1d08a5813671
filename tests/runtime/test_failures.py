import pytest

from benchmark_ops.runtime.processes.failures import from_message


@pytest.mark.parametrize(
    "message",
    [
        "ResourceExhaustedError: failed to allocate memory [Op:AddV2]",
        "ResourceExhaustedError: Out of memory while trying to allocate 100 bytes.",
        "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "MXNetError: cudaMalloc retry failed: out of memory",
    ],
)
def test_each_frameworks_words_for_a_full_gpu(message):
    assert from_message(message).status == "gpu_out_of_memory"
